"""Carries out the checks' requests with kafka-python, old or current."""

from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import NewTopic

from driver import Record, Request, listed, serve


def produce(request: Request) -> None:
    settings: dict[str, object] = {"compression_type": request.codec}
    if request.idempotent:
        settings["enable_idempotence"] = True
    if request.brake:
        settings.update(acks="all", retries=600)
    with closing(KafkaProducer(bootstrap_servers=request.bootstrap, **settings)) as producer:
        for batch in request.records():
            sends = [producer.send(request.topic, r.value, r.key, r.headers) for r in batch]
            for send in sends:
                send.get()


def consume(request: Request) -> None:
    with closing(KafkaConsumer(bootstrap_servers=request.bootstrap)) as consumer:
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
    serve({"produce": produce, "consume": consume, "join": join, **admin_verbs})
