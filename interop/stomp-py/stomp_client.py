"""One blocking interface to stomp.py's three connection classes."""

from itertools import count
from queue import SimpleQueue

import stomp

from harness import PATIENCE

CONNECTIONS = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}


class Client(stomp.ConnectionListener):
    """Each method that sends a frame waits for its receipt."""

    def __init__(self, address, version, **options):
        self.version = version
        self.messages, self.answers, self.beats = SimpleQueue(), SimpleQueue(), SimpleQueue()
        self.receipts = map(str, count())
        if version != "1.0":
            options = {"vhost": "/"} | options
        self.connection = CONNECTIONS[version]([address], auto_decode=False, **options)
        self.connection.set_listener("client", self)
        self.connection.connect("guest", "guest")
        self.connected = self.answer()
        assert self.connected.cmd == "CONNECTED", self.connected

    def on_message(self, frame):
        self.messages.put(frame)

    def on_heartbeat(self):
        self.beats.put(None)

    def on_connected(self, frame):
        self.answers.put(frame)

    on_receipt = on_error = on_connected

    def answer(self):
        """Returns the next frame that is no MESSAGE."""
        return self.answers.get(timeout=PATIENCE)

    def take(self, number=1):
        return [self.messages.get(timeout=PATIENCE) for _ in range(number)]

    def call(self, method, *args, **headers):
        receipt = next(self.receipts)
        getattr(self.connection, method)(*args, receipt=receipt, **headers)
        answer = self.answer()
        assert (answer.cmd, answer.headers.get("receipt-id")) == ("RECEIPT", receipt), answer

    def send(self, destination, *bodies, **headers):
        for body in bodies:
            self.call("send", destination, body, **headers)

    def subscribe(self, destination, id="sub", **headers):
        self.call("subscribe", destination, id=id, **headers)

    def settle(self, method, message, **headers):
        """Sends ACK or NACK, which name their message differently in each version."""
        names = {"1.0": ["message-id"], "1.1": ["message-id", "subscription"], "1.2": ["ack"]}
        self.call(method, *(message.headers[name] for name in names[self.version]), **headers)

    def close(self):
        if self.connection.is_connected():
            self.call("disconnect")
