"""Names for a published checkpoint's outputs, in its own order."""

from pathlib import Path
from typing import Any

from hypee.datasets.text import read_table, read_text
from hypee.errors import HypeeError
from hypee.names import folded

ROLES = {"name": ("displayname", "name", "label"), "id": ("mid", "id"), "index": ("index",)}
AUDIOSET_SIZES = (447, 527)


def _read(path: Path) -> list[tuple[str, str]]:
    """Each class's id, which may be empty, and its name."""
    rows = read_table(path, ROLES, lambda roles: "name" in roles)
    if rows is None:
        return [("", line.strip()) for line in read_text(path).splitlines() if line.strip()]
    if all(row.cells.get("index", "").isdecimal() for row in rows):
        rows.sort(key=lambda row: int(row.cells["index"]))
    return [(folded(row.cells.get("id", "")), row.need("name")) for row in rows]


def label_names(
    path: Path | None, count: int, family: str, ids: dict[Any, Any] | None
) -> list[str]:
    """`ids` is a BEATs file's AudioSet id for each output."""
    own = [str(ids[index]) for index in range(count)] if ids else None
    if path is None:
        return own or [f"class {index}" for index in range(count)]
    listed = _read(path)
    if own:
        by_id = dict(listed)
        if missing := [mid for mid in own if folded(mid) not in by_id]:
            raise HypeeError(f"{path}: no row has {missing[0]} in a column named mid")
        return [by_id[folded(mid)] for mid in own]
    names = [name for _, name in listed]
    if len(names) != count:
        raise HypeeError(f"{path}: it lists {len(names)} labels, but the model has {count} outputs")
    if len(set(names)) < count:
        raise HypeeError(f"{path}: a label is listed twice")
    if count in AUDIOSET_SIZES and "Speech" in names:
        if family == "PretrainedSED":
            return sorted(names)
        if names == sorted(names):
            raise HypeeError(f"{path}: it is in alphabetical order; {family} needs AudioSet's own")
    return names
