"""Discovery as Home Assistant does it, with paho-mqtt: retained messages found by wildcards."""

import json
from contextlib import contextmanager
from itertools import cycle
from queue import SimpleQueue

import paho.mqtt.client as mqtt
import pytest

from harness import PATIENCE, unique_word

ENTITIES = 5000
COMPONENTS = (  # noqa: SIM905
    "alarm_control_panel binary_sensor button camera climate cover date device device_automation "
    "device_tracker event fan humidifier image lawn_mower light lock notify number scene select "
    "sensor siren switch tag text update vacuum valve water_heater"
).split()


@contextmanager
def connected(broker, protocol=mqtt.MQTTv311):
    """Yields a client that puts its messages into its user data, a queue."""
    client = mqtt.Client(
        mqtt.CallbackAPIVersion.VERSION2,
        userdata=SimpleQueue(),
        protocol=protocol,
        reconnect_on_failure=False,
    )
    client.on_message = lambda _client, messages, message: messages.put(message)
    client.connect(*broker.address("mqtt"))
    client.loop_start()
    yield client
    client.disconnect()
    client.loop_stop()


def retain(client, payloads):
    sent = [client.publish(topic, body, qos=1, retain=True) for topic, body in payloads.items()]
    for message in sent:
        message.wait_for_publish(PATIENCE)
        assert message.is_published()


@pytest.fixture(scope="module")
def prefix():
    return unique_word()


@pytest.fixture(scope="module")
def configurations(broker, prefix):
    """Retains the configurations, and beside them topics that discovery must not find."""
    found, others = {}, {}
    for number, component in zip(range(ENTITIES), cycle(COMPONENTS)):
        # The level for a node is optional. A component has entities with and without it.
        node = f"node-{number // 100}/" if number // len(COMPONENTS) % 2 else ""
        entity = f"{prefix}/{component}/{node}0x{number:016x}"
        config = {"name": f"Entity {number}", "unique_id": number, "state_topic": f"{entity}/state"}
        found[f"{entity}/config"] = json.dumps(config).encode()
        if number % 49 == 0:
            others[f"{entity}/state"] = b"on"
            others[f"{entity}/too/deep/config"] = b"{}"
            others[f"{prefix}/unknown/{number}/config"] = b"{}"

    with connected(broker) as devices:
        retain(devices, found | others)
        yield found
        retain(devices, dict.fromkeys(found | others, b""))


@pytest.mark.parametrize("qos", [0, 1])
@pytest.mark.parametrize("protocol", [mqtt.MQTTv311, mqtt.MQTTv5], ids=["311", "5"])
def test_each_configuration_is_found_once(broker, prefix, configurations, protocol, qos):
    filters = [f"{prefix}/{kind}/{ids}/config" for kind in COMPONENTS for ids in ("+", "+/+")]
    assert (len(filters), len(configurations)) == (60, ENTITIES)

    with connected(broker, protocol) as home:
        granted = SimpleQueue()
        home.on_subscribe = lambda _client, _messages, _mid, codes, _properties: granted.put(codes)
        home.subscribe([(topic, qos) for topic in filters])
        assert [code.value for code in granted.get(timeout=PATIENCE)] == [qos] * len(filters)

        # A message that is published now comes after all the retained ones.
        last = f"{prefix}/light/last/config"
        home.publish(last, "{}", qos)
        found = []
        while (message := home.user_data_get().get(timeout=PATIENCE)).topic != last:
            found.append(message)

    assert len(found) == ENTITIES
    assert {message.topic: message.payload for message in found} == configurations
    assert {(message.retain, message.qos) for message in found} == {(True, qos)}
