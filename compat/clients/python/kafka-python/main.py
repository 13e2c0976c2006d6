"""Carries out the checks' requests with kafka-python, old or current."""

from contextlib import closing
from dataclasses import dataclass

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import NewTopic
from kafka.structs import OffsetAndMetadata

from driver import Record, Request, listed, serve

try:
    from kafka.net.sasl.oauth import AbstractTokenProvider
except ImportError:
    from kafka.oauth import AbstractTokenProvider


@dataclass
class Token(AbstractTokenProvider):  # type: ignore[misc]  # the library has no types
    request: Request

    def token(self) -> str:
        return self.request.login["secret"]


def produce(request: Request) -> None:
    settings: dict[str, object] = {"compression_type": request.codec}
    if request.idempotent:
        settings["enable_idempotence"] = True
    if request.brake:
        settings.update(acks="all", retries=600)
    with closing(KafkaProducer(**request.connection(Token(request)), **settings)) as producer:
        for batch in request.records():
            send(producer, request.topic, batch)


def send(producer: KafkaProducer, topic: str, batch: list[Record]) -> None:
    for sent in [producer.send(topic, r.value, r.key, r.headers) for r in batch]:
        sent.get()


def transact(request: Request) -> None:
    settings = {"transactional_id": request.transactional_id}
    with closing(KafkaProducer(bootstrap_servers=request.bootstrap, **settings)) as producer:
        producer.init_transactions()
        for transaction in request.each_transaction():
            producer.begin_transaction()
            send(producer, request.topic, transaction.records)
            if transaction.offset:
                offset = OffsetAndMetadata(transaction.offset, "", -1)
                offsets = {TopicPartition(request.topic, 0): offset}
                producer.send_offsets_to_transaction(offsets, request.group)
            transaction.await_release()
            if transaction.commit:
                producer.commit_transaction()
            else:
                producer.abort_transaction()


def consume(request: Request) -> None:
    # The old version has no such setting.
    settings = {"isolation_level": request.isolation_level()} if request.committed else {}
    with closing(KafkaConsumer(**request.connection(Token(request)), **settings)) as consumer:
        partition = TopicPartition(request.topic, 0)
        consumer.assign([partition])
        if request.time:
            found = consumer.offsets_for_times({partition: request.time})
            consumer.seek(partition, found[partition].offset)
        else:
            consumer.seek_to_beginning(partition)
        poll(consumer, request)


def join(request: Request) -> None:
    consumer = KafkaConsumer(
        request.topic,
        bootstrap_servers=request.bootstrap,
        group_id=request.group,
        auto_offset_reset="earliest",
    )
    with closing(consumer):
        poll(consumer, request)


def poll(consumer: KafkaConsumer, request: Request) -> None:
    for m in consumer:
        if request.received(m.partition, m.offset, m.timestamp, Record(m.key, m.value, m.headers)):
            return


def administer(request: Request) -> None:
    with closing(KafkaAdminClient(bootstrap_servers=request.bootstrap)) as admin:
        if request.verb == "create":
            shape = (request.topic, request.partitions, request.replicas)
            admin.create_topics([NewTopic(*shape, topic_configs=request.configs)])
        elif request.verb == "list":
            listed(admin.list_topics())
        else:
            admin.delete_topics([request.topic])


if __name__ == "__main__":
    admin_verbs = dict.fromkeys(["create", "list", "delete"], administer)
    serve({"produce": produce, "transact": transact, "consume": consume, "join": join, **admin_verbs})
