"""Trains and scores models through hypee's own commands, keeping what is done in a folder."""

import csv
import json
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from yardstick import execute

T = TypeVar("T")
R = TypeVar("R")
Table = list[list[str]]
Results = dict[str, Any]  # hypee-eval's, by exit and trigger, and again under "default"

RATE = 16_000


def program(name: str) -> Path:
    return Path(sysconfig.get_path("scripts")) / name


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> Path:
    """The table appears last, and whole, so it says that the audio that it lists is there."""
    partial = path.with_suffix(".partial")
    with partial.open("w", newline="") as file:
        csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)
    return partial.replace(path)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"


def mean(results: Sequence[Results], policy: str, figure: str) -> float | None:
    values = [r[policy][figure] for r in results if r[policy][figure] is not None]
    return sum(values) / len(values) if values else None


def by_exit(results: Sequence[Results], figure: str) -> str:
    return " / ".join(percent(mean(results, f"exit {exit}", figure)) for exit in (1, 2, 3))


def exit_shares(results: Sequence[Results], policy: str) -> str:
    shares = zip(*(result[policy]["exit_share"] for result in results), strict=True)
    return " / ".join(percent(sum(of_exit) / len(results)) for of_exit in shares)


class Workshop:
    def __init__(self, data: Path, work: Path, split: str, folds: list[int], jobs: int) -> None:
        self.data, self.work, self.split, self.folds = data.resolve(), work.resolve(), split, folds
        self._jobs = jobs

    def folder(self, name: str) -> Path:
        (self.work / name).mkdir(parents=True, exist_ok=True)
        return self.work / name

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(self._jobs) as pool:
            return list(pool.map(function, items))

    def train(self, name: str, data: Path, *options: object) -> Path:
        out = self.folder("models") / f"{name}.hypee"
        if not out.exists():
            execute(
                program("hypee-train"), data, "--out", out, "--cache", self.work / "cache", *options
            )
        return out

    def evaluate(self, model: Path, data: Path) -> Results:
        kept = model.with_suffix(f".{data.stem}.{self.split}.json")
        if not kept.exists():
            options = "--model", model, "--split", self.split, "--json"
            kept.write_text(execute(program("hypee-eval"), data, *options).stdout)
        report = json.loads(kept.read_text())
        results: Results = report["results"]
        return results | {"default": results[report["default_trigger"]]}
