"""A user's enrolled sounds on disk: a file for each, which holds its examples as audio."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from hypee import _core
from hypee.arrays import Floats
from hypee.container import is_sealed, sealed
from hypee.enrolment.places import SUFFIX, store_folder, stored_files
from hypee.errors import HypeeError, blaming
from hypee.files import reserved, write_atomically
from hypee.names import name_key

FORMAT, FORMAT_VERSION = "hypee-sound", 1
PATIENCE_SECONDS = 60

Reading = TypeVar("Reading")


class Example(NamedTuple):
    samples: Floats  # mono: the sound, with a little of its surroundings
    rate: int  # that of the recording, so that a model with any rate can use it


class Sound(NamedTuple):
    name: str
    examples: list[Example]


def path_of(name: str) -> Path:
    key = name_key(name)
    digest = hashlib.sha256(key.encode()).hexdigest()[:12]
    return store_folder() / f"{re.sub('[^a-z0-9]', '_', key)[:40]}-{digest}{SUFFIX}"


def check_free(name: str, replaces: bool) -> None:
    if not path_of(name).exists() and len(stored_files()) >= _core.MOST_ENROLLED:
        raise HypeeError(f"{_core.MOST_ENROLLED} sounds are enrolled, which is the most")
    if path_of(name).exists() and not replaces:
        raise HypeeError(f"'{name}' is enrolled already; pass --force to replace it")


def save(sound: Sound, *, replaces: bool) -> None:
    """Each sound has a file of its own, so enrolments at the same time cannot undo each other."""
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "name": sound.name,
        "rates": json.dumps([example.rate for example in sound.examples]),
    }
    arrays = {f"example{i + 1}": example.samples for i, example in enumerate(sound.examples)}
    with blaming(store_folder()):
        store_folder().mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's recordings
    with reserved(store_folder(), PATIENCE_SECONDS):
        check_free(sound.name, replaces)  # another enrolment may have come first
        write_atomically(path_of(sound.name), sealed(arrays, metadata))


def _parsed(content: bytes) -> Sound:
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
    if (version := int(header["format_version"])) > FORMAT_VERSION:
        raise HypeeError(
            f"its format version is {version}, "
            f"but this hypee reads up to version {FORMAT_VERSION}; upgrade hypee"
        )
    if header["format"] != FORMAT or not is_sealed(content):
        raise ValueError
    arrays, rates = safetensors.numpy.load(content), enumerate(json.loads(header["rates"]), start=1)
    examples = [Example(arrays[f"example{i}"].astype(np.float32), int(rate)) for i, rate in rates]
    return Sound(str(header["name"]), examples)


def load(path: Path) -> Sound:
    with blaming(path):
        content = path.read_bytes()
    try:
        sound = _parsed(content)
        if path != path_of(sound.name):
            raise HypeeError(
                f"it holds '{sound.name}', whose file is {path_of(sound.name).name}; "
                "rename it or move it away"
            )
        return sound
    except HypeeError as error:
        raise HypeeError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError, safetensors.SafetensorError):
        raise HypeeError(
            f"{path}: this enrolled sound is damaged; enrol it again with --force, or move it away"
        ) from None


def read_each(
    read: Callable[[Path], Reading], paths: Iterable[Path]
) -> tuple[list[Reading], list[HypeeError]]:
    """With what is wrong with those that cannot be read."""
    readings, errors = [], []
    for path in paths:
        try:
            readings.append(read(path))
        except HypeeError as error:
            errors.append(error)
    return readings, errors


def remove(name: str) -> None:
    """A damaged one too, as its name tells its file."""
    with blaming(path := path_of(name)):
        try:
            path.unlink()
        except FileNotFoundError:
            raise HypeeError(f"no sound named '{name}' is enrolled; see --list") from None
