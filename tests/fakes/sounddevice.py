"""Stands in for PortAudio, which lists devices only as it starts.

Each WAV file in the folder SOUND_CARDS is a device. It is heard at once, and then gives faint noise
until it is removed.
"""

import os
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile

_files, _streams = [], []
if user := sys.modules.get("hypee.sources.microphone"):
    user.STALL_SECONDS = 2  # to save time


class PortAudioError(Exception):
    pass


def _initialize():
    _files[:] = sorted(Path(os.environ["SOUND_CARDS"]).glob("*.wav"))


def _terminate():
    for stream in _streams:
        stream.close()


def query_devices(query=None, kind=None):
    form = {"hostapi": 0, "max_input_channels": 1, "default_samplerate": 16_000}
    devices = [form | {"index": index, "name": file.stem} for index, file in enumerate(_files)]
    if kind is None:
        return devices
    for device in devices:
        if query == device["index"] or (isinstance(query, str) and query in device["name"]):
            return device
    raise ValueError("No input device")


class InputStream(threading.Thread):
    def __init__(self, rate, size, index, *_, callback, **__):
        super().__init__(daemon=True)
        self.file, self.size, self.callback, self.is_open = _files[index], size, callback, True
        _streams.append(self)

    def run(self):
        rng, status = np.random.default_rng(0), SimpleNamespace(input_overflow=False)
        block = soundfile.read(self.file)[0]
        while self.is_open and self.file.exists():
            self.callback(block.astype("float32")[:, None], len(block), None, status)
            time.sleep(self.size / 16_000)
            block = rng.normal(0, 0.003, self.size)

    def close(self):
        self.is_open = False


_initialize()
