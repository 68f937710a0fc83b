"""Cameras and web servers with faults are heard, or it is said why not."""

import os
import re
import signal
import time
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from cameras import (
    STEP,
    Camera,
    download,
    encoded,
    linear_packets,
    make_certificate,
    playlist,
    rtsp_cameras,
    segments,
    split,
    web_server,
)
from helpers import EXAMPLE, RATE, assert_refused, assert_similar_events, stream
from services import OK, Running, as_events, free_port, hiss, mosquitto, subscribed, wait_for

import hypee

MISSING = b"HTTP/1.0 404 Not Found\r\n\r\n"


def events_of(run, source):
    return as_events(event for event in run.events if event["source"] == source)


def notices_of(run, source):
    return [line for line in run.log if f": {source}: " in line]


@pytest.fixture(scope="module")
def siren(mic):
    return np.r_[mic[round(10.5 * RATE) : 14 * RATE], hiss(3)]


@pytest.fixture(scope="module")
def yard(tmp_path_factory, siren, mic):
    """Whatever has to be played in real time, heard at once by one process."""
    sound, silence, rest = linear_packets(siren), [bytes(2 * STEP)], linear_packets(hiss(60))
    whole, ts = sound + rest, encoded(np.r_[siren, hiss(60)], "mpegts", max_delay="0")
    cameras = {
        "plain": Camera(whole),
        "needs_picture": Camera(whole, needs_all=True),
        "speaker_first": Camera(whole, ("picture", "speaker", "sound")),
        "udp": Camera(whole, has_tcp=False),
        "udp_with_picture": Camera(whole, has_tcp=False, needs_all=True),
        "ts": Camera(split(ts, 6 * 188), ("ts",)),
        "fast": Camera(whole, stamp=lambda n: 2 * n * STEP),
        "stamped_in_bursts": Camera(whole, stamp=lambda n: n // 12 * 12 * STEP),
        "clock_set": Camera(whole, stamp=lambda n: n * STEP + (n > 50) * 30 * RATE),
        "sent_in_bursts": Camera(
            whole, stamp=lambda n: n // 15 * 15 * STEP, due=lambda n: n // 15 * 15 * STEP / RATE
        ),
        "lossy": Camera(rest[:25] + 50 * [None] + whole),
        "mute": Camera(1500 * [b"\0\10" * STEP]),
        "gated": Camera(135 * silence + whole),
        "garbled": Camera(1500 * [b"\x03\xff\xff"], ("opus",)),
        "no_sound": Camera(1500 * [b"\x41" + bytes(99)], ("picture",), stamp=lambda n: 3600 * n),
    }
    parts, file, began = segments(np.r_[mic, hiss(13)], 6), EXAMPLE.read_bytes(), {}

    def respond(path, count, _):
        if path.endswith(".ts"):
            return download(parts[int(re.findall(r"\d+", path)[-1])])
        if path == "cut_short.wav":
            return download(file, len(file) * 3 // 5)
        waited = time.monotonic() - began.setdefault(path, time.monotonic())
        return playlist(range(2 + int(waited / 5.9))[-3:], 6)

    port = free_port()
    with (
        rtsp_cameras(cameras) as (address, requests),
        web_server(respond) as (host, fetched),
        mosquitto(tmp_path_factory.mktemp("broker"), port),
        subscribed(port) as messages,
        Running(
            *(f"{name}=rtsp://{address}/{name}" for name in cameras),
            f"hls=http://{host}/hls/live",
            f"cut_short=http://{host}/cut_short.wav",
            f"--mqtt=mqtt://127.0.0.1:{port}/home",
            "--labels=siren,speech,door_wood_knock",
        ) as run,
    ):
        expected = {*cameras, "hls"} - {"mute", "garbled", "no_sound"}
        try:
            wait_for(lambda: all("siren" in run.labels(name) for name in expected), 30)
            run.says("keeps breaking off")
        finally:
            run.finish(signal.SIGTERM)
            print(*run.log)
    told = defaultdict(list)
    for topic, text in messages:
        if not topic.endswith(("/event", "/speech", "/door_wood_knock")):
            told[topic.split("/")[1]].append(text)
    return SimpleNamespace(**vars(run), requests=requests, fetched=fetched, told=told)


@pytest.mark.parametrize(
    "name",
    [
        *("plain", "needs_picture", "speaker_first", "udp", "udp_with_picture", "ts"),
        *("fast", "stamped_in_bursts", "clock_set", "sent_in_bursts"),
    ],
)
def test_a_camera_with_a_quirk_gives_the_clean_events(yard, model, siren, name):
    assert_similar_events(events_of(yard, name), hypee.detect(siren, RATE, model=model))
    assert notices_of(yard, name) == []


def test_a_camera_is_asked_for_its_picture_only_if_it_must_be(yard):
    assert [track for name, track in yard.requests if name == "plain"] == ["sound"]


def test_audio_that_was_really_lost_keeps_the_times(yard):
    (notice,) = notices_of(yard, "lossy")
    assert "audio was lost" in notice
    late, plain = events_of(yard, "lossy")[-1], events_of(yard, "plain")[-1]
    assert late.start == pytest.approx(plain.start + 3, abs=0.75)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mute", "muted, dead"),
        ("garbled", "opus audio arrives, but cannot be decoded"),
        ("no_sound", "no sound track"),
    ],
)
def test_a_deaf_camera_is_never_online(yard, name, cause):
    (notice,) = notices_of(yard, name)
    assert cause in notice
    assert set(yard.told[name]) == {"OFF", "offline"}


