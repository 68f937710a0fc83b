"""Events for an MQTT broker, which may be slow or away."""

import json
import secrets
import socket
import sys
import threading
from pathlib import Path
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from hypee.addresses import parse_url
from hypee.report import notify
from hypee.sinks.home_assistant import Topics
from hypee.sinks.names import topic_name
from hypee.sinks.outlet import Outlet
from hypee.sinks.reports import Columns, Report
from hypee.tls import trust_in

PORTS = {"mqtt": 1883, "mqtts": 8883}
QUEUED_REPORTS = 10_000
KEEP_ALIVE_SECONDS, LONGEST_WAIT_SECONDS = 20, 30
FIELDS = Columns(source=True, time=True, state=True, clip=True)


class MqttSink:
    """Reports wait in an outlet. Retained topics are instead kept equal to what they should say."""

    def __init__(self, url: str, ca_file: Path | None, sources: list[str]) -> None:
        parts = parse_url(url, tuple(PORTS))
        levels = unquote(parts.path).strip("/") or f"hypee/{socket.gethostname()}"
        self._topics = Topics("/".join(map(topic_name, levels.split("/"))), sources)
        self._address = parts.hostname or "", parts.port or PORTS[parts.scheme]
        self._name, self._trouble = f"{parts.scheme}://{parts.hostname}", ""
        self._announcements = {self._topics.status: "online"}
        self._announcements |= {self._topics.of(source, "status"): "offline" for source in sources}
        # The sensors' states now, and as of the last report that left the outlet.
        self._states, self._delivered_states = dict[str, str](), dict[str, str]()
        self._sent = dict[str, str]()
        self._last_written: Report | None = None
        self._with_backlog = set[str]()  # the sources whose reports are being delivered
        self._connected, self._acknowledged = threading.Event(), threading.Event()
        self._sending = threading.Lock()

        # With an id, a new connection ends the old one, whose will then speaks first.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"hypee{secrets.token_hex(8)}")
        if parts.scheme == "mqtts":
            client.tls_set_context(trust_in(ca_file))
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or "") or None)
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, LONGEST_WAIT_SECONDS)
        client.on_socket_open = lambda _c, _u, sock: sock.setsockopt(  # type: ignore[attr-defined]
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )
        client.on_connect = lambda _c, _u, _f, reason, _p: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._on_failure()
        client.on_disconnect = lambda *_: self._on_loss()
        client.on_publish = lambda *_: self._acknowledged.set()
        client.on_message = lambda _c, _u, message: self._on_message(message)
        self.outlet = Outlet[Report](self._name, self._deliver, QUEUED_REPORTS)
        self._has_news = threading.Event()

    def start(self, labels: list[str]) -> None:
        self.offer(labels)
        threading.Thread(target=self._keep_topics, daemon=True).start()
        self._client.connect_async(*self._address, KEEP_ALIVE_SECONDS)
        self._client.loop_start()

    def offer(self, labels: list[str]) -> None:
        """These get a sensor. An empty message removes one that is no longer wanted."""
        gone = {topic: "" for topic in list(self._announcements) if topic.endswith("/config")}
        self._announcements.update(gone | dict(self._topics.discovery(labels)))
        for source in self._topics.sources:
            for label in labels:
                for states in (self._delivered_states, self._states):
                    states.setdefault(self._topics.of(source, "sound", label), "OFF")
        self._has_news.set()

    def set_available(self, source: str, is_available: bool) -> None:
        status = "online" if is_available else "offline"
        self._announcements[self._topics.of(source, "status")] = status
        self._has_news.set()

    def write(self, reports: list[Report]) -> None:
        for report in reports:
            topic, state = self._state_after(report)
            self._last_written, self._states[topic] = report, state
            self.outlet.put(report)

    def close(self) -> None:
        self.outlet.close()
        self._announcements[self._topics.status], self._trouble = "offline", "closing"
        if self._connected.is_set():
            last_words = threading.Thread(target=self._catch_up, daemon=True)
            last_words.start()
            last_words.join(2)
            if not last_words.is_alive():  # otherwise the last will must speak
                self._client.disconnect()

    def _source_of(self, report: Report) -> str:
        sources = self._topics.sources
        return report.source if report.source in sources else sources[0]

    def _state_after(self, report: Report) -> tuple[str, str]:
        topic = self._topics.of(self._source_of(report), "sound", report.event.label)
        return topic, "ON" if report.is_start or report.goes_on else "OFF"

    def _publish(self, topic: str, payload: str, retain: bool) -> None:
        """One at a time keeps the order. The client sends it again after a lost connection."""
        self._connected.wait()
        self._acknowledged.clear()
        self._client.publish(topic, payload, qos=1, retain=retain)
        self._acknowledged.wait()
        self.outlet.note_progress()

    def _retain(self, wanted: dict[str, str]) -> None:
        self._connected.wait()
        for topic, payload in wanted.copy().items():
            if self._sent.get(topic) != payload:
                self._sent[topic] = payload
                self._publish(topic, payload, retain=True)

    def _announce(self) -> None:
        """States first, or an alarm that a crash left retained would count as a new one."""
        self._retain(self._delivered_states)
        # Home Assistant ignores the events of a source that is offline, even if it was not then.
        online = {self._topics.of(source, "status"): "online" for source in self._with_backlog}
        self._retain(self._announcements | online)

    def _deliver(self, report: Report) -> None:
        topic, state = self._state_after(report)
        with self._sending:
            self._with_backlog.add(self._source_of(report))
            self._announce()  # or Home Assistant would not be listening
            events = f"{topic.rsplit('/', 2)[0]}/event"
            self._publish(events, json.dumps(FIELDS.of(report)), retain=False)
            self._delivered_states[topic] = state
            self._retain({topic: state})
            states = self._states.copy()
            if report is self._last_written:  # any that were dropped have changed states too
                self._delivered_states.update(states)
                self._with_backlog.clear()
                self._announce()

    def _catch_up(self) -> None:
        with self._sending:
            self._announce()

    def _keep_topics(self) -> None:
        while self._has_news.wait():
            self._has_news.clear()
            self._catch_up()

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            return self._complain(f"the broker refuses the connection: {reason}")
        if self._trouble:
            notify(f"{self._name}: connected")
        self._trouble = ""
        self._sent.clear()  # the last will has spoken, and the broker may have forgotten the rest
        configs = [self._topics.config(source, "+") for source in self._topics.sources]
        self._client.subscribe([(topic, 0) for topic in (*configs, self._topics.status)])
        self._connected.set()
        self._has_news.set()

    def _on_message(self, message: MQTTMessage) -> None:
        """Puts right what an earlier run left: its labels' sensors, and a will that came late."""
        if message.retain and message.topic not in self._announcements:
            self._announcements[message.topic] = ""
        elif message.payload == b"offline" and self._announcements.get(message.topic) == "online":
            self._sent.pop(message.topic, None)
        self._has_news.set()

    def _on_failure(self) -> None:
        self._complain(f"cannot connect: {sys.exception()}")

    def _on_loss(self) -> None:
        self._connected.clear()
        if not self._trouble:
            self._complain("the connection was lost")

    def _complain(self, trouble: str) -> None:
        if trouble != self._trouble:
            notify(f"{self._name}: {trouble}; trying again")
        self._trouble = trouble
