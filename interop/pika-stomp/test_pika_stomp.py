"""pika and stomp.py, each to itself and to the other."""

from queue import SimpleQueue

import pika
import pytest
import stomp

from harness import PATIENCE

# It starts with NUL, which ends a STOMP frame that has no content-length.
BODY = bytes(range(256)) * 4
CONTENT_TYPE = "application/octet-stream"


class Pika:
    def __init__(self, channel):
        self.channel = channel

    def send(self, queue, body, content_type, colour):
        properties = pika.BasicProperties(content_type=content_type, headers={"colour": colour})
        self.channel.basic_publish("", queue, body, properties)

    def receive(self, queue):
        method, properties, body = next(self.channel.consume(queue, inactivity_timeout=PATIENCE))
        assert method, "no message came"
        self.channel.basic_ack(method.delivery_tag)
        return body, properties.content_type, properties.headers["colour"]


class Stomp(stomp.ConnectionListener):
    def __init__(self, connection):
        self.connection = connection
        self.frames = SimpleQueue()
        connection.set_listener("frames", self)

    def on_message(self, frame):
        self.frames.put(frame)

    on_error = on_message

    def send(self, queue, body, content_type, colour):
        self.connection.send(f"/queue/{queue}", body, content_type, {"colour": colour})

    def receive(self, queue):
        self.connection.subscribe(f"/queue/{queue}", id="0", ack="client-individual")
        frame = self.frames.get(timeout=PATIENCE)
        assert frame.cmd == "MESSAGE", frame
        self.connection.ack(frame.headers["ack"])
        return frame.body, frame.headers["content-type"], frame.headers["colour"]


@pytest.fixture
def clients(broker, channel):
    connection = stomp.Connection12([broker.address("stomp")], vhost="/", auto_decode=False)
    connection.connect("guest", "guest", wait=True)
    yield {"pika": Pika(channel), "stomp": Stomp(connection)}
    connection.disconnect()


@pytest.mark.parametrize("receiver", ["pika", "stomp"])
@pytest.mark.parametrize("sender", ["pika", "stomp"])
def test_binary_message_arrives_unchanged(name, channel, clients, sender, receiver):
    channel.queue_declare(name(), durable=True)
    clients[sender].send(name(), BODY, CONTENT_TYPE, "blue:green")
    assert clients[receiver].receive(name()) == (BODY, CONTENT_TYPE, "blue:green")
