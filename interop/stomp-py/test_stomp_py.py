"""stomp.py in STOMP 1.0, 1.1 and 1.2."""

import time
from contextlib import ExitStack, closing

import pytest
from stomp_client import CONNECTIONS, Client

from harness import PATIENCE, wait_until

# STOMP 1.0 has no NACK, heart-beats or escapes.
since_1_1 = pytest.mark.parametrize("connect", ["1.1", "1.2"], indirect=True)


@pytest.fixture(params=CONNECTIONS)
def connect(request, broker, name):
    """It depends on name so that the connections close before their queues are deleted."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            closing(Client(broker.address("stomp"), request.param, **options))
        )


@pytest.fixture
def client(connect):
    return connect()


@pytest.fixture
def queue(name):
    return f"/queue/{name()}"


@pytest.fixture
def drain(connect, queue):
    """Returns the bodies that are left in the queue."""

    def run():
        reader = connect()
        reader.subscribe(queue)
        reader.send(queue, b"end")
        return list(iter(lambda: reader.take()[0].body, b"end"))

    return run


def bodies(messages):
    return [message.body for message in messages]


def test_version_is_agreed(client):
    assert client.connected.headers.get("version", "1.0") == client.version


@pytest.mark.parametrize("connect", ["1.2"], indirect=True)
def test_brokers_address_as_host_means_the_default_vhost(connect, queue, drain):
    # Without a vhost, stomp.py sends the address that it connected to. RabbitMQ refuses that.
    connect(vhost=None).send(queue, b"hello")
    assert drain() == [b"hello"]


def test_queue_keeps_a_message_and_its_headers(client, queue):
    headers = {"content-type": "text/plain", "persistent": "true", "dish": "crème brûlée"}
    client.send(queue, b"hello", headers=headers)
    client.subscribe(queue)
    (message,) = client.take()
    expected = headers | {"destination": queue, "subscription": "sub"}
    assert message.body == b"hello"
    assert {key: message.headers.get(key) for key in expected} == expected


@since_1_1
def test_escaped_header_arrives_unchanged(client, queue):
    value = "C:\\new\nline"
    client.subscribe(queue)
    client.send(queue, b"hello", path=value)
    assert client.take()[0].headers["path"] == value


def test_binary_bodies_arrive_unchanged(client, queue):
    sent = [b"\0", b"", b"\n\0\n\nMESSAGE\n", bytes(range(256)) * 256]
    client.subscribe(queue)
    client.send(queue, *sent)
    assert bodies(client.take(len(sent))) == sent


def test_topic_reaches_each_matching_subscription(connect, client, word):
    everything, lamps = connect(), connect()
    everything.subscribe(f"/topic/{word}.#")
    lamps.subscribe(f"/topic/{word}.*.lamp")
    client.send(f"/topic/{word}.hall.door", b"open")
    client.send(f"/topic/{word}.hall.lamp", b"on")

    assert bodies(everything.take(2)) == [b"open", b"on"]
    assert lamps.take()[0].headers["destination"] == f"/topic/{word}.hall.lamp"


def test_unsubscribe_leaves_later_messages_in_the_queue(client, queue, drain):
    client.subscribe(queue)
    client.call("unsubscribe", id="sub")
    client.send(queue, b"later")
    assert drain() == [b"later"]


@pytest.mark.parametrize(
    ("mode", "left"), [("auto", []), ("client", [b"3"]), ("client-individual", [b"1", b"3"])]
)
def test_ack_mode_decides_what_is_left(client, queue, drain, mode, left):
    client.subscribe(queue, ack=mode)
    client.send(queue, b"1", b"2", b"3")
    _, second, _ = client.take(3)
    if mode != "auto":
        client.settle("ack", second)
    client.close()
    assert drain() == left


def test_prefetch_count_holds_messages_back(client, queue, drain):
    client.subscribe(queue, ack="client", headers={"prefetch-count": "1"})
    client.send(queue, b"1", b"2", b"3")
    client.settle("ack", *client.take())
    assert bodies(client.take()) == [b"2"]
    assert drain() == [b"3"]


@since_1_1
def test_nack_requeues_unless_told_not_to(client, queue, drain):
    client.subscribe(queue, ack="client-individual")
    client.send(queue, b"poison")
    (first,) = client.take()
    client.settle("nack", first)
    (second,) = client.take()
    assert [message.headers["redelivered"] for message in (first, second)] == ["false", "true"]

    client.settle("nack", second, requeue="false")
    client.close()
    assert drain() == []


def test_only_committed_sends_arrive(client, queue, drain):
    for transaction in ("kept", "aborted", "left open"):
        client.connection.begin(transaction)
        for body in (f"{transaction} 1", f"{transaction} 2"):
            client.connection.send(queue, body, transaction=transaction)
    client.send(queue, b"outside")
    client.call("abort", "aborted")
    client.call("commit", "kept")
    client.close()
    assert drain() == [b"outside", b"kept 1", b"kept 2"]


@pytest.mark.parametrize(("end", "left"), [("commit", []), ("abort", [b"job"])])
def test_ack_counts_only_if_its_transaction_commits(client, queue, drain, end, left):
    client.subscribe(queue, ack="client")
    client.send(queue, b"job")
    client.call("begin", "work")
    client.settle("ack", *client.take(), transaction="work")
    client.call(end, "work")
    client.close()
    assert drain() == left


def test_durable_subscription_lasts_until_it_is_unsubscribed(connect, word):
    topic, durable = f"/topic/{word}", {"durable": "true", "auto-delete": "false"}
    sender, first, second = connect(), connect(), connect()
    first.subscribe(topic, id=word, headers=durable)
    first.close()

    sender.send(topic, b"while away", persistent="true")
    second.subscribe(topic, id=word, headers=durable)
    assert bodies(second.take()) == [b"while away"]
    second.call("unsubscribe", id=word, headers=durable)

    sender.send(topic, b"lost", persistent="true")
    second.subscribe(topic, id=word, headers=durable)
    sender.send(topic, b"afresh")
    assert bodies(second.take()) == [b"afresh"]
    second.call("unsubscribe", id=word, headers=durable)


def test_replies_come_to_each_requesters_own_temp_queue(connect, queue):
    worker, requesters = connect(), {"tea": connect(), "cake": connect()}
    worker.subscribe(queue)
    for item, requester in requesters.items():
        headers = {"reply-to": "/temp-queue/answers", "correlation-id": item}
        requester.send(queue, item, headers=headers)
    for request in worker.take(2):
        headers = {"correlation-id": request.headers["correlation-id"]}
        worker.send(request.headers["reply-to"], request.body.upper(), headers=headers)

    for item, requester in requesters.items():
        (reply,) = requester.take()
        assert reply.body == item.upper().encode()
        assert reply.headers["correlation-id"] == item
        assert reply.headers["subscription"] == "/temp-queue/answers"


def test_error_names_the_missing_queue_and_ends_the_connection(client, word):
    client.connection.subscribe(f"/amq/queue/{word}", id="sub")
    error = client.answer()
    assert error.cmd == "ERROR"
    assert word in error.headers["message"] + error.body.decode()
    wait_until(lambda: not client.connection.is_connected(), "the broker to hang up")


@since_1_1
def test_heart_beats_keep_an_idle_connection_open(connect, queue):
    client = connect(heartbeats=(1000, 1000), heart_beat_receive_scale=2)
    assert client.connected.headers["heart-beat"] == "1000,1000"

    # By then either side would have given up on a silent peer.
    end = time.monotonic() + 3
    while time.monotonic() < end:
        client.beats.get(timeout=PATIENCE)
    client.send(queue, b"still here")
