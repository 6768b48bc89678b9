"""rabbitmqadmin v2, which refuses an answer that lacks a field or has one of another type."""

import json
import os
import subprocess

import pytest


@pytest.fixture
def admin(broker, word, tmp_path):
    """Runs a command in a vhost of the test's own, and returns what it prints."""
    host, port = broker.address("http")
    program = [os.environ["RABBITMQADMIN"], "--host", host, "--port", str(port)]

    def run(line, *more, succeeds=True):
        command = [*program, "--vhost", word, "--non-interactive", *line.split(), *more]
        done = subprocess.run(command, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return done.stdout + done.stderr

    run(f"declare vhost --name {word}")
    yield run
    run(f"delete vhost --name {word}")


def declare_route(admin):
    admin("declare exchange --name shop --type topic --durable true")
    admin("declare queue --name orders --type quorum --arguments", '{"x-max-length": 7}')
    admin(
        "declare binding --source shop --destination-type queue --destination orders",
        "--routing-key=order.*",
    )


def test_declares_lists_and_deletes_a_route(admin):
    declare_route(admin)
    assert "shop" in admin("list exchanges")
    assert "quorum" in admin("list queues")
    assert "order.*" in admin("list bindings")

    admin("publish message --exchange shop --routing-key order.new --payload seventeen")
    assert "seventeen" in admin("get messages --queue orders")

    admin("purge queue --name orders")
    admin("delete queue --name orders")
    assert "orders" not in admin("list queues")
    assert "not found" in admin("delete queue --name orders", succeeds=False).lower()


def test_declares_and_lists_access(admin, word):
    user = f"{word}-ada"
    admin(f"declare user --name {user} --password secret --tags management")
    admin(f"declare permissions --username {user} --configure ^c$ --write ^w$ --read ^r$")
    admin(f"declare user_limit --username {user} --name max-connections --value 4321")
    admin("declare vhost_limit --name max-queues --value 1234")
    assert user in admin("list users")
    assert "^w$" in admin("list permissions")
    assert "4321" in admin("list user_limits")
    assert "1234" in admin("list vhost_limits")
    assert word in admin(f"--username {user} --password secret list vhosts")
    admin(f"delete user --name {user}")


@pytest.mark.parametrize("kind", ["policy", "operator_policy"])
def test_declares_and_lists_policies(admin, kind):
    admin(
        f"declare {kind} --name short --pattern ^orders --apply-to queues --definition",
        '{"message-ttl": 60000}',
    )
    assert "message-ttl" in admin(f"list {kind.removesuffix('y')}ies")


def test_lists_clients(admin, channel, name):
    tag = channel.basic_consume(channel.queue_declare(name(), durable=True).method.queue, print)
    assert "guest" in admin("list connections")
    assert f"({channel.channel_number})" in admin("list channels")
    assert tag in admin("list consumers")


@pytest.mark.parametrize(
    ("command", "shows"),
    [
        ("show overview", "4.2."),
        ("list nodes", "@"),
        ("list feature_flags", "quorum_queue"),
        ("health_check local_alarms", "passed"),
        ("health_check protocol_listener --protocol amqp", "passed"),
    ],
)
def test_shows_the_node(admin, command, shows):
    assert shows in admin(command)


def test_exports_and_imports_a_vhost(admin, tmp_path):
    declare_route(admin)
    file = tmp_path / "definitions.json"
    admin("definitions export_from_vhost --file", file)
    assert [queue["name"] for queue in json.loads(file.read_text())["queues"]] == ["orders"]
    admin("delete queue --name orders")
    admin("definitions import_into_vhost --file", file)
    assert "order.*" in admin("list bindings")