def test_a_gated_microphone_is_online_before_its_event(yard, model, siren):
    clean = hypee.detect(np.r_[np.zeros(135 * STEP), siren], RATE, model=model)
    assert_similar_events(events_of(yard, "gated"), clean)
    assert yard.told["gated"][:4] == ["OFF", "offline", "online", "ON"]


def test_long_segments_are_waited_for(yard, mic_events):
    assert_similar_events(events_of(yard, "hls"), mic_events)
    assert notices_of(yard, "hls") == []
    assert yard.fetched.count("hls/2.ts") == 1


def test_a_download_that_never_completes_is_heard_once(yard, mic_events):
    assert_similar_events(events_of(yard, "cut_short"), mic_events[:2])


def test_a_broken_download_goes_on_where_it_broke_off(mic, mic_events):
    long = np.r_[mic, hiss(130)]  # FFmpeg would hold a short one in memory
    files = {
        "wav": EXAMPLE.read_bytes(),
        "mp3": encoded(mic, "mp3", "mp3"),
        "ogg": encoded(mic, "ogg", "libopus"),
        "mts": encoded(mic, "mpegts"),
        "m4a": encoded(long, "mp4"),
    }
    parts = segments(np.r_[mic, hiss(1)], 1)

    def respond(path, count, request):
        name = path.split("/")[0]
        if path.endswith(".ts"):
            number = int(re.findall(r"\d+", path)[-1])
            return (
                MISSING if name == "ended" and number > 6 and count < 4 else download(parts[number])
            )
        if name == "ended":
            return playlist(range(len(parts)), 1, has_ended=True)
        if name == "live":  # it fails in the middle of the speech, and later ends
            late = playlist(range(4, len(parts)), 1, has_ended=True)
            early = playlist(range(3), 1), playlist(range(7), 1), MISSING
            return (*early, playlist(range(4, 7), 1), late)[min(max(count - 2, 0), 4)]
        if name == "no_length":
            return OK + files["m4a"]
        if name == "ranges":
            data, start = files["wav"], int(re.search(r"bytes=(\d+)", request)[1])
            head = f"Content-Range: bytes {start}-{len(data) - 1}/{len(data)}"
            return f"HTTP/1.0 206 Partial\r\n{head}\r\n\r\n".encode() + data[start:][:100_001]
        return download(files[name], len(files[name]) * 4 * count // 11)

    names = [*files, "no_length", "ranges", "ended", "live"]
    with (
        web_server(respond) as (host, _),
        Running(
            *(f"{name}=http://{host}/{name}/a{'.m3u8' * (name in names[-2:])}" for name in names)
        ) as run,
    ):
        assert run.finish() == 0, run.log
    for name in names:
        assert_similar_events(events_of(run, name), mic_events)


def test_a_file_of_no_stated_size_is_heard_once(mic, mic_events):
    files = {"wav": EXAMPLE.read_bytes(), "mp3": encoded(mic, "mp3", "mp3")}
    files |= {"ogg": encoded(mic, "ogg", "libopus"), "broken": files["mp3"]}

    def respond(name, count, _):
        data = files[name]
        if name == "broken":
            return OK + data[: len(data) * (2 + count) // 4]
        chunks = b"".join(b"%x\r\n%b\r\n" % (len(part), part) for part in [*split(data, 9000), b""])
        chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks
        return chunked if name == "ogg" else OK + data

    with (
        web_server(respond) as (host, _),
        Running(*(f"{name}=http://{host}/{name}" for name in files)) as run,
    ):
        assert run.finish() == 0, run.log
    for name in files:
        assert_similar_events(events_of(run, name), mic_events)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (b"<html>Log in</html>", [], "cannot be decoded"),
        (2 * EXAMPLE.read_bytes(), [], "past the length in its header"),
        (None, ["--channel", 2], "no channel 2"),
        (None, ["--ca-file", EXAMPLE], "no certificate"),
    ],
    ids=["page", "joined", "channel", "ca-file"],
)
def test_what_can_never_be_heard_in_full_is_refused(content, options, cause):
    with web_server(lambda *_: download(content or EXAMPLE.read_bytes())) as (host, _):
        assert_refused(stream(f"http://{host}/a", *options, timeout=20), cause)


