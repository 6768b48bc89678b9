"""mosquitto_pub, mosquitto_sub and mosquitto_rr, in each version of MQTT."""

import subprocess
from contextlib import ExitStack

import pika
import pytest

from harness import PATIENCE

only_mqtt5 = pytest.mark.parametrize("tools", ["5"], indirect=True)


class Subscriber:
    """A running mosquitto_sub or mosquitto_rr, whose messages are lines among its debug output."""

    MARK = "message: "

    def __init__(self, process):
        self.process = process

    def line(self, prefix):
        """Returns the rest of the next line with that prefix. The program's -W bounds the wait."""
        for line in self.process.stdout:
            print(line, end="")
            if line.startswith(prefix):
                return line.removeprefix(prefix).rstrip("\n")
        raise EOFError(f"{self.process.args} ended before it printed {prefix!r}")

    def take(self, count=1):
        return [self.line(self.MARK) for _ in range(count)]


class Tools:
    def __init__(self, broker, version, cleanup):
        host, port = broker.address("mqtt")
        self.common = ["-h", host, "-p", str(port), "-V", version]
        self.cleanup = cleanup

    def run(self, tool, *args, stdin=b""):
        command = [f"mosquitto_{tool}", *self.common, *args]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=PATIENCE)
        # mosquitto_pub tells of a refusal in a PUBACK only by a warning.
        assert (done.returncode, done.stderr) == (0, b"")

    def pub(self, topic, payload, *args, qos=1):
        self.run("pub", "-t", topic, "-m", payload, "-q", str(qos), *args)

    def retain(self, topic, payload):
        self.cleanup.callback(self.pub, topic, "", "-r")
        self.pub(topic, payload, "-r")

    def start(self, tool, topic, *args, qos=1, show="%p"):
        """Starts a program that prints messages. show is a format for its -F."""
        command = ["stdbuf", "-oL", f"mosquitto_{tool}", *self.common, "-d", "-W", str(PATIENCE)]
        command += ["-t", topic, "-q", str(qos), "-F", Subscriber.MARK + show, *args]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return Subscriber(process)

    def sub(self, topic, *args, qos=1, **options):
        """Returns once the broker has granted the subscription."""
        subscriber = self.start("sub", topic, *args, qos=qos, **options)
        assert subscriber.line("Subscribed (mid: 1): ") == str(qos)
        return subscriber

    def rr(self, topic, response_topic, payload, *args, **options):
        return self.start("rr", topic, "-e", response_topic, "-m", payload, *args, **options)


def properties(packet, *settings):
    return [word for setting in settings for word in ("-D", packet, *setting.split())]


@pytest.fixture(params=["31", "311", "5"])
def tools(request, broker):
    with ExitStack() as cleanup:
        yield Tools(broker, request.param, cleanup)


@pytest.mark.parametrize("granted", [0, 1, 2])
def test_message_arrives_at_the_lower_qos(tools, word, granted):
    subscriber = tools.sub(f"{word}/+/state", qos=granted, show="%t %q %r %p")
    topic = f"{word}/café v1.0/state"
    for qos in (0, 1, 2):
        tools.pub(topic, f"sent at {qos}", qos=qos)
        assert subscriber.take() == [f"{topic} {min(qos, granted)} 0 sent at {qos}"]


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_lines_arrive_in_order(tools, word, qos):
    lines = [str(number) for number in range(200)]
    subscriber = tools.sub(word, qos=qos)
    tools.run("pub", "-t", word, "-q", str(qos), "-l", stdin="\n".join([*lines, ""]).encode())
    assert subscriber.take(len(lines)) == lines


def test_binary_payload_arrives_unchanged(tools, word):
    payload = bytes(range(256)) * 100
    subscriber = tools.sub(word, show="%x")
    tools.run("pub", "-t", word, "-s", stdin=payload)
    assert subscriber.take() == [payload.hex()]


def test_wildcard_finds_the_latest_retained_messages(tools, word):
    for room, payload in [("hall", "old"), ("hall", "on"), ("den", "off"), ("shed", "on")]:
        tools.retain(f"{word}/{room}/lamp", payload)
    tools.pub(f"{word}/shed/lamp", "", "-r")

    subscriber = tools.sub(f"{word}/+/lamp", show="%r %t %p")
    assert sorted(subscriber.take(2)) == [f"1 {word}/den/lamp off", f"1 {word}/hall/lamp on"]
    tools.retain(f"{word}/den/lamp", "live")
    assert subscriber.take() == [f"0 {word}/den/lamp live"]


def test_will_is_published_only_for_a_client_that_dies(tools, word):
    will = ["--will-topic", word, "--will-qos", "1", "--will-retain", "--will-payload"]
    tools.cleanup.callback(tools.pub, word, "", "-r")
    watcher = tools.sub(word, show="%q %r %p")

    tools.pub(f"{word}/other", "goodbye", *will, "left")
    tools.sub(f"{word}/other", *will, "died").process.kill()
    assert watcher.take() == ["1 0 died"]
    assert tools.sub(word, show="%q %r %p").take() == ["1 1 died"]


