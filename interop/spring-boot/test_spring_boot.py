"""Runs the JUnit tests of the Spring Boot applications in this folder."""

import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.timeout(600)  # The first run downloads Maven's plugins and dependencies.


def run_junit(test_class, properties):
    options = [f"-D{key}={value}" for key, value in {"test": test_class, **properties}.items()]
    command = ["mvn", "--batch-mode", "--no-transfer-progress", *options, "test"]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)


@pytest.mark.parametrize("test_class", ["MessagingTest", "TransactionTest"])
def test_application(broker, name, test_class):
    host, port = broker.address("amqp")
    properties = {
        "spring.main.web-application-type": "none",
        "spring.rabbitmq.host": host,
        "spring.rabbitmq.port": port,
        **{f"shop.{part}": name(f"{{}}.{part}") for part in ("orders", "quotes", "failed")},
    }
    run_junit(test_class, properties)


def test_stomp_relay(broker, name):
    host, port = broker.address("stomp")
    run_junit("RelayTest", {"chat.host": host, "chat.port": port, "chat.name": name()})
