"""A relay that gives a broker RabbitMQ's name, and changes nothing else."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

from harness import Broker


def product_field(name):
    return b"\x07productS" + struct.pack(">I", len(name)) + name.encode()


def renamed(start, product):
    """Rewrites the payload of connection.start, whose table follows six bytes of ids."""
    old, new = product_field(product), product_field("RabbitMQ")
    (size,) = struct.unpack_from(">I", start, 6)
    return start[:6] + struct.pack(">I", size + len(new) - len(old)) + start[10:].replace(old, new)


def copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def as_rabbitmq(broker, product):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(broker.address("amqp")) as upstream:
                threading.Thread(target=copy, args=(self.request, upstream), daemon=True).start()
                kind, channel, size = struct.unpack(">BHI", upstream.recv(7, socket.MSG_WAITALL))
                start = renamed(upstream.recv(size, socket.MSG_WAITALL), product)
                self.request.sendall(struct.pack(">BHI", kind, channel, len(start)) + start)
                copy(upstream, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield Broker("127.0.0.1", {"amqp": server.server_address[1]})
        finally:
            server.shutdown()
