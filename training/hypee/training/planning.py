"""From what a user asks for to a whole recipe.

Settings come in layers, each beating the one before: the task's defaults, what the initial model
brings, then the user's own.
"""

import math
from collections import Counter
from dataclasses import asdict, replace
from statistics import median

from hypee.datasets.entries import Entry
from hypee.datasets.splits import TRAIN
from hypee.errors import HypeeError
from hypee.training.backbones import imagenet
from hypee.training.network import Network
from hypee.training.recipe import FrontEnd, NetworkShape, Recipe, Settings, merged, parse_recipe
from hypee.training.wishes import Wishes, clip_tiling, retuned
from hypee.tree import Tree

NEW_STARTS = IMAGENET, RANDOM, TEACHER = ("imagenet", "random", "teacher")
Start = Network | str  # a stored network, or one of those words

SHAPE = ("front_end", "tiling", "network")
NAMING = ("tree", "audioset", "aliases")
CLIP_SECONDS = {"tags": 5.0, "multi-tags": 5.0, "frames": 2.56}
FRAMES_PER_SECOND = 100  # for the task frames, whatever the initial model had
FEWEST_STEPS, STEPS_PER_EXAMPLE, MOST_STEPS = 400, 2, 7_000
# The share of the learning rate for a backbone that already knows sounds.
OWN_BACKBONE_RATE, PUBLISHED_BACKBONE_RATE = 0.25, 0.03
TAUGHT_LOSS = 0.01  # new audio always differs a little more than calibration audio did

# Pitch and the top octave may be just what tells a user's sounds apart.
EVENT_DEFAULTS: Settings = {
    "mixing": {"pitch_variants": 0, "speed": 1.1, "band_limit": 0.0, "distractors": 0.2},
    "calibration": {"passes": 8},
}
CLIP_DEFAULTS: Settings = {
    "network": {"feature_width": 256, "dimension": 128},
    "mixing": {"speed": 1.15, "crop_seconds": 2.56},
    "schedule": {"batch_size": 32},
    "calibration": {"loss": 0.02},
}


def _usual_exits(shape: NetworkShape) -> list[int]:
    depth = shape.depth
    if shape.backbone == "mobilenet":
        return [8, 12, depth]
    if shape.backbone == "yamnet":
        return [exit for exit in (4, 7) if exit < depth] + [depth]
    return sorted({1, max(1, min(3, depth - 1)), depth})


def _defaults(task: str, entries: list[Entry]) -> Settings:
    examples = sum(len(entry.marks) or 1 for entry in entries if entry.split == TRAIN)
    steps = min(FEWEST_STEPS + STEPS_PER_EXAMPLE * examples, MOST_STEPS)
    usual = EVENT_DEFAULTS if task == "events" else CLIP_DEFAULTS
    return merged(usual, {"task": task, "schedule": {"steps": steps}})


def _usual_task(entries: list[Entry]) -> str:
    has_mixed_clips = any(not entry.is_timed and len(entry.marks) > 1 for entry in entries)
    return "multi-tags" if has_mixed_clips else "events"


def _inherited(stored: Recipe, task: str) -> Settings:
    whole = asdict(stored)
    settings = {"front_end": whole["front_end"], "network": whole["network"] | {"last": None}}
    if task == stored.task and not stored.is_published:
        # But not `polyphonic`: with a user's few clips, it doubles the false alarms.
        settings["tiling"] = whole["tiling"]
    return settings


def _finished(settings: Settings, wishes: Wishes, start: Start) -> Recipe:
    """Fills in what depends on other settings."""
    given = wishes.settings
    settings = merged(settings, given)
    draft = parse_recipe(settings, wishes.origin, part=True)
    settings = merged(
        settings, {"front_end": retuned(draft.front_end, wishes.sample_rate, wishes.frequencies)}
    )
    parse_recipe({"front_end": settings["front_end"]}, wishes.origin)
    draft = parse_recipe(settings, wishes.origin, part=True)
    task, shape = draft.task, draft.network
    if task == "events" and wishes.clip_seconds:
        raise HypeeError("--clip-seconds is for the tasks tags, multi-tags and frames")
    if task != "events":
        # BEATs drops the frames after its last whole patch, which would shift the steps in time.
        multiple = shape.beats.patch if task == "frames" else 1
        tiling = clip_tiling(
            draft.front_end, wishes.clip_seconds or CLIP_SECONDS[task], task, multiple
        )
        if wishes.clip_seconds:
            settings = merged(settings, {"tiling": tiling}, {"tiling": given.get("tiling", {})})
        settings = merged({"tiling": tiling}, settings)
    is_streaming_default = task == "events" and shape.backbone == "mobilenet"
    is_streaming_default &= not {"backbone", "mobilenet"} & set(given.get("network", ()))
    if isinstance(start, Network) or not is_streaming_default:
        settings = merged({"network": {"exits": _usual_exits(shape)}}, settings)
    # A stored model's terms come first, as they bind whatever the user adds.
    inherited = start.recipe.licences if isinstance(start, Network) else ()
    licences = list(
        dict.fromkeys([*inherited, *draft.licences, *[imagenet.LICENCE] * (start == IMAGENET)])
    )
    return parse_recipe(settings | {"licences": licences}, wishes.origin)


