"""A Celery worker in its own process, with gossip, mingle and heartbeats left on."""

import sys

import celery.exceptions
import pytest
import tasks

from harness import PATIENCE, running, wait_until


@pytest.fixture
def app(broker, name):
    for exchange in ("{}.pidbox", "reply.{}.pidbox", "{}.events"):
        name(exchange)
    with tasks.create_app(broker.amqp_url, name()) as app:
        yield app


@pytest.fixture
def worker(app):
    """A context manager, so that a test can queue tasks before the worker starts."""
    return running(sys.executable, tasks.__file__, app.conf.broker_url, app.main)


def test_result_comes_back_over_rpc(app, worker):
    with worker:
        assert app.send_task("add", (2, 3)).get(PATIENCE) == 5
        with pytest.raises(TypeError, match="unsupported operand"):
            app.send_task("add", (2, "3")).get(PATIENCE)


def test_worker_answers_a_ping(app, worker):
    with worker:
        replies = wait_until(lambda: app.control.ping(limit=1), "an answer to a ping")
    assert replies == [{f"worker@{app.main}": {"ok": "pong"}}]


def test_tasks_run_by_priority_then_by_age(app, worker):
    priorities = [0, 5, 9, 1, 5, 0, 9, 3]
    results = [app.send_task("take_turn", priority=priority) for priority in priorities]
    with worker:
        assert [result.get(PATIENCE) for result in results] == [6, 2, 0, 5, 3, 7, 1, 4]


def test_held_eta_tasks_do_not_starve_the_worker(app, worker, product, request):
    if product == "RabbitMQ":
        reason = "RabbitMQ 4 does not apply Celery's global=false basic.qos to a running consumer"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=celery.exceptions.TimeoutError))

    # The worker holds these unacknowledged, and raises its prefetch by one for each.
    held = {app.send_task("add", (0, 0), countdown=3600).id for _ in range(tasks.PREFETCH + 4)}
    with worker:
        assert app.send_task("add", (2, 3)).get(PATIENCE) == 5
        assert app.send_task("add", (3, 4), countdown=1).get(PATIENCE) == 7
        (scheduled,) = app.control.inspect(timeout=PATIENCE, limit=1).scheduled().values()
    assert {task["request"]["id"] for task in scheduled} == held
