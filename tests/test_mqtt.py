import json
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from cameras import make_certificate
from helpers import EXAMPLE, EXAMPLE_SOUNDS, RATE, run_command, with_label
from paho.mqtt.publish import single
from services import Running, free_port, mosquitto, pcm, program, subscribed, wait_for, wav_header

from hypee.sinks.outlet import Outlet

LABELS = list(EXAMPLE_SOUNDS)
# From Home Assistant's pages on the MQTT binary sensor and on discovery.
DISCOVERY_TOPIC = r"homeassistant/binary_sensor/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
SENSOR_KEYS = {
    *("name", "unique_id", "device", "device_class", "state_topic", "qos"),
    *("availability", "availability_mode"),
}
AS_PYTHON_3_13 = """
import ssl
def strict(*arguments, usual=ssl.create_default_context, **options):
    context = usual(*arguments, **options)
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context
ssl.create_default_context = strict
from hypee.commands.stream import main
main()
"""


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def audio(mic):
    return pcm(np.r_[mic, mic[-8000:].repeat(8)])


def ended(messages):
    events = [json.loads(text) for topic, text in messages if topic.endswith("/event")]
    return [event["label"] for event in events if event["state"] == "end"]


def sensors(messages):
    return {t: json.loads(text) for t, text in dict(messages).items() if "/config" in t and text}


def test_home_assistant_gets_a_sensor_for_each_chosen_label(tmp_path, port, audio):
    (tmp_path / "odd.hypee").write_bytes(with_label("siren", "sirène/#+"))
    options = "--model", tmp_path / "odd.hypee", "--labels", "dog,sirène/#+"
    with (
        mosquitto(tmp_path, port),
        subscribed(port) as messages,
        Running("back yard+=-", "--mqtt", f"mqtt://127.0.0.1:{port}/home", *options) as stream,
    ):
        stream.feed(wav_header() + audio)
        wait_for(lambda: ended(messages) and messages[-1][1] == "OFF")
        found = sensors(messages)
        assert [sensor["name"] for sensor in found.values()] == ["dog", "sirène/#+"]
        assert len({sensor["unique_id"] for sensor in found.values()}) == 2
        for topic, sensor in found.items():
            assert re.fullmatch(DISCOVERY_TOPIC, topic)
            assert set(sensor) == SENSOR_KEYS
            assert sensor["device"]["identifiers"]
            assert [dict(messages)[entry["topic"]] for entry in sensor["availability"]] == 2 * [
                "online"
            ]
        assert [text for t, text in messages if t == sensor["state_topic"]][-2:] == ["ON", "OFF"]

        stream.process.kill()
        wait_for(lambda: dict(messages)[sensor["availability"][0]["topic"]] == "offline")
        with subscribed(port) as retained:
            wait_for(lambda: sensors(retained) == found)
        with Running("back yard+=-", "--mqtt", f"mqtt://127.0.0.1:{port}/home", "--labels", "cat"):
            wait_for(lambda: [sensor["name"] for sensor in sensors(messages).values()] == ["cat"])


def test_a_restart_clears_an_old_alarm_first_and_outlives_an_old_will(tmp_path, port):
    state, status = "home/stdin/sound/siren", "home/status/stdin"
    options = "-", "--mqtt", f"mqtt://127.0.0.1:{port}/home", "--labels", "siren"
    with mosquitto(tmp_path, port), subscribed(port) as messages:
        single(state, "ON", retain=True, port=port, hostname="127.0.0.1")
        with Running(*options):
            wait_for(lambda: (status, "online") in messages)
            assert (state, "OFF") in messages[: messages.index((status, "online"))]
            single(status, "offline", retain=True, port=port, hostname="127.0.0.1")
            wait_for(lambda: (status, "offline") in messages and dict(messages)[status] == "online")


def test_events_from_an_outage_arrive_after_it(tmp_path, port, audio):
    with Running("-", "--mqtt", f"mqtt://127.0.0.1:{port}", "--labels", ",".join(LABELS)) as stream:
        with mosquitto(tmp_path, port), subscribed(port) as messages:
            wait_for(lambda: sensors(messages))
        stream.says("was lost")
        stream.feed(wav_header() + audio)
        wait_for(lambda: stream.labels() == LABELS)
        stream.process.send_signal(signal.SIGSTOP)  # until the subscriber is back too
        with mosquitto(tmp_path, port), subscribed(port) as messages:
            stream.process.send_signal(signal.SIGCONT)
            wait_for(lambda: ended(messages) == LABELS)
            assert len(sensors(messages)) == 3
            assert stream.finish() == 0
            wait_for(lambda: "online" not in dict(messages).values())
            assert "ON" not in dict(messages).values()


