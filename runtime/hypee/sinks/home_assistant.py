"""The MQTT topics, and the messages from which Home Assistant discovers them."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from hypee.sinks.names import topic_name


class Topics(NamedTuple):
    prefix: str
    sources: list[str]

    @property
    def status(self) -> str:
        """The last will's. Processes that share a prefix must differ in their sources' names."""
        return f"{self.prefix}/status/{topic_name('-'.join(self.sources))}"

    def of(self, source: str, *levels: str) -> str:
        return "/".join([self.prefix, topic_name(source), *map(topic_name, levels)])

    def node(self, source: str) -> str:
        return topic_name(self.of(source))

    def config(self, source: str, level: str) -> str:
        return f"homeassistant/binary_sensor/{self.node(source)}/{level}/config"

    def discovery(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        """A device for each source, with a binary sensor for each label."""
        for source in self.sources:
            node = self.node(source)
            for label in labels:
                sensor = {
                    "name": label.replace("_", " "),
                    "unique_id": f"{node}_{topic_name(label)}",
                    "device_class": "sound",
                    "state_topic": self.of(source, "sound", label),
                    "availability": [{"topic": self.status}, {"topic": self.of(source, "status")}],
                    "availability_mode": "all",
                    "qos": 1,
                    "device": {"identifiers": [node], "name": f"hypee {source}", "model": "hypee"},
                }
                yield self.config(source, topic_name(label)), json.dumps(sensor)
