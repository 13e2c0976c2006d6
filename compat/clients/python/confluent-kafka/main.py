"""Carries out the checks' requests with confluent-kafka."""

import time
from contextlib import ExitStack, closing
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from driver import Record, Request, listed, serve

LOGIN_SETTINGS = {
    "protocol": "security.protocol",
    "mechanism": "sasl.mechanism",
    "user": "sasl.username",
    "secret": "sasl.password",
    "authority": "ssl.ca.location",
    "certificate": "ssl.certificate.location",
    "key": "ssl.key.location",
}


def connection(request: Request) -> dict[str, Any]:
    login = request.login
    settings: dict[str, Any] = {"bootstrap.servers": request.bootstrap}
    settings.update({name: login[field] for field, name in LOGIN_SETTINGS.items() if field in login})
    if login.get("mechanism") == "OAUTHBEARER":
        settings["oauth_cb"] = lambda _config: (login["secret"], time.time() + 3600)
    return settings


def produce(request: Request) -> None:
    settings = connection(request)
    if request.codec:
        settings["compression.type"] = request.codec
    if request.idempotent:
        settings["enable.idempotence"] = True
    producer = Producer(settings)
    for batch in request.records():
        send(producer, request.topic, batch)


def send(producer: Producer, topic: str, batch: list[Record]) -> None:
    for key, value, headers in batch:
        producer.produce(topic, value, key, headers=headers, on_delivery=delivered)
    producer.flush()


def transact(request: Request) -> None:
    producer = Producer(
        {"bootstrap.servers": request.bootstrap, "transactional.id": request.transactional_id}
    )
    producer.init_transactions()
    with ExitStack() as stack:
        if request.group:
            consumer = stack.enter_context(closing(new_consumer(request)))
        if request.protocol == "consumer":
            consumer.subscribe([request.topic])
            while not consumer.assignment():
                consumer.poll(0.1)
        for transaction in request.each_transaction():
            producer.begin_transaction()
            send(producer, request.topic, transaction.records)
            if transaction.offset:
                offsets = [TopicPartition(request.topic, 0, transaction.offset)]
                producer.send_offsets_to_transaction(offsets, consumer.consumer_group_metadata())
            transaction.await_release()
            if transaction.commit:
                producer.commit_transaction()
            else:
                producer.abort_transaction()


def delivered(error: KafkaError | None, _message: object) -> None:
    if error:
        raise KafkaException(error)


def new_consumer(request: Request) -> Consumer:
    """Return a consumer, which by default reads only what is committed."""
    settings: dict[str, Any] = {"group.id": request.group, "auto.offset.reset": "earliest"}
    if request.protocol:
        settings["group.protocol"] = request.protocol
    if request.instance:
        settings["group.instance.id"] = request.instance
    if request.transactional_id:
        settings["enable.auto.commit"] = False
    return Consumer(connection(request) | settings)


def consume(request: Request) -> None:
    with closing(new_consumer(request)) as consumer:
        start = [TopicPartition(request.topic, 0)]
        if request.time:
            start = consumer.offsets_for_times([TopicPartition(request.topic, 0, request.time)])
        consumer.assign(start)
        poll(consumer, request)


def join(request: Request) -> None:
    with closing(new_consumer(request)) as consumer:
        consumer.subscribe([request.pattern or request.topic])
        poll(consumer, request)


def poll(consumer: Consumer, request: Request) -> None:
    while True:
        message: Any = consumer.poll()  # typed as if every field might be missing
        if message.error():
            raise KafkaException(message.error())
        record = Record(message.key(), message.value(), message.headers() or [])
        if request.received(message.partition(), message.offset(), message.timestamp()[1], record):
            return


def administer(request: Request) -> None:
    admin = AdminClient({"bootstrap.servers": request.bootstrap})
    if request.verb == "create":
        topic = NewTopic(request.topic, request.partitions, request.replicas, config=request.configs)
        admin.create_topics([topic])[request.topic].result()
    elif request.verb == "list":
        listed(admin.list_topics().topics)
    else:
        admin.delete_topics([request.topic])[request.topic].result()


if __name__ == "__main__":
    admin_verbs = dict.fromkeys(["create", "list", "delete"], administer)
    serve({"produce": produce, "transact": transact, "consume": consume, "join": join, **admin_verbs})
