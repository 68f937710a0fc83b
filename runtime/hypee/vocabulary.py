"""From what a user calls a sound to the names that a model's events have."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from hypee.errors import HypeeError
from hypee.model import Model
from hypee.names import name_key

TABLES = ("aliases", "audioset")


def _letters(name: str) -> str:
    """Equal however the words are joined."""
    return name_key(name).replace("_", "")


def other_names(model: Model) -> dict[str, list[str]]:
    """By label: everyday words, and then AudioSet's names."""
    manifest, found = model.manifest, {name: list[str]() for name in model.names}
    for key in TABLES:
        table = manifest.get(key, {})
        if not isinstance(table, dict) or not all(
            isinstance(names, list) and all(isinstance(n, str) and _letters(n) for n in names)
            for names in table.values()
        ):
            raise HypeeError(f"{model.name}: {key} must be a table of lists of names, by label")
        for label in table.keys() & found.keys():
            found[label] += table[label]
    return found


class Vocabulary:
    def __init__(self, model: Model) -> None:
        self._model = model
        # Of two names that are spelled alike, the first wins.
        self._by_key = {name_key(name): name for name in reversed(model.names)}
        self._by_letters = {_letters(name): name for name in reversed(model.names)}

    @cached_property
    def _others(self) -> list[tuple[str, str]]:
        """Each other name, and each of its parts, with its label."""
        return [
            (part.strip().removeprefix("and "), label)
            for label, names in other_names(self._model).items()
            for name in names
            for part in (name, *name.split(","))
            if _letters(part)
        ]

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        labels = defaultdict(list)
        for other, label in self._others:
            labels[_letters(other)].append(label)
        return labels

    def _own(self, name: str) -> list[str]:
        own = self._by_key.get(name_key(name)) or self._by_letters.get(_letters(name))
        return [name] if name in self._model.names else [own] if own else []

    def _find(self, name: str) -> list[str]:
        return self._own(name) or list(dict.fromkeys(self._labels.get(_letters(name), ())))

    def meanings(self, name: str) -> list[str]:
        """A label, group or enrolled sound means itself alone. Another name may mean several."""
        if found := self._find(name):
            return found
        raise HypeeError(f"the model has no label '{name}'; {self._hint(name)}")

    def listed(self, text: str) -> Iterator[str]:
        """The meanings of names between commas, which may hold commas themselves."""
        parts = list(filter(_letters, text.split(",")))
        longest = 1 + max(key.count(",") for key in [*self._by_key, *self._labels])
        while parts:
            runs = (",".join(parts[:count]) for count in range(longest, 1, -1))
            run = next(filter(self._find, runs), parts[0])
            yield from self.meanings(run.strip())
            if not self._own(run):  # in "chicken, rooster", the label rooster still counts
                yield from (own for part in run.split(",") for own in self._own(part))
            del parts[: 1 + run.count(",")]

    def _hint(self, name: str) -> str:
        import difflib

        hints = {key: f"'{own}'" for key, own in reversed(self._by_key.items())}
        for other, label in self._others:
            hints.setdefault(name_key(other), f"'{other}', which is {label}")
        typed = name_key(name)
        near = difflib.get_close_matches(typed, hints, 1, 0.75)
        near += [key for key in hints if typed and (typed in key or key in typed)]
        near += difflib.get_close_matches(typed, hints, 1, 0.5)
        return f"did you mean {hints[near[0]]}?" if near else "see --list-labels"