@pytest.mark.parametrize("qos", [1, 2])
def test_stored_session_keeps_messages_until_a_clean_start(tools, word, qos):
    stored = ["-i", word, "-c"]
    tools.run("sub", "-t", f"{word}/old", "-q", str(qos), "-E", *stored)
    for payload in ("one", "two", "three"):
        tools.pub(f"{word}/old", payload, qos=qos)

    # Another filter, so that only the stored subscription can account for these.
    woken = tools.start("sub", f"{word}/new", *stored, qos=qos, show="%q %p")
    assert woken.take(3) == [f"{qos} one", f"{qos} two", f"{qos} three"]
    woken.process.kill()

    tools.pub(f"{word}/old", "discarded", qos=qos)
    fresh = tools.sub(f"{word}/new", "-i", word, qos=qos)
    tools.pub(f"{word}/old", "unsubscribed", qos=qos)
    tools.pub(f"{word}/new", "first", qos=qos)
    assert fresh.take() == ["first"]


@pytest.mark.parametrize("qos", [0, 1, 2])
def test_members_of_a_shared_subscription_take_turns(tools, word, qos):
    members = [tools.sub(f"$share/workers/{word}/+", qos=qos) for _ in range(2)]
    other_group = tools.sub(f"$share/audit/{word}/+", qos=qos)
    jobs = list("abcdef")
    for job in jobs:
        tools.pub(f"{word}/{job}", job, qos=qos)
        assert other_group.take() == [job]
    assert sorted(members[0].take(3) + members[1].take(3)) == jobs


@only_mqtt5
def test_properties_arrive(tools, word):
    identifier = properties("subscribe", "subscription-identifier 7")
    subscriber = tools.sub(word, *identifier, show="%E|%S|%C|%F|%R|%D|%P")
    sent = properties(
        "publish",
        "message-expiry-interval 600",
        "content-type text/plain",
        "payload-format-indicator 1",
        "response-topic answers/v1.0",
        "correlation-data 42",
        "user-property tag b",
        "user-property colour blue",
        "user-property tag a",
    )
    tools.pub(word, "hello", *sent)
    expiry, rest = subscriber.take()[0].split("|", 1)
    assert 600 - PATIENCE <= int(expiry) <= 600
    assert rest == "7|text/plain|1|answers/v1.0|42|tag:b colour:blue tag:a"


@only_mqtt5
def test_will_keeps_its_properties(tools, word):
    watcher = tools.sub(word, show="%C|%P|%p")
    will = properties("will", "content-type text/plain", "user-property cause power")
    tools.sub(f"{word}/other", "--will-topic", word, "--will-payload", "died", *will).process.kill()
    assert watcher.take() == ["text/plain|cause:power|died"]


@only_mqtt5
def test_retain_as_published(tools, word):
    subscriber = tools.sub(word, "--retain-as-published", show="%r %p")
    tools.retain(word, "kept")
    tools.pub(word, "passing")
    assert subscriber.take(2) == ["1 kept", "0 passing"]


def test_rr_is_answered_by_mosquitto_pub(tools, word):
    responder = tools.sub(f"{word}/ask")
    requester = tools.rr(f"{word}/ask", f"{word}/answer", "ping")
    assert responder.take() == ["ping"]
    tools.pub(f"{word}/answer", "pong")
    assert requester.take() == ["pong"]


@pytest.fixture
def requests(channel, word):
    """The properties and body of each message that an AMQP worker gets from the topic word/ask."""
    queue = channel.queue_declare("", exclusive=True).method.queue
    channel.queue_bind(queue, "amq.topic", f"{word}.ask")
    deliveries = channel.consume(queue, auto_ack=True, inactivity_timeout=PATIENCE)
    return (delivery[1:] for delivery in deliveries)


def test_rr_calls_an_amqp_worker_that_knows_the_response_topic(tools, word, channel, requests):
    requester = tools.rr(f"{word}/ask", f"{word}/answer", "ping")
    _, body = next(requests)
    channel.basic_publish("amq.topic", f"{word}.answer", body.upper())
    assert requester.take() == ["PING"]


@only_mqtt5
def test_rr_calls_an_ordinary_amqp_worker(tools, word, channel, requests):
    correlation = properties("publish", "correlation-data 42")
    answers = f"{word}/v1.0/answer"
    requester = tools.rr(f"{word}/ask", answers, "ping", *correlation, show="%t %D %p")

    request, body = next(requests)
    reply = pika.BasicProperties(correlation_id=request.correlation_id)
    channel.basic_publish("", request.reply_to, body.upper(), reply)
    assert requester.take() == [f"{answers} 42 PING"]
    assert requester.process.wait(PATIENCE) == 0
