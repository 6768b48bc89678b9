"""Fixtures for every suite. A suite is a folder with a test_*.py file; `make interop` runs all.

INTEROP_BROKER='host?amqp=5672&mqtt=1883&stomp=61613' points them at a broker that is already
running. The other ports are http, web-mqtt and web-stomp, and the browser suite needs CORS open to
any origin. INTEROP_FLAGS goes to pytest, as in `make interop INTEROP_FLAGS='-k celery'`.
"""

import os

import kombu
import pika
import pytest

from harness import Broker, unique_word, warren, website


@pytest.fixture(scope="session")
def broker_log(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "warren.log"
    path.touch()
    return path


@pytest.fixture(scope="session")
def origin():
    """Where the browser's page is served. Warren must know it before it starts."""
    with website() as served:
        yield served


@pytest.fixture(scope="session")
def broker(tmp_path_factory, broker_log, origin):
    if external := os.environ.get("INTEROP_BROKER"):
        yield Broker.parse(external)
        return
    data_dir = tmp_path_factory.mktemp("data")
    with warren(data_dir, broker_log, "--http-cors-origins", origin) as started:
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
def word():
    """A word unique to the test."""
    return unique_word()


@pytest.fixture
def name(channel, word):
    """Fills a pattern with the test's word, and later deletes what has that name."""
    names = set()

    def fill(pattern="{}"):
        names.add(filled := pattern.format(word))
        return filled

    yield fill
    cleaner = channel.connection.channel()
    for filled in names:
        cleaner.queue_delete(filled)
        cleaner.exchange_delete(filled)
