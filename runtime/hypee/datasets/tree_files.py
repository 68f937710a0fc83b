"""A tree as users keep it: a table, nested folders, or AudioSet's ontology."""

import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from hypee.datasets.audio_files import audio_under
from hypee.datasets.folders import without_split
from hypee.datasets.text import read_table, read_text
from hypee.errors import HypeeError, blaming
from hypee.names import BACKGROUND, folded
from hypee.tree import Tree

ROLES = {"label": ("label", "name", "class"), "parent": ("parent", "group")}

Link = tuple[str, str]


def _table_links(path: Path) -> Iterator[Link]:
    rows = read_table(path, ROLES, lambda roles: roles == set(ROLES))
    if rows is None:
        raise HypeeError(f"{path}: no row names the columns label and parent")
    for row in rows:
        if row.cells["parent"]:
            yield " ".join(row.need("label").split()), " ".join(row.cells["parent"].split())


def _folder_links(root: Path) -> list[Link]:
    folders = {path.relative_to(root).parent.parts for path in audio_under(root)}
    lines = {without_split(parts, root) for parts in folders}
    lines = {line for line in lines if line and folded(line[0]) != BACKGROUND}
    links = sorted({link for line in lines for link in pairwise(line)})
    tops = {folded(line[0]) for line in lines}
    if repeated := [child for _, child in links if folded(child) in tops]:
        raise HypeeError(f"{root}: the name '{repeated[0]}' is repeated, at the top and below it")
    return [(child, parent) for parent, child in links]


def _ontology_links(path: Path) -> list[Link]:
    """A class that it lists in several places stays in the first."""
    text = read_text(path)
    with blaming(f"{path}: not AudioSet's ontology", ValueError, LookupError, TypeError):
        classes, parents = json.loads(text), dict[str, str]()
        names = {entry["id"]: str(entry["name"]) for entry in classes}
        for entry in classes:
            for child in entry["child_ids"]:
                parents.setdefault(names[child], names[entry["id"]])
    return list(parents.items())


def read_tree(path: Path) -> Tree:
    if path.is_dir():
        links = _folder_links(path)
    else:
        links = _ontology_links(path) if path.suffix.lower() == ".json" else [*_table_links(path)]
    if not links:
        raise HypeeError(f"{path}: no label in it has a parent")
    try:
        return Tree(links)
    except HypeeError as error:
        raise HypeeError(f"{path}: {error}") from None
