"""Events and tags as lines of text."""

import json
from collections.abc import Iterable, Iterator

from hypee.detector import Event
from hypee.tagging import Tag


def printable(text: str) -> str:
    """Spell out control characters, so that a name cannot steer a terminal or break a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def aligned(rows: list[list[str]]) -> Iterator[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    hours, minutes = divmod(minutes, 60)
    lead = f"{hours}:{minutes:02}" if hours else f"{minutes}"
    return f"{lead}:{hundredths / 100:05.2f}"


def table_lines(events: Iterable[Event]) -> Iterator[str]:
    row = "{:>11} {:>11}  {:>5}  {:>4}  {}".format
    is_empty = True
    for event in events:
        if is_empty:
            yield row("start", "end", "score", "exit", "label")
        is_empty = False
        times = clock(event.start), clock(event.end)
        yield row(*times, f"{event.score:.2f}", event.exit, printable(event.label))


def json_lines(events: Iterable[Event]) -> Iterator[str]:
    for event in events:
        times = {"start": round(event.start, 3), "end": round(event.end, 3)}
        yield json.dumps(vars(event) | times | {"score": round(event.score, 4)})


def tag_table_lines(tags: list[Tag]) -> Iterator[str]:
    if tags:
        yield "score  exit  label"
    for tag in tags:
        yield f"{tag.score:5.2f}  {tag.exit:4}  {printable(tag.label)}"


def tag_json_lines(tags: list[Tag]) -> Iterator[str]:
    for tag in tags:
        yield json.dumps(vars(tag) | {"score": round(tag.score, 4)})


FORMATS = {"table": table_lines, "jsonl": json_lines}
TAG_FORMATS = {"table": tag_table_lines, "jsonl": tag_json_lines}
