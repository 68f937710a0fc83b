"""One recording gives the same events however it arrives."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from datetime import datetime

import numpy as np
import psutil
import pytest
import soundfile
import soxr
from helpers import (
    EXAMPLE,
    EXAMPLE_SOUNDS,
    RATE,
    assert_refused,
    assert_same_events,
    assert_similar_events,
    command_path,
    run_command,
)
from services import (
    OK,
    Running,
    as_events,
    encode,
    free_port,
    http_source,
    pcm,
    program,
    rtsp_server,
    running,
    virtual_microphone,
    wait_for,
    wav_header,
)

import hypee

LABELS = list(EXAMPLE_SOUNDS)


def piped(data, *options):
    with Running("-", *options) as stream:
        stream.feed(data)
        assert stream.finish() == 0, stream.log
    return as_events(stream.events)


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [("Café Night.M4A", "aac", 44_100), ("a.mkv", "flac", 96_000), ("a.webm", "libopus", 48_000)],
)
def test_what_ffmpeg_decodes(tmp_path, model, mic, mic_events, name, codec, rate):
    encode(tmp_path / name, np.tile(soxr.resample(mic, RATE, rate)[:, None], 2), rate, codec)
    assert_similar_events(hypee.detect(tmp_path / name, model=model), mic_events)


@pytest.mark.parametrize(
    "weights", [(1, 0), (0, 1), (1, -1), (0, 0, -1, 1), (1e-3, -1, 1), (1, np.nan)]
)
def test_dead_and_reversed_channels(tmp_path, model, mic, mic_events, weights):
    frames = mic[:, None] * np.array(weights, "float32")
    frames[:, 0] += 0.01 * (weights[0] == 0)  # a dead input often has an offset
    soundfile.write(tmp_path / "a.wav", frames, RATE, "FLOAT")
    whole = hypee.detect(frames, RATE, model=model)
    assert_similar_events(whole, mic_events)
    assert [e.score for e in whole[1:]] == pytest.approx(
        [e.score for e in mic_events[1:]], abs=0.01
    )
    assert_same_events(hypee.detect(tmp_path / "a.wav", model=model), whole)
    detector = hypee.Detector(model=model)
    live = [e for chunk in np.array_split(frames, 777) for e in detector.push(chunk)]
    assert_same_events(live + detector.flush(), whole)


@pytest.mark.parametrize("listed", [0, 2 * RATE, 2**31 - 1, 2**32 - 1])
def test_a_wav_is_read_to_its_end_whatever_its_header_says(
    tmp_path, model, mic, mic_events, listed
):
    data = wav_header(size=listed) + pcm(mic)
    (tmp_path / "a.wav").write_bytes(data)
    assert_same_events(hypee.detect(tmp_path / "a.wav", model=model), mic_events)
    assert_similar_events(piped(data), mic_events)


def test_an_mp3_with_no_length_is_read_to_its_end(tmp_path, model, mic, mic_events):
    loud_start = np.r_[np.random.default_rng(0).normal(0, 0.01, 7680), np.zeros(76_800 - 7680), mic]
    soundfile.write(tmp_path / "a.mp3", loud_start, RATE, bitrate_mode="VARIABLE")
    data = (tmp_path / "a.mp3").read_bytes()
    (tmp_path / "a.mp3").write_bytes(data[data.index(b"\xff\xf3", data.index(b"LAME")) :])
    assert [e.label for e in hypee.detect(tmp_path / "a.mp3", model=model)][-3:] == LABELS


@pytest.mark.parametrize(
    ("name", "subtype"), [("u8", "PCM_U8"), ("s24", "PCM_24"), ("S32", "PCM_32"), ("f32", "FLOAT")]
)
def test_stdin_in_any_sample_format(tmp_path, model, mic, name, subtype):
    frames = np.tile(soxr.resample(mic, RATE, 48_000)[:, None], 2)
    for kind in ("wav", "raw"):
        soundfile.write(tmp_path / f"a.{kind}", frames, 48_000, subtype)
    expected = hypee.detect(tmp_path / "a.wav", model=model)
    raw = "--rate", 48_000, "--channels", 2, "--sample-format", name
    assert_similar_events(piped((tmp_path / "a.raw").read_bytes(), *raw), expected)
    assert_similar_events(piped((tmp_path / "a.wav").read_bytes()), expected)


@pytest.mark.parametrize("is_whole", [True, False])
def test_a_new_header_on_stdin_changes_the_format(mic, is_whole):
    first, second = pcm(mic), pcm(np.tile(soxr.resample(mic, RATE, 44_100)[:, None], 2))
    with Running("-") as stream:
        stream.feed(
            wav_header(size=len(first)) + first + b"LIST\3\0\0\0abc\0"
            if is_whole
            else wav_header() + first + b"\0"
        )
        stream.feed(wav_header(44_100, 2).replace(b"WAVE", b"WAVEJUNK\2\0\0\0ab") + second)
        assert stream.finish() == 0
    assert stream.labels() == 2 * LABELS
    assert stream.events[-1]["end"] - stream.events[2]["end"] == pytest.approx(17, abs=0.5)
    assert stream.says("from 16000 to 44100 Hz")


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("", [], "holds no audio"),
        ("some text, not audio", [], "--rate"),
        ("RIFF1234WAVEfmt ", [], "cut off"),
        ("RIFF1234WAVEfmt ", ["--rate", 8000], "leave out --rate"),
        ("", ["--channels", 2], "needs --rate"),
        ("", ["--rate", 12], "sample rate must be"),
        ("", ["-"], "twice"),
        ("", [EXAMPLE], "all files or all live"),
        ("", ["--starts", "--format", "raven"], "cannot hold"),
        ("", ["--tag"], "for files"),
    ],
)
def test_bad_input_on_stdin_gets_one_line(data, options, cause):
    assert_refused(run_command("hypee-stream", "-", *options, input=data), cause)


@pytest.mark.parametrize(
    ("module", "extra", "arguments"),
    [
        ("av", "media", ["rtsp://127.0.0.1/a"]),
        ("av", "media", [__file__]),
        ("sounddevice", "mic", ["--mic"]),
        ("paho", "mqtt", [EXAMPLE, "--mqtt", "mqtt://127.0.0.1"]),
        ("matplotlib", "view", [EXAMPLE, "--plot", "a.png"]),
    ],
)
def test_a_missing_library_gives_the_command_that_installs_it(tmp_path, module, extra, arguments):
    script = f"import sys; sys.modules['{module}'] = None; from hypee.commands.stream import main"
    command = [sys.executable, "-c", f"{script}; main()", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert_refused(result, f"pip install '.[{extra}]'")


def test_a_stream_that_drops_stalls_or_changes_is_reconnected(mic):
    siren, noise = mic[10 * RATE : 14 * RATE], np.random.default_rng(0).normal(0, 0.02, 3 * RATE)
    parts = [(RATE, siren), None, None, (RATE, noise), (48_000, soxr.resample(mic, RATE, 48_000))]

    def respond(number, write):
        if part := parts[min(number, 4)]:
            write(OK + wav_header(part[0]) + pcm(part[1]))
            time.sleep(60 * (number >= 3))

    with http_source(respond) as (host, requests), Running(f"yard=http://{host}/") as stream:
        wait_for(lambda: stream.labels() == ["siren", *LABELS[:2]])
        assert stream.finish(signal.SIGTERM) == -signal.SIGTERM
    for notice in ("was closed", "no audio for 5 s", "connected after", "rate changed"):
        assert stream.says(notice)
    times = [moment - requests[0][0] for moment, _ in requests]
    assert times[3] - times[2] > 1.5 * (times[2] - times[1]) > 0.2
    first, knock = stream.events[:2]
    assert (first["start"], first["end"]) == pytest.approx((1, 4), abs=0.75)
    assert knock["start"] == pytest.approx(times[4] + 1, abs=1)


def test_reconnecting_leaks_nothing():
    sound = OK + wav_header() + pcm(np.zeros(RATE // 20))
    with (
        http_source(lambda _, write: write(sound)) as (host, requests),
        Running(f"http://{host}") as stream,
    ):
        process, uses = psutil.Process(stream.process.pid), []
        for count in (3, 9):
            wait_for(lambda count=count: len(requests) >= count)
            uses.append((process.memory_info().rss, process.num_threads(), process.num_fds()))
    assert np.all(np.diff(uses, axis=0) <= [2**20, 0, 1])
    assert requests[8][0] - requests[7][0] >= 1
    assert stream.events == []


def test_a_file_on_a_web_server_is_played_once():
    data = EXAMPLE.read_bytes()
    answer = b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data
    with http_source(lambda _, write: write(answer)) as (host, _), Running(f"HTTP://{host}/a") as s:
        assert (s.finish(), s.labels("127.0.0.1")) == (0, LABELS)


def test_a_camera_and_a_microphone_in_one_process(tmp_path, mic):
    port, stereo = free_port(), np.tile(soxr.resample(mic, RATE, 48_000)[:, None], 2)
    padded, address = np.pad(stereo, ((96_000, 0), (0, 0))), f"127.0.0.1:{port}/door"
    publishing = {"speed": 1, "format": "rtsp", "options": {"rtsp_transport": "tcp"}}
    camera = threading.Thread(
        target=encode, args=(f"rtsp://{address}", padded, 48_000), kwargs=publishing
    )
    with virtual_microphone(tmp_path) as (sound, _), rtsp_server(tmp_path, port, "hunter@2"):
        assert "pulse" in run_command("hypee-stream", "--list-devices", env=sound).stdout
        assert_refused(run_command("hypee-stream", "--mic", "nope", env=sound), "no such micro")
        with Running(f"door=rtsp://viewer:hunter@2@{address}", "--mic", "pulse", env=sound) as s:
            s.says("door: ")  # nobody publishes yet
            camera.start()
            time.sleep(2)
            began = time.time()
            with running(program("paplay"), EXAMPLE, env=sound) as player:
                refused = run_command("hypee-stream", f"rtsp://viewer:hunter3@{address}")
                player.wait()
            camera.join()
            wait_for(lambda: len(s.events) >= 6)
            assert s.finish(signal.SIGINT) == 130
    assert s.labels("door") == s.labels("mic-pulse") == LABELS
    for event in s.events:
        heard = datetime.fromisoformat(event["time"]).timestamp() - began
        assert heard == pytest.approx(EXAMPLE_SOUNDS[event["label"]][0], abs=2.5)
    assert_refused(refused, "password is refused")
    assert "hunter" not in json.dumps([s.events, s.log, refused.stderr])


@pytest.mark.parametrize(
    "arguments",
    [
        ["rtsp://me:hunter/2@127.0.0.1/a"],
        ["rtsp:/me:hunter2@127.0.0.1/a"],
        ["me:hunter2@127.0.0.1/a"],
        ["ftp://me:hunter2@127.0.0.1/a"],
        ["rtsp://me:hunter2@127.0.0.1:port/a"],
        ["rtsp://me:hunter2"],
        ["127.0.0.1/live?user=me&password=hunter2"],
        [EXAMPLE, "--mqtt", "mqtt://me:hunter2@127.0.0..1"],
        [EXAMPLE, "--mqtt", "me:hunter2@127.0.0.1"],
        [EXAMPLE, "--mqt=mqtt://me:hunter2@127.0.0.1", "--mqtts=mqtt://me:a hunter#2@127.0.0.1"],
        [EXAMPLE, "--jobs", "rtsp://127.0.0.1/user=me&password=hunter2"],
    ],
)
def test_a_password_is_in_no_error(arguments):
    result = run_command("hypee-stream", *arguments, timeout=20)
    assert_refused(result)
    assert "hunter" not in result.stderr


def test_a_password_is_in_no_notice():
    result = run_command("hypee-stream", "me:hunter2@127.0.0.1/a", "a/b=rtsp://me:hunter2@a")
    assert (len(result.stderr.splitlines()), "hunter" in result.stderr) == (3, False)


def test_a_pipe_that_stands_still_ends_its_events(mic):
    with Running("-") as stream:
        stream.feed(wav_header() + pcm(mic[: 14 * RATE]))
        stream.says("no audio for 5 s")
        wait_for(lambda: stream.labels() == LABELS)
        stream.feed(pcm(mic))
        assert stream.finish() == 0
    assert stream.events[-1]["end"] == pytest.approx(14 + EXAMPLE_SOUNDS["siren"][1], abs=0.75)


@pytest.mark.parametrize(("kind", "subtype"), [("AIFF", "PCM_24"), ("MP3", None)])
def test_a_short_rest_after_a_long_recording_is_read_too(tmp_path, model, mic, kind, subtype):
    path, long = tmp_path / "a", np.tile(mic[:12_000], 400)
    soundfile.write(path, long, RATE, subtype, format=kind)
    soundfile.write(
        tmp_path / "b", mic, RATE, subtype, *(["BIG", "RAW"] if subtype else [None, kind])
    )
    path.write_bytes(path.read_bytes() + (tmp_path / "b").read_bytes())
    assert [event.label for event in hypee.detect(path, model=model)][-2:] == LABELS[1:]


def test_with_no_destination_no_socket_is_opened(tmp_path, mic):
    encode(tmp_path / "a.m4a", mic[:, None], RATE)
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:9/a.ts\n"
    (tmp_path / "b.mp4").write_text(playlist)
    tracer = program("strace"), "-f", "-e", "trace=socket", "-o", tmp_path / "trace"
    command = *tracer, command_path("hypee-stream"), tmp_path, EXAMPLE, "--jobs", "2"
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.count("siren") == 2
    assert "b.mp4: cannot be read" in result.stderr
    assert "AF_INET" not in (tmp_path / "trace").read_text()


def test_a_proxy_in_the_environment_is_not_used(mic):
    def respond(_, write):
        write(OK + wav_header() + pcm(mic))

    with http_source(respond) as (camera, _), http_source(respond) as (proxy, requests):
        environment = os.environ | {"http_proxy": f"http://{proxy}", "no_proxy": ""}
        with Running(f"http://{camera}/a.wav", env=environment) as s:
            wait_for(lambda: s.events)
    assert requests == []
