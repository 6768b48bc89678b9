"""The command-line tools of rabbitmq-c."""

import subprocess

import pytest

from harness import PATIENCE

EMPTY_QUEUE = 2  # amqp-get's exit status


@pytest.fixture
def tool(broker):
    def run(verb, *args, stdin=b"", status=0):
        command = [f"amqp-{verb}", "--url", broker.amqp_url, *args]
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=PATIENCE)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def queue(tool, name):
    assert tool("declare-queue", "--durable", "--queue", name()).stdout.decode() == f"{name()}\n"
    return name()


def test_get_returns_a_binary_body_of_several_frames(tool, queue):
    body = bytes(range(256)) * 1024
    tool("publish", "--persistent", "--routing-key", queue, stdin=body)
    assert tool("get", "--queue", queue).stdout == body
    tool("get", "--queue", queue, status=EMPTY_QUEUE)


def test_consume_takes_messages_in_order_and_leaves_the_rest(tool, queue):
    tool("publish", "--line-buffered", "--routing-key", queue, stdin=b"one\ntwo\nthree\n")
    assert tool("consume", "--queue", queue, "--count", "2", "cat").stdout == b"one\ntwo\n"
    assert tool("consume", "--queue", queue, "--count", "1", "cat").stdout == b"three\n"
    tool("get", "--queue", queue, status=EMPTY_QUEUE)


def test_delete_counts_the_messages_and_removes_the_queue(tool, queue):
    tool("publish", "--routing-key", queue, "--body", "left")
    assert b"406" in tool("delete-queue", "--if-empty", "--queue", queue, status=1).stderr
    assert tool("delete-queue", "--queue", queue).stdout == b"1\n"
    assert b"404" in tool("get", "--queue", queue, status=1).stderr
