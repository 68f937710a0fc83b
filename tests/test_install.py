import runpy
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("bits", [32, 64])
def test_only_a_64_bit_python_needs_onnx_runtime(monkeypatch, bits):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    (entry,) = settings["tool"]["dynamic-metadata"]
    provider = runpy.run_path("{}/{path}/{module}.py".format(ROOT, **entry["provider"]))
    monkeypatch.setattr("sys.maxsize", 2 ** (bits - 1) - 1)
    needed = settings["project"]["dependencies"]
    needed += provider["dynamic_metadata"](entry, settings["project"])["dependencies"]
    assert any(name.startswith("onnxruntime") for name in needed) == (bits == 64)
