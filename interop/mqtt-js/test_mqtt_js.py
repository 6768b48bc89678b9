"""Runs the tests of MQTT.js under Node, for each transport and version."""

from pathlib import Path

import pytest

from harness import node_tests


@pytest.mark.parametrize("version", ["3.1.1", "5"])
@pytest.mark.parametrize("listener", ["mqtt", "web-mqtt"])
def test_mqtt_js(broker, listener, version):
    node_tests(Path(__file__).with_name("mqtt.test.js"), broker, listener=listener, version=version)
