"""A taxonomy: labels, the groups that hold them, and the groups that hold those."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from hypee.arrays import Doubles, Mask
from hypee.errors import HypeeError
from hypee.names import BACKGROUND, UNKNOWN, name_key

DEEPEST = 32
RESERVED_NAMES = (BACKGROUND, UNKNOWN)


class Tree:
    """The root has no name. Whatever has no parent, named in the tree or not, hangs from it."""

    def __init__(self, links: Iterable[tuple[str, str]] = ()) -> None:
        """Each link is a child and its parent. A repeated child or a cycle is a HypeeError."""
        self.parents: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        for link in links:
            child, parent = (self._spellings.setdefault(name_key(name), name) for name in link)
            if reserved := [name for name in link if name_key(name) in (*RESERVED_NAMES, "")]:
                raise HypeeError(f"the name '{reserved[0]}' cannot be part of a tree")
            if child in self.parents:
                places = f"under '{self.parents[child]}' and under '{parent}'"
                raise HypeeError(f"the name '{child}' is repeated, {places}")
            self.parents[child] = parent
        for node in self.parents:
            self.ancestors(node)

    @classmethod
    def of(cls, children: Mapping[str, Sequence[str]]) -> Self:
        """From the form that manifests and recipes have."""
        return cls((child, parent) for parent, below in children.items() for child in below)

    def children(self) -> dict[str, list[str]]:
        below: dict[str, list[str]] = {group: [] for group in self.groups}
        for child in sorted(self.parents):
            below[self.parents[child]].append(child)
        return below

    @property
    def groups(self) -> list[str]:
        return sorted(set(self.parents.values()))

    @property
    def names(self) -> set[str]:
        return {*self.parents, *self.parents.values()}

    def ancestors(self, node: str) -> list[str]:
        """From its parent upwards."""
        line = [node]
        while (parent := self.parents.get(line[-1])) is not None:
            if parent in line:
                cycle = " > ".join([parent, *reversed(line[line.index(parent) :])])
                raise HypeeError(f"the tree has a cycle: {cycle}")
            if len(line) == DEEPEST:
                raise HypeeError(f"'{node}' lies deeper in the tree than {DEEPEST} levels")
            line.append(parent)
        return line[1:]

    def holds(self, group: str, node: str) -> bool:
        """In any spelling."""
        group, node = (self._spellings.get(name_key(name), name) for name in (group, node))
        return group in self.ancestors(node)

    def fitted(self, labels: Collection[str]) -> Self:
        """The part that some labels need, in their spelling.

        Below a label that is a group, the branches that no label names stay as leaves. Otherwise
        their sounds would be learned as those of the named ones.
        """
        spellings = {name_key(label): label for label in labels}

        def spelled(name: str) -> str:
            return spellings.get(name_key(name), name)

        whole = type(self)((spelled(child), spelled(p)) for child, p in self.parents.items())
        above = {group for label in labels for group in whole.ancestors(label)}
        coarse = above & set(labels)
        return type(self)(
            (child, parent)
            for child, parent in whole.parents.items()
            if parent in above
            if child in above or child in labels or coarse.intersection(whole.ancestors(child))
        )

    def leaves(self, labels: Iterable[str] = ()) -> list[str]:
        """With those of `labels` that are no groups."""
        return sorted({*labels, *self.parents} - {*self.parents.values()})

    def members(self, nodes: Sequence[str], leaves: Sequence[str]) -> Mask:
        """[nodes, leaves]: whether the leaf is that node, or lies below it."""
        rows, within = (
            {n: i for i, n in enumerate(nodes)},
            np.zeros((len(nodes), len(leaves)), bool),
        )
        for column, leaf in enumerate(leaves):
            within[[rows[n] for n in (leaf, *self.ancestors(leaf)) if n in rows], column] = True
        return within

    def distances(self, nodes: Sequence[str]) -> Doubles:
        """How many edges lie between each two of the nodes, and the root, which comes last."""
        edges = self.members(sorted({*nodes, *self.names}), nodes).astype(float)
        edges = np.pad(edges, ((0, 0), (0, 1)))
        depths = edges.sum(0)
        lengths: Doubles = depths[:, None] + depths - 2 * edges.T @ edges
        return lengths

    def kin(self, leaves: Sequence[str], steps: int) -> Mask:
        """[leaves, leaves]: whether the second lies below the first one's ancestor `steps` up.

        All lie below the root, so a leaf with fewer ancestors takes its highest.
        """
        tops = [[leaf, *self.ancestors(leaf)[:steps]][-1] for leaf in leaves]
        distinct, rows = np.unique(tops, return_inverse=True)
        related: Mask = self.members(distinct.tolist(), leaves)[rows]
        return related

    def outline(self, labels: Iterable[str] = ()) -> Iterator[tuple[int, str]]:
        """Each node's depth and name, every group before what it holds."""
        lines = ([*reversed(self.ancestors(node)), node] for node in {*labels, *self.names})
        return ((len(line) - 1, line[-1]) for line in sorted(lines))
