"""What a service that runs unattended meets."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import soundfile
from helpers import EXAMPLE, EXAMPLE_SOUNDS, RATE, command_path, run_command, synthesise
from services import Running, hiss, program, wait_for

MANUAL = Path(__file__).parent.parent / "docs/live.md"
FAKES = Path(__file__).parent / "fakes"


def test_microphones_that_come_and_go_are_not_confused(tmp_path, mic):
    def plug_in(name, label):
        start = round(EXAMPLE_SOUNDS[label][0] * RATE)
        soundfile.write(
            tmp_path / "new", np.r_[mic[start:][: 2 * RATE], hiss(2.5)], RATE, format="WAV"
        )
        return (tmp_path / "new").rename(tmp_path / f"{name}.wav")

    hall, _ = plug_in("USB (hw:1,0)", "siren"), plug_in("USB (hw:2,0)", "speech")
    environment = os.environ | {"SOUND_CARDS": str(tmp_path), "PYTHONPATH": str(FAKES)}
    with Running("hall=mic:0", "twin=mic:1", "late=mic:Webcam", env=environment) as run:
        run.says("late: no such microphone")
        wait_for(lambda: run.labels("hall") and run.labels("twin"))
        hall.unlink()
        plug_in("Webcam (hw:3,0)", "siren")
        run.says("hall: 'USB (hw:1,0)' is unplugged")
        plug_in("USB (hw:4,0)", "siren")
        wait_for(lambda: run.labels("late") and len(run.labels("hall")) == 2)
        children = psutil.Process(run.process.pid).children()
    assert [run.labels(name) for name in ("hall", "twin")] == [["siren", "siren"], ["speech"]]
    assert not [line for line in run.log if "twin" in line]
    wait_for(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))


def test_settings_are_read_on_a_system_with_no_sighup(tmp_path):
    (tmp_path / "a.toml").write_text("labels = ['siren']")
    script = "import signal; del signal.SIGHUP; from hypee.commands.stream import main; main()"
    command = sys.executable, "-c", script, "-", "--config", tmp_path / "a.toml"
    result = subprocess.run(command, input=EXAMPLE.read_bytes(), capture_output=True)
    assert (result.returncode, result.stdout.count(b"siren")) == (0, 1), result.stderr


def test_the_documented_unit_hears_enrolled_sounds_and_reloads(tmp_path):
    """It acts as systemd would, with `tmp_path` as the root."""
    unit = re.search(r"(?s)```ini\n(.*?)```", MANUAL.read_text())[1]
    unit = re.sub(r"(?<=[ =])/(etc|run|var)/", rf"{tmp_path}/\1/", unit)
    unit = unit.replace("/opt/hypee/bin/hypee-stream", str(command_path("hypee-stream")))
    lines = re.findall(r"(?m)^(\w+)=(.*)", unit)

    def commands(key):
        return [shlex.split(value.removeprefix("+")) for name, value in lines if name == key]

    # As the user who enrols, and so with that user's store. Only root touches the settings.
    assert (dict(lines)["User"], dict(lines)["RuntimeDirectoryMode"]) == ("%i", "0700")
    assert all(value.startswith("+") for _, value in lines if "/etc/hypee.toml" in value)
    environment = os.environ | {"HOME": str(tmp_path), "XDG_DATA_HOME": "", "XDG_CACHE_HOME": ""}
    rng = np.random.default_rng(0)
    examples = [tmp_path / f"{number}.wav" for number in range(3)]
    for path in examples:
        soundfile.write(path, np.pad(synthesise("whistle", rng), (RATE, 3 * RATE)), RATE)
    assert run_command("hypee-enroll", "my kettle", *examples, env=environment).returncode == 0

    for folder in ("etc", f"run/{dict(lines)['RuntimeDirectory']}"):
        (tmp_path / folder).mkdir(parents=True)
    (settings := tmp_path / "etc/hypee.toml").write_text("sources = '-'\nlabels = ['my kettle']")
    for command in commands("ExecStartPre"):
        subprocess.run(command, check=True)
    environment |= dict(word.split("=") for words in commands("Environment") for word in words)
    with Running(*commands("ExecStart")[0][1:], env=environment) as run:
        run.feed(2 * examples[0].read_bytes())
        wait_for(lambda: "my kettle" in run.labels())
        settings.write_text("sources = '-'\nlabels = ['siren']")
        copy, (*_, name, _) = commands("ExecReload")
        subprocess.run(copy, check=True)
        run.process.send_signal(signal.Signals[name.replace("-", "SIG")])
        run.says("read again")
        run.feed(EXAMPLE.read_bytes())
        assert (run.finish(), run.labels()[-1]) == (0, "siren")

    (tmp_path / "hypee@.service").write_text(unit)
    command = program("systemd-analyze"), "verify", tmp_path / "hypee@.service"
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert (verdict.returncode, "hypee" in verdict.stderr) == (0, False), verdict.stderr
