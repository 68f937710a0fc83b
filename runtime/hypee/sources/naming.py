"""From what a user calls the inputs to files, or to live sources."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hypee.addresses import is_url, parse_url
from hypee.errors import HypeeError
from hypee.extras import needing
from hypee.sources.pieces import Source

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


def live_sources(
    inputs: Iterable[str],
    raw: "PcmFormat | None",
    ca_file: Path | None,
    on_stall: Callable[[str], None],
) -> list[Source]:
    sources: dict[str, Source] = {}
    for given, place in map(_split, inputs):
        url = parse_url(place, STREAM_SCHEMES) if is_url(place) else None
        name = usual = given or (url.hostname or "" if url else "stdin" if place == "-" else "mic")
        if given in sources or (place == "-" and any(s.can_wait for s in sources.values())):
            raise HypeeError(f"the source '{name}' is given twice")
        while name in sources:
            name = f"{usual}-{len(sources) + 1}" if name == usual else f"{name}-2"
        if url:
            with needing("media", "a stream"):
                from hypee.sources.media import stream_pieces
            sources[name] = Source(name, partial(stream_pieces, url.geturl(), ca_file))
        elif place == "-":
            from hypee.sources.pipe import pipe_pieces

            sources[name] = Source(name, partial(pipe_pieces, raw, partial(on_stall, name)), True)
        else:
            with needing("mic", "a microphone"):
                from hypee.sources.microphone import microphone_pieces
            sources[name] = Source(name, partial(microphone_pieces, place[len("mic:") :]))
    return list(sources.values())
