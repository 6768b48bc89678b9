"""amqp091-go's own integration tests, built from the Go module cache and run one at a time."""

import json
import os
import re
import subprocess
from contextlib import nullcontext
from pathlib import Path

import pytest
from disguise import as_rabbitmq

from harness import BIN

MODULE = "github.com/rabbitmq/amqp091-go"

# The release that the lists below describe.
VERSION = "v1.17.0"

SKIPPED = {"TestConnection_Close_WhenMemoryAlarmIsActive": "raises a memory alarm with rabbitmqctl"}

# These check nothing, and leak their connection, unless the server calls itself RabbitMQ.
BY_NAME = {
    "TestIntegrationRecoverNotImplemented",
    "TestRabbitMQQueueNackMultipleRequeue",
    "TestRabbitMQQueueTTLGet",
}


def go(*args, cwd=BIN.parent):
    return subprocess.check_output([os.environ.get("GO", "go"), *args], cwd=cwd, text=True)


def module_dir():
    module = json.loads(go("mod", "download", "-json", MODULE))
    assert module["Version"] == VERSION, "go.mod has another release: revise the lists and VERSION"
    return Path(module["Dir"])


def integration_tests():
    """Yields the tests that the build tag adds. The others do not use AMQP_URL."""
    sources = [path.read_text() for path in sorted(module_dir().glob("*_test.go"))]
    tagged = "".join(source for source in sources if "//go:build integration" in source)
    tests = re.findall(r"^func (Test\w+)\(\w+ \*testing\.T\)", tagged, re.MULTILINE)
    assert set(SKIPPED) < set(tests)
    for test in tests:
        marks = pytest.mark.skip(reason=f"{test} {SKIPPED[test]}") if test in SKIPPED else ()
        yield pytest.param(test, marks=marks)


def close_race(path):
    """Channel.call looks up where its answer will come only after it has sent the request.

    If the broker refuses that and recovery reopens the channel in between, the call hangs. That
    befalls about 1 in 100 refusals on busy cores, with RabbitMQ too. So the look-up goes first.
    """
    look_up = r"\t\tch\.m\.Lock\(\)\n\t\terrors := ch\.errors\n.*\n\t\tch\.m\.Unlock\(\)\n"
    text, found = re.subn(look_up, "", path.read_text())
    assert found == 1
    start = "call(req message, res ...message) error {\n"
    first = (
        "var errors chan *Error; var rpc chan message\n"
        "if req.wait() { ch.m.Lock(); errors, rpc = ch.errors, ch.rpc; ch.m.Unlock() }\n"
    )
    path.write_text(text.replace(start, start + first))


@pytest.fixture(scope="module")
def binary(tmp_path_factory, broker):
    """The recovery tests have the management API's address in their source, so a copy is built."""
    original, copy = module_dir(), tmp_path_factory.mktemp("amqp091-go")
    host, port = broker.address("http")
    for path in [*original.rglob("*.go"), original / "go.mod", original / "go.sum"]:
        text = path.read_text().replace("15672", str(port))
        target = copy / path.relative_to(original)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text.replace("http://localhost:", f"http://{host}:"))
    close_race(copy / "channel.go")
    go("test", "-c", "-tags", "integration", "-o", "integration.test", cwd=copy)
    return copy / "integration.test"


@pytest.mark.parametrize("test", list(integration_tests()))
def test_upstream(broker, product, binary, test):
    with as_rabbitmq(broker, product) if test in BY_NAME else nullcontext(broker) as target:
        done = subprocess.run(
            [binary, "-test.v", "-test.timeout=90s", f"-test.run=^{test}$"],
            env=os.environ | {"AMQP_URL": target.amqp_url},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    print(done.stdout)
    assert done.returncode == 0
    assert f"--- PASS: {test} " in done.stdout, "the test skipped itself"
