"""A Celery application. `python tasks.py URL NAME` runs its worker."""

import itertools
import sys

from celery import Celery, shared_task
from kombu import Exchange, Queue

# One process and a multiplier of one, so that the broker alone decides the order of tasks.
PREFETCH = 1

turns = itertools.count()


@shared_task(name="add")
def add(a, b):
    return a + b


@shared_task(name="take_turn")
def take_turn():
    return next(turns)


def create_app(url, name):
    app = Celery(name, broker=url, backend="rpc://")
    app.conf.update(
        task_queues=[Queue(name, Exchange(name), name, max_priority=9)],
        task_default_queue=name,
        control_exchange=name,
        event_exchange=f"{name}.events",
        broker_transport_options={"confirm_publish": True},
        worker_concurrency=1,
        worker_prefetch_multiplier=PREFETCH,
    )
    return app


if __name__ == "__main__":
    url, name = sys.argv[1:]
    create_app(url, name).worker_main(["worker", "--hostname", f"worker@{name}", "-l", "INFO"])