def recipe_for_sources(wishes: Wishes, start: Start) -> Recipe:
    return _finished(
        _inherited(start.recipe, "events") if isinstance(start, Network) else {}, wishes, start
    )


def recipe_for_dataset(wishes: Wishes, start: Start, entries: list[Entry]) -> Recipe:
    task = wishes.settings.get("task") or _usual_task(entries)
    settings = _defaults(task, entries)
    is_published = isinstance(start, Network) and start.recipe.is_published
    if isinstance(start, Network):
        rate = PUBLISHED_BACKBONE_RATE if is_published else OWN_BACKBONE_RATE
        inherited = _inherited(start.recipe, task)
        if is_published:  # it brings a backbone, and no exits worth keeping
            kept = ("backbone", "beats", "mobilenet", "yamnet", "half_precision")
            inherited["network"] = {key: inherited["network"][key] for key in kept}
        settings = merged(settings, inherited, {"schedule": {"backbone_rate": rate}})
    if task == "frames" and not is_published:
        rate = settings.get("front_end", {}).get("sample_rate", FrontEnd().sample_rate)
        fine = {"front_end": {"frame_hop": rate // FRAMES_PER_SECOND}}
        strides = {name: {"strides": "frame"} for name in ("mobilenet", "yamnet")}
        settings = merged(settings, fine, {"network": strides})
    return _finished(settings, wishes, start)


def with_tree(recipe: Recipe, counts: Counter[str]) -> tuple[Recipe, list[str]]:
    """With just the tree that the data's labels need; and the model's labels, its leaves.

    `counts` is how many training examples each label has.
    """
    tree = Tree.of(recipe.tree).fitted(counts)
    # Labels are otherwise drawn alike, and a group may hold most of the examples.
    usual = max(1, median(counts[leaf] for leaf in tree.leaves(counts)))
    weights = {g: math.sqrt(counts[g] / usual) for g in tree.groups if counts[g] > usual}
    mixing = replace(recipe.mixing, label_weights=weights | recipe.mixing.label_weights)
    children = {group: tuple(below) for group, below in tree.children().items()}
    return replace(recipe, tree=children, mixing=mixing), tree.leaves(counts)


def recipe_for_new_exits(wishes: Wishes, tagger: Network, entries: list[Entry]) -> Recipe:
    stored, whole = tagger.recipe, asdict(tagger.recipe)
    depth = stored.network.exits[-1]
    early = [exit for exit in _usual_exits(stored.network) if exit < depth] or [max(1, depth // 2)]
    new_exits = {"features": "projected", "geometry": "lorentz", **CLIP_DEFAULTS["network"]}
    settings = merged(
        _defaults(stored.task, entries),
        {key: whole[key] for key in (*SHAPE, "background", "polyphonic", *NAMING)},
        {"network": new_exits | {"exits": early, "last": asdict(stored.network.exit_shapes()[-1])}},
        {"mixing": {"crop_seconds": None}, "loss": {"label_smoothing": 0.0}},
        {"calibration": {"loss": TAUGHT_LOSS}},
        wishes.settings,
    )
    # The tagger's own exit is always the last.
    exits = [*(exit for exit in settings["network"]["exits"] if exit != depth), depth]
    licences = list(dict.fromkeys([*stored.licences, *settings.get("licences", ())]))
    recipe = parse_recipe(
        merged(settings, {"network": {"exits": exits}, "licences": licences}), wishes.origin
    )
    if len(exits) < 2:
        raise HypeeError(f"a new exit must come before layer {depth}, where the tagger ends")
    kept = ("task", "front_end", "tiling")
    changed = any(getattr(recipe, key) != getattr(stored, key) for key in kept)
    changed |= bool(wishes.sample_rate or wishes.frequencies)
    if wishes.clip_seconds:
        changed |= (
            clip_tiling(stored.front_end, wishes.clip_seconds, stored.task)["frames"]
            != stored.tiling.frames
        )
    if changed or recipe.network.backbone_shape != stored.network.backbone_shape:
        raise HypeeError("--add-exits keeps the tagger's task, front end, tiling and backbone")
    return recipe
