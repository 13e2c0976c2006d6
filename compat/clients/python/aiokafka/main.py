"""Carries out the checks' requests with aiokafka."""

import asyncio
from dataclasses import dataclass

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.abc import AbstractTokenProvider
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from driver import Record, Request, listed, serve


@dataclass
class Token(AbstractTokenProvider):  # type: ignore[misc]  # the library has no types
    request: Request

    async def token(self) -> str:
        return self.request.login["secret"]


async def produce(request: Request) -> None:
    async with AIOKafkaProducer(
        **request.connection(Token(request)),
        compression_type=request.codec,
        enable_idempotence=request.idempotent or bool(request.brake),  # which implies acks=all
    ) as producer:
        for batch in request.records():
            await send(producer, request.topic, batch)


async def send(producer: AIOKafkaProducer, topic: str, batch: list[Record]) -> None:
    sends = [await producer.send(topic, r.value, r.key, headers=r.headers) for r in batch]
    await asyncio.gather(*sends)


async def transact(request: Request) -> None:
    async with AIOKafkaProducer(
        bootstrap_servers=request.bootstrap, transactional_id=request.transactional_id
    ) as producer:
        for transaction in request.each_transaction():
            await producer.begin_transaction()
            await send(producer, request.topic, transaction.records)
            if transaction.offset:
                offsets = {TopicPartition(request.topic, 0): transaction.offset}
                await producer.send_offsets_to_transaction(offsets, request.group)
            await asyncio.to_thread(transaction.await_release)
            await (producer.commit_transaction() if transaction.commit else producer.abort_transaction())


async def consume(request: Request) -> None:
    async with AIOKafkaConsumer(
        **request.connection(Token(request)), isolation_level=request.isolation_level()
    ) as consumer:
        partition = TopicPartition(request.topic, 0)
        consumer.assign([partition])
        if request.time:
            found = await consumer.offsets_for_times({partition: request.time})
            consumer.seek(partition, found[partition].offset)
        else:
            await consumer.seek_to_beginning(partition)
        await poll(consumer, request)


async def join(request: Request) -> None:
    async with AIOKafkaConsumer(
        request.topic,
        bootstrap_servers=request.bootstrap,
        group_id=request.group,
        auto_offset_reset="earliest",
    ) as consumer:
        await poll(consumer, request)


async def poll(consumer: AIOKafkaConsumer, request: Request) -> None:
    async for m in consumer:
        if request.received(m.partition, m.offset, m.timestamp, Record(m.key, m.value, m.headers)):
            return


async def administer(request: Request) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=request.bootstrap)
    try:
        await admin.start()
        if request.verb == "create":
            shape = (request.topic, request.partitions, request.replicas)
            await admin.create_topics([NewTopic(*shape, topic_configs=request.configs)])
        elif request.verb == "list":
            listed(await admin.list_topics())
        else:
            await admin.delete_topics([request.topic])
    finally:
        await admin.close()


if __name__ == "__main__":
    admin_verbs = dict.fromkeys(["create", "list", "delete"], administer)
    verbs = {"produce": produce, "transact": transact, "consume": consume, "join": join, **admin_verbs}
    serve(dict.fromkeys(verbs, lambda request: asyncio.run(verbs[request.verb](request))))
