from contextlib import closing

import pytest
from confluent_kafka import Consumer, Producer

from ottla import Ottla


@pytest.mark.parametrize(("idempotent", "copies"), [(True, 1), (False, 2)])
def test_only_idempotence_survives_a_lost_reply(ottla: Ottla, idempotent: bool, copies: int) -> None:
    ottla.call("POST", "/api/rules", api="Produce", topic="orders", action="drop-reply")

    producer = Producer({"bootstrap.servers": ottla.bootstrap_servers, "enable.idempotence": idempotent})
    producer.produce("orders", b"paid")
    assert producer.flush(30) == 0

    with closing(join_billing(ottla)) as billing:
        records = billing.consume(copies, timeout=30)
        assert [record.value() for record in records] == [b"paid"] * copies
        billing.commit(asynchronous=False)
        ottla.call("POST", "/api/wait", group="billing", until="no-lag")  # so there is no other copy


def test_a_record_is_lag_until_it_is_committed(ottla: Ottla) -> None:
    producer = Producer({"bootstrap.servers": ottla.bootstrap_servers})
    producer.produce("orders", b"placed")
    assert producer.flush(30) == 0

    with closing(join_billing(ottla)) as billing:
        assert [record.value() for record in billing.consume(1, timeout=30)] == [b"placed"]
        with pytest.raises(RuntimeError, match="orders"):
            ottla.call("POST", "/api/wait", group="billing", until="no-lag", timeoutMs=500)
        billing.commit(asynchronous=False)
        ottla.call("POST", "/api/wait", group="billing", until="no-lag")


def join_billing(ottla: Ottla) -> Consumer:
    consumer = Consumer(
        {
            "bootstrap.servers": ottla.bootstrap_servers,
            "group.id": "billing",
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
        }
    )
    consumer.subscribe(["orders"])
    return consumer
