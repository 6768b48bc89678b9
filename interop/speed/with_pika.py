"""Sends messages from one process to another, as pika's tutorials do, and prints their rate."""

import os
import sys
import time

import pika

url, queue, count, size, safe = sys.argv[1:]
count, body, safe = int(count), bytes(int(size)), safe == "true"


def connect():
    channel = pika.BlockingConnection(pika.URLParameters(url)).channel()
    channel.queue_declare(queue, durable=True, auto_delete=True)
    return channel


def publish():
    channel = connect()
    properties = pika.BasicProperties(delivery_mode=2 if safe else 1)
    if safe:
        channel.confirm_delivery()  # each publish now waits for its confirm
    for _ in range(count):
        channel.basic_publish("", queue, body, properties)
    channel.connection.close()


def consume():
    channel = connect()
    channel.basic_qos(prefetch_count=1000)
    for method, _, _ in channel.consume(queue, auto_ack=not safe):
        if safe:
            channel.basic_ack(method.delivery_tag)
        if method.delivery_tag == 1:
            began = time.perf_counter()
        elif method.delivery_tag == count:
            break
    print(f"{(count - 1) / (time.perf_counter() - began):.0f}/s")
    os.wait()  # the queue must outlast the last confirm
    channel.connection.close()


if os.fork() == 0:
    publish()
else:
    consume()
