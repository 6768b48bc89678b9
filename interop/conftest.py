"""Fixtures for every suite. A suite is a folder with a test_*.py file; `make interop` runs all.

INTEROP_BROKER='host?amqp=5672&mqtt=1883&stomp=61613' points them at a broker that is already
running. INTEROP_FLAGS goes to pytest, as in `make interop INTEROP_FLAGS='-k celery'`.
"""

import os
import secrets

import kombu
import pika
import pytest

from harness import Broker, warren


@pytest.fixture(scope="session")
def broker_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "warren.log"
    path.touch()
    return path


@pytest.fixture(scope="session")
def broker(tmp_path_factory, broker_log):
    if external := os.environ.get("INTEROP_BROKER"):
        yield Broker.parse(external)
        return
    with warren(tmp_path_factory.mktemp("data"), broker_log) as started:
        yield started


@pytest.fixture(scope="session")
def product(broker):
    """The name that the broker gives itself in connection.start."""
    with kombu.Connection(broker.amqp_url) as connection:
        return connection.connection.server_properties["product"]


@pytest.fixture(autouse=True)
def _show_broker_log(broker_log):
    """Puts what Warren logged during a test into the report of its failure."""
    with broker_log.open() as log:
        log.seek(0, os.SEEK_END)
        yield
        print(log.read(), end="")


@pytest.fixture
def channel(broker):
    """A pika channel. It has no heartbeats, which pika sends only while it is being called."""
    with pika.BlockingConnection(pika.URLParameters(f"{broker.amqp_url}?heartbeat=0")) as conn:
        yield conn.channel()


@pytest.fixture
def name(channel):
    """Fills a pattern with a word unique to the test, and later deletes what has that name."""
    word = f"interop-{secrets.token_hex(4)}"
    names = set()

    def fill(pattern="{}"):
        names.add(filled := pattern.format(word))
        return filled

    yield fill
    cleaner = channel.connection.channel()
    for filled in names:
        cleaner.queue_delete(filled)
        cleaner.exchange_delete(filled)
