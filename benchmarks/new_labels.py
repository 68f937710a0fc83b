"""The labels that the peer's map lacks, on clips from outside the training data."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from re import search
from typing import NamedTuple

from staging import Row, Sound, Stage, Take, staged, truth_of
from yardstick import SEEDS, Yardstick

from hypee.scoring import Span, matches


class Source(NamedTuple):
    label: str
    title: str
    folder: str
    column: str  # of the folder's index
    pattern: str

    @property
    def name(self) -> str:
        return f"{self.label}: {self.title}"

    def has(self, row: Row) -> bool:
        return bool(search(self.pattern, row[self.column]))


def _household(label: str, kind: str) -> Source:
    return Source(label, f"`household`, {kind}", "household", "label", f"^{kind}$")


def _kitchen(label: str, kind: str, number: int) -> Source:
    """A file's name ends with its class's number. `other_sounds` has all contributors but LL."""
    pattern = rf"kitchen20:.*/\d+-LL-.*-{number}\.wav$"
    return Source(label, f"Kitchen20, {kind}", "field", "source", pattern)


SOURCES = (
    Source("scream", "`screams`", "screams", "label", "^scream$"),
    _household("scream", "scream"),
    _household("running_water", "water_running"),
    _kitchen("running_water", "water-flowing", 7),
    _household("appliance_beep", "microwave"),
    _household("phone_ringing", "ringtone_melodic"),
    _kitchen("dishes", "plates", 18),
    _kitchen("dishes", "cutlery", 15),
    _household("door_slam", "door_close"),
    Source("door_slam", "`field`, door", "field", "source", "activity_sounds/door/"),
)
NEW_LABELS = tuple(dict.fromkeys(source.label for source in SOURCES))


def _take(stage: Stage) -> Take:
    """The truth names each clip's source."""
    return stage.far_apart(
        Sound(source.name, samples)
        for source in SOURCES
        for _, samples in stage.clips(source.folder, where=source.has)
    )


def streams(yardstick: Yardstick) -> list[Path]:
    return [staged(yardstick, "new labels", _take, seed) for seed in SEEDS]


def table(yardstick: Yardstick) -> Iterator[list[str]]:
    numbers = {source.name: NEW_LABELS.index(source.label) for source in SOURCES}
    clips, found = Counter[str](), Counter[str]()
    for path in streams(yardstick):
        events = yardstick.hypee(path).only(NEW_LABELS.__contains__).events
        reports = [Span(NEW_LABELS.index(e["label"]), e["start"], e["end"]) for e in events]
        for start, end, name in truth_of(path):
            clips[name] += 1
            found[name] += any(matches(r, Span(numbers[name], start, end)) for r in reports)

    def count(*sources: Source) -> str:
        hits, total = (sum(tally[s.name] for s in sources) / len(SEEDS) for tally in (found, clips))
        return f"{hits:.1f} of {total:.0f} ({hits / total:.0%})" if total else "no clips"

    yield ["label", "found", "by source"]
    for label in NEW_LABELS:
        sources = [source for source in SOURCES if source.label == label and clips[source.name]]
        yield [label, count(*sources), "; ".join(f"{s.title}: {count(s)}" for s in sources)]
