"""Runs the JUnit tests of the Spring Boot application in this folder."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.timeout(600)  # The first run downloads Maven's plugins and the dependencies.
@pytest.mark.parametrize("test_class", ["MessagingTest", "TransactionTest"])
def test_application(broker, name, test_class):
    host, port = broker.address("amqp")
    properties = {
        "test": test_class,
        "spring.rabbitmq.host": host,
        "spring.rabbitmq.port": port,
        **{f"shop.{part}": name(f"{{}}.{part}") for part in ("orders", "quotes", "failed")},
    }
    options = [f"-D{key}={value}" for key, value in properties.items()]
    command = ["mvn", "--batch-mode", "--no-transfer-progress", *options, "test"]
    subprocess.run(command, cwd=Path(__file__).parent, check=True)