def test_a_certificate_is_pinned_and_no_proxy_is_used(tmp_path, siren):
    own = make_certificate(tmp_path / "own.pem", "/CN=192.168.1.64")
    forged = make_certificate(tmp_path / "forged.pem", "/CN=127.0.0.1")
    authority = make_certificate(tmp_path / "authority.pem", "/CN=Home")
    neighbour = make_certificate(tmp_path / "neighbour.pem", "/CN=Home door", signer=authority)
    (tmp_path / "trusted").write_text(f"# Façade\n{authority.read_text()}{own.read_text()}")
    cameras = {"a": Camera(linear_packets(np.r_[siren, hiss(9)]), due=lambda _: 0)}
    ts = encoded(siren, "mpegts")

    def respond(path, _, request):
        assert f"Host: {host}" in request
        return download(ts) if path.endswith(".ts") else playlist([0], 6, has_ended=True)

    with (
        rtsp_cameras(cameras, own) as (camera, _),
        web_server(respond, own) as (host, _),
        rtsp_cameras(cameras, forged) as (forger, forger_requests),
        web_server(respond, neighbour) as (other, other_requests),
        web_server(lambda *_: MISSING) as (proxy, proxy_requests),
        Running(
            f"camera=rtsps://{camera}/a",
            f"file=https://{host}/a.ts",
            f"hls=https://{host}/a.m3u8",
            f"forged=rtsps://{forger}/a",
            f"other=https://{other}/a.ts",
            f"--ca-file={tmp_path / 'trusted'}",
            env=os.environ
            | dict.fromkeys(("http_proxy", "https_proxy"), f"http://{proxy}")
            | {"no_proxy": ""},
        ) as run,
    ):
        wait_for(lambda: all(run.labels(name) for name in ("camera", "file", "hls")))
        assert "self-signed" in run.says("forged: its certificate is not trusted")[0]
        assert "mismatch" in run.says("other: its certificate is not trusted")[0]
    assert proxy_requests == forger_requests == other_requests == []
