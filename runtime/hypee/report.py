"""Text for people."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hypee.addresses import without_secrets
from hypee.tagging import Tag

Table = list[list[str]]  # the header first


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def notify(text: str) -> None:
    """One line on stderr, from any thread. A log that cannot be written stops nothing."""
    with suppress(OSError, ValueError):
        sys.stderr.write(f"{Path(sys.argv[0]).stem}: {printable(without_secrets(text))}\n")


def aligned(rows: Table) -> Iterator[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    lead = f"{hours}:{minutes:02}" if hours else f"{minutes}"
    return f"{lead}:{hundredths / 100:05.2f}"


def tag_table_lines(tags: list[Tag]) -> Iterator[str]:
    if tags:
        yield "score  exit  label"
    for tag in tags:
        yield f"{tag.score:5.2f}  {tag.exit:4}  {printable(tag.label)}"


def tag_json_lines(tags: list[Tag]) -> Iterator[str]:
    for tag in tags:
        yield json.dumps(vars(tag) | {"score": round(tag.score, 4)})


TAG_FORMATS = {"table": tag_table_lines, "jsonl": tag_json_lines}
