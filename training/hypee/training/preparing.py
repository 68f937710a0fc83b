"""What a job will train, and on which audio. Whatever is wrong with either shows here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from torch import nn

from hypee.datasets.entries import labels_of
from hypee.datasets.splits import TRAIN
from hypee.errors import HypeeError
from hypee.names import name_key
from hypee.report import notify
from hypee.training import planning
from hypee.training.data.catalogue import event_labels, read_catalogue
from hypee.training.data.corpus import ClipCorpus, Corpus, DatasetCorpus, split_dataset
from hypee.training.lowering import check_lowerable
from hypee.training.network import Network
from hypee.training.recipe import Recipe
from hypee.training.wishes import Wishes
from hypee.tree import Tree


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    checkpoint: Path
    cache: Path
    wishes: Wishes
    init: str  # "imagenet", "random", "teacher" or a path
    adds_exits: bool  # to the tagger at `init`
    audio: Path | None
    custom: Iterable[nn.Module] | None  # the layers of a backbone that hypee does not know
    int8: bool
    refine: Path | None  # where to write a leaf for each coarse label


Plan = tuple[Recipe, list[str], Corpus]  # with the model's labels


def _plan_for_sources(job: Job, start: planning.Start) -> Plan:
    recipe = planning.recipe_for_sources(job.wishes, start)
    clips = read_catalogue(job.data, recipe)
    counts = Counter(dict.fromkeys(event_labels(clips, job.data), 1))  # sources have their weights
    recipe, labels = planning.with_tree(recipe, counts)
    if recipe.teaching.weight and not (teacher := job.data / recipe.teaching.file).is_file():
        raise HypeeError(f"{teacher}: the teacher is missing; see teaching.file in the recipe")
    return recipe, labels, ClipCorpus(clips, labels, recipe, job.cache, job.data)


def _check_fit(tree: Tree, recipe: Recipe, labels: list[str], data: Path) -> None:
    """A misspelt name would otherwise go unnoticed."""
    if tree.parents and not recipe.tree:
        raise HypeeError(f"{data}: the tree has a place for none of its labels")
    placed = Tree.of(recipe.tree).names
    if tree.parents and (loose := [label for label in labels if label not in placed]):
        notify(f"the tree has no place for: {', '.join(loose)}")
    if groups := [label for label in labels if name_key(label) in map(name_key, tree.groups)]:
        notify(
            f"these groups are learned as labels, as no label lies below them: {', '.join(groups)}"
        )


def _plan_for_dataset(job: Job, start: planning.Start) -> Plan:
    settings = job.wishes.settings
    tree, fold = Tree.of(settings.get("tree", {})), settings.get("fold")
    entries = split_dataset(job.data, job.audio, fold, tree, labelled=not job.adds_exits)
    if job.adds_exits and isinstance(start, Network):
        recipe, labels = planning.recipe_for_new_exits(job.wishes, start, entries), start.labels
    else:
        counts = Counter(dict.fromkeys(labels_of(entries), 0))
        counts.update(m.label for e in entries if e.split == TRAIN for m in e.marks)
        recipe = planning.recipe_for_dataset(job.wishes, start, entries)
        recipe, labels = planning.with_tree(recipe, counts)
    _check_fit(tree, recipe, labels, job.data)
    if recipe.is_softmax and len(labels) + recipe.has_background < 2:
        raise HypeeError(f"{job.data}: --task tags needs two labels or more")
    corpus = DatasetCorpus(entries, labels, recipe, job.cache)
    if job.refine and not recipe.tree.keys() & labels_of(entries):
        raise HypeeError(f"{job.data}: none of its labels is a group, so --refine has no work")
    return recipe, labels, corpus


def prepare(job: Job, start: planning.Start) -> Plan:
    plan = _plan_for_sources if job.wishes.settings.get("sources") else _plan_for_dataset
    recipe, labels, corpus = plan(job, start)
    naming = {
        "label_weights": set(recipe.mixing.label_weights),
        "urgent": set(recipe.calibration.urgent),
        "negatives": {name for n in recipe.calibration.negatives for name in n.lacks + n.may_hold},
        "vetted": set(recipe.teaching.vetted),
        "audioset": set(recipe.audioset),
        "aliases": set(recipe.aliases),
    }
    for setting, named in naming.items():
        if unknown := named - {*labels, *corpus.groups}:
            raise HypeeError(
                f"{job.wishes.origin}: {setting} names '{min(unknown)}', but no clip does"
            )

    if start == planning.TEACHER and not recipe.can_reshape_its_teacher:
        raise HypeeError(
            "--init teacher needs a recipe with a teacher, and a slim YAMNet "
            "on tiles of 64 bands by 48 frames, 10 ms apart"
        )
    if job.int8:
        check_lowerable(recipe)
    return recipe, labels, corpus
