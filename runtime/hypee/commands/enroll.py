"""Teach hypee a new sound from about five recordings of it."""

import argparse
import os
import sys
from collections import Counter
from pathlib import Path

from hypee.commands.detector_options import add_model_option, stderr_muted
from hypee.commands.outputs import add_force_option, check_writable
from hypee.commands.shell import Parser, run
from hypee.datasets.audio_files import audio_under, is_audio
from hypee.detector import detect
from hypee.enrolment import store
from hypee.enrolment.bundles import Enroller
from hypee.enrolment.examples import find_example, views
from hypee.enrolment.places import stored_files
from hypee.errors import HypeeError
from hypee.files import write_atomically
from hypee.model import Model, bundle_path, read_bundle
from hypee.names import name_key
from hypee.report import aligned, clock, notify, printable

USUAL_EXAMPLES, MOST_EXAMPLES, LONGEST_NAME = 5, 50, 100


def _checked_name(text: str, enroller: Enroller, force: bool) -> str:
    name = " ".join(text.split())
    if not name_key(name) or len(name) > LONGEST_NAME or not name.isprintable():
        raise HypeeError(f"a name must be 1 to {LONGEST_NAME} printable characters")
    if is_audio(Path(text)) and os.path.isfile(text):  # noqa: PTH113 - Path's raises on a long name
        raise HypeeError(f"{text}: the sound's name comes before its recordings")
    if enroller.knows(name) and not store.path_of(name).exists():
        raise HypeeError(f"the model has the name '{name}' already; choose another")
    store.check_free(name, force)
    return name


def _recordings(given: list[Path]) -> list[Path]:
    paths = [found for path in given for found in (audio_under(path) if path.is_dir() else [path])]
    if not 1 <= len(paths := list(dict.fromkeys(paths))) <= MOST_EXAMPLES:
        raise HypeeError(f"name 1 to {MOST_EXAMPLES} recordings of the sound, best about five")
    return paths


def _look_alikes(sound: store.Sound, model: Model) -> list[str]:
    """What the model reports for most of the examples."""
    rate, counts = model.sample_rate, Counter[str]()
    for example in sound.examples:
        stream, _ = next(views(example, model))
        counts.update({event.label for event in detect(stream, rate, model=model)})
    return [label for label, count in counts.most_common() if 2 * count > len(sound.examples)]


def _enrol(options: argparse.Namespace, enroller: Enroller) -> None:
    name, paths = _checked_name(options.name, enroller, options.force), _recordings(options.audio)
    with stderr_muted():
        found = [find_example(path) for path in paths]
    sound = store.Sound(name, [example for example, _ in found])
    other_files = (path for path in stored_files() if path != store.path_of(name))
    others, _ = store.read_each(enroller.fit_stored, other_files)
    strays = enroller.fit(sound).strays
    look_alikes = _look_alikes(sound, Model(enroller.bundle_with(others)))
    store.save(sound, replaces=options.force)

    for path, (example, start) in zip(paths, found, strict=True):
        end = start + len(example.samples) / example.rate
        print(f"{clock(start):>8} to {clock(end):>8}  {printable(str(path))}")
    if strays:
        named = ", ".join(str(paths[index]) for index in strays)
        notify(f"the examples disagree: the others sound unlike {named}")
    for label in (label for label in look_alikes if name_key(label) != name_key(name)):
        notify(f"the examples sound like '{label}', which may be reported for them too")
    if len(paths) < USUAL_EXAMPLES:
        notify(f"with {USUAL_EXAMPLES} examples or more it would be found more often")
    notify(f"enrolled '{name}'")


def _row(path: Path) -> list[str]:
    name, examples = store.load(path)
    seconds = sum(len(example.samples) / example.rate for example in examples)
    return [printable(name), str(len(examples)), f"{seconds:.1f}"]


def _list() -> None:
    rows, errors = store.read_each(_row, stored_files())
    if rows:
        print(*aligned([["name", "examples", "seconds"], *rows]), sep="\n")
    for error in errors:
        notify(str(error))
    if errors:
        sys.exit(1)
    if not rows:
        notify("no sound is enrolled")


def _manage(options: argparse.Namespace) -> None:
    if sum(map(bool, (options.name is not None, options.list, options.remove is not None))) > 1:
        raise HypeeError("a NAME, --list and --remove do not go together")
    if options.name is None and options.remove is None and not (options.list or options.out):
        raise HypeeError("name a sound and its recordings, or pass --list, --remove or --out")
    source = bundle_path(options.model)
    if options.out:
        check_writable(options.out, options.force, [Path(source), *options.audio])
    is_fitted = options.name is not None or options.out
    if options.model and not is_fitted:
        notify("--model is not used, as all models share the enrolled sounds")
    enroller = Enroller(read_bundle(source), str(source)) if is_fitted else None
    if options.list:
        _list()
    if options.remove is not None:
        store.remove(options.remove)
        notify(f"removed '{options.remove}'")
    if enroller and options.name is not None:
        _enrol(options, enroller)
    if enroller and options.out:
        if not (fits := [enroller.fit_stored(path) for path in stored_files()]):
            raise HypeeError("no sound is enrolled, so --out would add none")
        write_atomically(options.out, enroller.bundle_with(fits))
        notify(f"wrote {options.out}")


def main() -> None:
    parser = Parser(prog="hypee-enroll", description=__doc__)
    add = parser.add_argument
    add("name", nargs="?", metavar="NAME", help="what its events will be called")
    add("audio", nargs="*", type=Path, metavar="AUDIO", help="recordings, or folders of them")
    add("--list", action="store_true", help="print the enrolled sounds")
    add("--remove", metavar="NAME", help="forget one, with its examples")
    add("--out", type=Path, metavar="PATH", help="write the model with all enrolled sounds in it")
    add_model_option(parser)
    add_force_option(parser)
    run(parser, _manage)
