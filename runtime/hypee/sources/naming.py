"""From what a user calls the inputs to files, or to live sources."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from hypee.addresses import is_url, parse_url
from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.sources.pieces import Source
from hypee.sources.selection import Selection

if TYPE_CHECKING:
    from hypee.sources.pcm import PcmFormat

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")


def _is_place(text: str) -> bool:
    return text in ("-", "mic") or text.startswith("mic:") or is_url(text)


def _split(text: str) -> tuple[str, str]:
    """The name, if it has one, and the place."""
    named = re.match(r"([^=:/]+)=(.*)", text, re.S)
    return (named[1], named[2]) if named and _is_place(named[2]) else ("", text)


def is_live(text: str) -> bool:
    """A file that has such a name comes first."""
    return text == "-" or (_is_place(_split(text)[1]) and not os.path.lexists(text))


def _source(
    name: str,
    place: str,
    raw: "PcmFormat | None",
    ca_file: Path | None,
    selection: Selection,
    microphones: Iterator[int],
) -> Source:
    if is_url(place):
        url = parse_url(place, STREAM_SCHEMES)
        with needing("media", "a stream"):
            from hypee.sources.media import Stream
        return Source(name or url.hostname or "", Stream(url, ca_file, selection).pieces)
    if place == "-":
        from hypee.sources.pipe import pipe_pieces

        return Source(
            name or "stdin", partial(pipe_pieces, raw, selection=selection), can_wait=True
        )
    with needing("mic", "a microphone"):
        from hypee.sources.microphone import Microphone
    device = place[len("mic:") :]
    microphone = Microphone(device, selection, has_own_process=next(microphones) > 0)
    return Source(name or f"mic-{device}".removesuffix("-"), microphone.pieces)


def live_sources(
    inputs: Iterable[str], raw: "PcmFormat | None", ca_file: Path | None, selection: Selection
) -> list[Source]:
    sources, microphones = dict[str, Source](), count()
    for given, place in map(_split, inputs):
        source = _source(given, place, raw, ca_file, selection, microphones)
        if given in sources or (source.can_wait and any(s.can_wait for s in sources.values())):
            raise HypeeError(f"the source '{source.name}' is given twice")
        names = chain([source.name], (f"{source.name}-{number}" for number in count(2)))
        name = next(name for name in names if name not in sources)
        sources[name] = source._replace(name=name)
    return list(sources.values())
