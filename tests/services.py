"""Real servers on loopback, and a hypee-stream to watch while it runs."""

import getpass
import http.server
import json
import os
import shutil
import socket
import struct
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import av
import numpy as np
import pytest
from helpers import RATE, command_path
from paho.mqtt.client import CallbackAPIVersion, Client

import hypee


def wait_for(condition, seconds=20):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{name} is not installed")


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 0.003, round(seconds * RATE)).astype("float32")


def pcm(samples):
    return (np.clip(samples, -1, 1) * 32768).clip(max=32767).astype("<i2").tobytes()


def wav_header(rate=RATE, channels=1, size=0xFFFFFFFF):
    form = struct.pack("<HHIIHH", 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    return b"RIFF\xff\xff\xff\xffWAVEfmt \x10\0\0\0" + form + b"data" + struct.pack("<I", size)


def as_events(lines):
    return [hypee.Event(*list(line.values())[:5]) for line in lines]


class Running:
    """hypee-stream with JSON output, whose lines are gathered as they come."""

    def __init__(self, *arguments, **options):
        command = [command_path("hypee-stream"), "--format", "jsonl", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, **pipes, **options)
        self.events, self.log = [], []
        self._threads = [
            threading.Thread(target=self._gather, args=arguments)
            for arguments in (
                (self.process.stdout, json.loads, self.events),
                (self.process.stderr, bytes.decode, self.log),
            )
        ]
        for thread in self._threads:
            thread.start()

    def _gather(self, pipe, parse, lines):
        for line in pipe:
            lines.append(parse(line))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.finish()

    def feed(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def says(self, text):
        return wait_for(lambda: [line for line in self.log if text in line])

    def labels(self, source=None):
        return [e["label"] for e in self.events if source in (None, e.get("source"))]

    def finish(self, signal=None):
        """The exit status, after that signal or the end of its input."""
        if signal:
            self.process.send_signal(signal)
            self.process.wait(30)
        with suppress(BrokenPipeError):
            self.process.stdin.close()
        self.process.wait(30)
        for thread in self._threads:
            thread.join()
        return self.process.returncode


@contextmanager
def http_source(respond):
    """`respond(number, write)` writes the body for each request in turn."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((time.monotonic(), self.headers))
            with suppress(OSError):
                respond(len(requests) - 1, self.wfile.write)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


OK = b"HTTP/1.0 200 OK\r\n\r\n"


def encode(target, samples, rate, codec="aac", *, speed=None, **options):
    """[frames, channels] to a file or a server, at `speed` times real time if that is given."""
    layout = ("mono", "stereo")[samples.shape[1] - 1]
    with av.open(str(target), "w", **options) as container:
        stream, began = container.add_stream(codec, rate, layout=layout), time.monotonic()
        for start in range(0, len(samples), 1024):
            block = samples[start : start + 1024].astype("float32").reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(block, "flt", layout)
            frame.rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
            if speed:
                time.sleep(max(0, began + start / rate / speed - time.monotonic()))
        container.mux(stream.encode(None))


@contextmanager
def rtsp_server(folder, port, password):
    off = ("rtmp", "hls", "webrtc", "srt")
    settings = dict.fromkeys(off, False) | {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "viewer", "pass": password, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with running(program("mediamtx"), folder / "mediamtx.yml", cwd=folder) as server:
        wait_for(lambda: is_open(port))
        yield server


@contextmanager
def virtual_microphone(folder):
    """The environment in which ALSA's device `pulse` hears whatever paplay plays."""
    address = folder / "socket"
    environment = os.environ | {
        "PULSE_SERVER": f"unix:{address}",
        **dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(folder)),
    }
    modules = f"module-native-protocol-unix socket={address} auth-anonymous=1", "module-null-sink"
    command = program("pulseaudio"), "-n", "--exit-idle-time=-1", *(f"--load={m}" for m in modules)
    with running(*command, env=environment) as server:
        wait_for(address.exists)
        yield environment, server


@contextmanager
def mosquitto(folder, port, *settings):
    lines = [f"listener {port} 127.0.0.1", f"user {getpass.getuser()}"]
    lines += settings or ["allow_anonymous true"]
    (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
    with running(program("mosquitto"), "-c", folder / "mosquitto.conf") as server:
        wait_for(lambda: is_open(port))
        yield server


@contextmanager
def subscribed(port, login=None, ca_file=None):
    """Every message, as (topic, text)."""
    client, messages, ready = Client(CallbackAPIVersion.VERSION2), [], threading.Event()
    if login:
        client.username_pw_set(*login)
    if ca_file:
        client.tls_set(str(ca_file))
    client.on_connect = lambda *_: client.subscribe("#", 1)
    client.on_subscribe = lambda *_: ready.set()
    client.on_message = lambda _c, _u, m: messages.append((m.topic, m.payload.decode()))
    client.connect("127.0.0.1", port)
    client.loop_start()
    try:
        assert ready.wait(10)
        yield messages
    finally:
        client.disconnect()
        client.loop_stop()