def test_a_frozen_broker_stalls_nothing(tmp_path, port, audio):
    with (
        mosquitto(tmp_path, port) as broker,
        subscribed(port) as messages,
        Running("-", "--mqtt", f"mqtt://127.0.0.1:{port}") as stream,
    ):
        wait_for(lambda: sensors(messages))
        broker.send_signal(signal.SIGSTOP)
        stream.feed(wav_header() + 20 * audio)
        assert (stream.finish(), stream.labels().count("siren")) == (1, 20)
        broker.send_signal(signal.SIGCONT)
    assert stream.says(f"{2 * len(stream.events)} dropped in all")


def test_a_full_queue_drops_the_oldest_and_says_so(capsys):
    delivered, busy, free = [], threading.Event(), threading.Event()
    outlet = Outlet("slow", lambda item: (busy.set(), free.wait(), delivered.append(item)), 3)
    for item in range(10):
        outlet.put(item)
        busy.wait()
    free.set()
    outlet.close()
    assert delivered == [0, 7, 8, 9]
    assert capsys.readouterr().err.endswith("slow: 6 dropped in all\n")


def test_tls_and_a_password(tmp_path, port):
    key, certificate, users = tmp_path / "key", tmp_path / "certificate", tmp_path / "users"
    subject = "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"
    request = "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate
    subprocess.run([program("openssl"), *request, *subject], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "me", "hunter/2"], check=True)
    settings = f"certfile {certificate}", f"keyfile {key}", f"password_file {users}"

    def publish(password, *options):
        url = f"mqtts://me:{password}@127.0.0.1:{port}"
        return run_command("hypee-stream", EXAMPLE, "--mqtt", url, *options)

    with (
        mosquitto(tmp_path, port, *settings),
        subscribed(port, ("me", "hunter/2"), certificate) as messages,
    ):
        untrusted, refused = publish("hunter%2F2"), publish("hunter3", "--ca-file", certificate)
        assert (untrusted.returncode, refused.returncode, messages) == (1, 1, [])
        assert "certificate verify failed" in untrusted.stderr
        assert "Not authorized" in refused.stderr
        assert publish("hunter%2F2", "--ca-file", certificate).returncode == 0
        wait_for(lambda: ended(messages) == LABELS)
    assert "hunter" not in json.dumps([messages, untrusted.stderr, refused.stderr])


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1", "pinned"])
def test_home_made_certificates_pass_where_python_is_strict(tmp_path, port, name):
    authority = make_certificate(tmp_path / "ca.crt", "/CN=Home", "-extensions", "v3_ca")
    host, signer = ("127.0.0.1", None) if name == "pinned" else (name, authority)
    server = make_certificate(tmp_path / "server.crt", f"/CN={name}", signer=signer)
    settings = f"certfile {server}", f"keyfile {server.with_suffix('.key')}", "allow_anonymous true"
    options = f"--mqtt=mqtts://{host}:{port}", f"--ca-file={signer or server}", "--labels=siren"
    with mosquitto(tmp_path, port, *settings):
        command = sys.executable, "-c", AS_PYTHON_3_13, EXAMPLE, *options
        result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_source_is_online_for_an_event_from_before_it_went_mute(tmp_path, port, audio):
    with Running("-", "--mqtt", f"mqtt://127.0.0.1:{port}/home", "--labels", "siren") as stream:
        stream.feed(wav_header() + audio + pcm(np.zeros(20 * RATE)))
        stream.says("constant samples")
        stream.process.send_signal(signal.SIGSTOP)  # until the subscriber is there too
        with mosquitto(tmp_path, port), subscribed(port) as messages:
            stream.process.send_signal(signal.SIGCONT)
            wait_for(lambda: ended(messages) and messages[-1] == ("home/stdin/status", "offline"))
    told = [text for topic, text in messages if topic.endswith(("stdin/status", "/sound/siren"))]
    assert told[-4:] == ["online", "ON", "OFF", "offline"]
