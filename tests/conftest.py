import json
import os
from pathlib import Path

import pytest
import soundfile
from helpers import EXAMPLE

import hypee
from hypee import _core


@pytest.fixture(scope="session", autouse=True)
def _no_enrolled_sounds(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def reference():
    """The folder of reference values, audio and the peer, which is not part of the project."""
    if not os.environ.get("HYPEE_REFERENCE"):
        pytest.skip("HYPEE_REFERENCE does not name the reference folder")
    return Path(os.environ["HYPEE_REFERENCE"])


@pytest.fixture(scope="session")
def golden_geometry(reference):
    return json.loads((reference / "golden/geometry.json").read_text())


@pytest.fixture(scope="session")
def model():
    return hypee.Model()


@pytest.fixture(scope="session")
def mic():
    samples = soundfile.read(EXAMPLE, dtype="float32")[0]
    samples.flags.writeable = False
    return samples


@pytest.fixture(scope="session")
def mic_events(model, mic):
    return hypee.detect(mic, 16_000, model=model)


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request, monkeypatch):
    monkeypatch.setenv("HYPEE_SIMD", request.param)
