"""Starts and stops the broker and the other programs that the suites run."""

import json
import os
import re
import secrets
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

INTEROP = Path(__file__).resolve().parent
BIN = INTEROP.parent / "bin"
PROTOCOLS = ("amqp", "mqtt", "stomp", "http", "web-mqtt", "web-stomp", "metrics")

# Seconds to wait for something that should happen at once.
PATIENCE = 30

# This also matches a panic that the broker recovered from and logged.
FAULT = re.compile(r"^.*(?:panic|fatal error:).*$", re.IGNORECASE | re.MULTILINE)


@dataclass
class Broker:
    """Where a broker that lets guest in listens."""

    host: str
    ports: dict[str, int]

    @classmethod
    def parse(cls, text):
        """Reads the form of INTEROP_BROKER."""
        if not re.fullmatch(r"[^?]+\?[\w-]+=\d+(&[\w-]+=\d+)*", text):
            raise ValueError(f"{text!r} is not of the form 'host?amqp=5672&stomp=61613'")
        host, query = text.split("?")
        return cls(host, {protocol: int(port) for protocol, port in parse_qsl(query)})

    def address(self, protocol):
        if protocol not in self.ports:
            raise LookupError(f"INTEROP_BROKER gives no {protocol} port")
        return self.host, self.ports[protocol]

    @property
    def amqp_url(self):
        # Clients disagree on what a bare trailing slash means, but not on a missing one.
        host, port = self.address("amqp")
        return f"amqp://guest:guest@{host}:{port}"


def unique_word():
    """It is short enough for a client id of MQTT 3.1, and is one word of a topic or routing key."""
    return f"interop-{secrets.token_hex(4)}"


def wait_until(condition, what):
    """Returns the first true result of condition."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE} s for {what}")
        time.sleep(0.02)
    return result


@contextmanager
def running(*command, **options):
    """Runs a program that must exit with status 0 on SIGTERM when the block ends."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
        process.terminate()
        if status := process.wait(PATIENCE):
            raise RuntimeError(f"unclean stop: status {status} from {process.args}")
    finally:
        # The group is the program's own, and holds any children that it left.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def node_tests(script, broker, **settings):
    """Runs a file of node:test tests, which get these arguments from harness.js."""
    given = {**asdict(broker), "patience": PATIENCE * 1000, "settings": settings}
    env = os.environ | {"INTEROP": json.dumps(given)}
    with running("node", "--test-reporter=spec", script, env=env) as process:
        assert process.wait() == 0, "a test failed: see the captured output"


class _Files(SimpleHTTPRequestHandler):
    def log_request(self, *_):
        """Leaves only errors in the log."""


@contextmanager
def website():
    """Serves this folder on a free loopback port, and yields the origin of its pages."""
    handler = partial(_Files, directory=INTEROP)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def warren(data_dir, log, *flags, program=BIN / "warren"):
    """Runs Warren on free loopback ports, and fails unless it stops cleanly."""
    command = [program, "serve", "--data-dir", data_dir, "--log-format", "json", *flags]
    for protocol in PROTOCOLS:
        command += [f"--{protocol}-listen", "127.0.0.1:0"]
    env = {key: value for key, value in os.environ.items() if not key.startswith("WARREN_")}

    with log.open("a") as stderr, running(*command, env=env, stderr=stderr) as process:
        yield Broker("127.0.0.1", wait_until(lambda: _ports(process, log), "Warren to be ready"))
        if process.poll() is not None:
            raise RuntimeError(f"Warren ended by itself with status {process.returncode}")
    if fault := FAULT.search(log.read_text()):
        raise RuntimeError(f"Warren logged a fault: {fault.group()}")


def _ports(process, log):
    """Returns the port of each protocol, or None if Warren is not yet ready."""
    if process.poll() is not None:
        raise RuntimeError(f"Warren ended before it was ready:\n{log.read_text()}")
    ports = {}
    for event in map(json.loads, re.findall(r"^\{.*\n", log.read_text(), re.MULTILINE)):
        if event["msg"] == "listening":
            ports[event["protocol"]] = int(event["address"].rpartition(":")[2])
        elif event["msg"] == "ready":
            return ports
    return None
