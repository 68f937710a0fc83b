import os
import shlex
import shutil
import subprocess

import pytest
from native import MODELS, ROOT, assert_as_hypee_stream, example_events, run

from hypee.container import pack, unpack

EXAMPLE = ROOT / "examples/mic.wav"


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build("release"), "--prefix", folder)
    return folder


def outside_example(prefix, folder, library="hypee::hypee"):
    shutil.copytree(ROOT / "examples/c", folder, dirs_exist_ok=True)
    lists = folder / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("PRIVATE hypee::hypee", f"PRIVATE {library}"))
    environment = {k: v for k, v in os.environ.items() if k != "CMAKE_PREFIX_PATH"}
    run(
        "cmake",
        "-S",
        folder,
        "-B",
        folder / "build",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        env=environment,
    )
    run("cmake", "--build", folder / "build")
    return folder / "build/hypee-example"


@pytest.fixture(scope="module")
def example(prefix, tmp_path_factory):
    return outside_example(prefix, tmp_path_factory.mktemp("project"))


def test_the_cores_tests(build):
    assert "threads_onnx" in run("ctest", "--test-dir", build("release"), "--output-on-failure")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_header_is_plain_c99(prefix, compiler):
    strict = "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-fsyntax-only", "-xc"
    assert run(compiler, *strict, prefix / "include/hypee.h") == ""


@pytest.mark.parametrize("model", ["default", "wearable"])
def test_a_project_outside_hears_what_hypee_stream_does(example, prefix, recordings, model):
    events = example_events(recordings["busy"], example, prefix / f"share/hypee/{model}.hypee")
    assert_as_hypee_stream(events, recordings["busy"], model)


def test_a_group_and_an_enrolled_sound_are_heard_alike(example, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    run("hypee-enroll", "wail", EXAMPLE, "--model", "wearable", "--out", tmp_path / "own.hypee")
    events = example_events(EXAMPLE, example, tmp_path / "own.hypee", "wail", "human")
    assert {event[0] for event in events} == {"wail", "human"}
    assert_as_hypee_stream(events, EXAMPLE, tmp_path / "own.hypee", "--labels", "wail,human")


def test_the_static_library_links_into_a_c_project(prefix, tmp_path):
    program = outside_example(prefix, tmp_path, "hypee::static")
    assert "libhypee" not in run("ldd", program)
    assert_as_hypee_stream(example_events(EXAMPLE, program, MODELS / "fast.hypee"), EXAMPLE, "fast")


@pytest.mark.parametrize("compiler", ["cc", "c++"])
def test_pkg_config(prefix, compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib/pkgconfig"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "hypee"))
    run(compiler, ROOT / "examples/c/listen.c", "-o", tmp_path / "listen", *flags)
    model = f"{run('pkg-config', '--variable=modeldir', 'hypee').strip()}/wearable.hypee"
    assert_as_hypee_stream(example_events(EXAMPLE, tmp_path / "listen", model), EXAMPLE, "wearable")


def test_the_shared_library_shows_its_interface_alone(prefix):
    names = run("nm", "-D", "--defined-only", "--format=just-symbols", prefix / "lib/libhypee.so")
    assert "hypee_poll" in names
    assert all(name.startswith("hypee_") for name in names.split())


def test_onnx_runtime_opens_no_connection(example, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    traced = "strace", "-f", "-e", "trace=network", "-o", tmp_path / "calls", example
    assert len(example_events(EXAMPLE, *traced, MODELS / "default.hypee")) == 3
    assert "socket(" not in (tmp_path / "calls").read_text()


def test_a_graph_that_does_not_fit_is_refused_as_it_loads(example, tmp_path):
    manifest, arrays = unpack((MODELS / "default.hypee").read_bytes())
    (tmp_path / "m").write_bytes(pack(manifest, arrays | {"exit3.graph": arrays["exit2.graph"]}))
    result = subprocess.run([example, tmp_path / "m"], input=b"", capture_output=True)
    assert result.returncode == 1
    assert b"invalid dimensions" in result.stderr


def test_the_example_refuses_a_wav_at_another_rate(example):
    other = EXAMPLE.read_bytes().replace(
        (16_000).to_bytes(4, "little"), (44_100).to_bytes(4, "little"), 1
    )
    result = subprocess.run([example, MODELS / "wearable.hypee"], input=other, capture_output=True)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"at the model's rate" in result.stderr
