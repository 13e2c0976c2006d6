"""Reads the checks' requests and writes the events that answer them."""

import json
import logging
import ssl
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Record(NamedTuple):
    """A record in the types that the libraries take."""

    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, Any]]


class Transaction(NamedTuple):
    """Records and an offset, and what becomes of them."""

    records: list[Record]
    offset: int
    hold: str
    commit: bool

    def await_release(self) -> None:
        """Return once the transaction may end."""
        while self.hold and Path(self.hold).exists():
            time.sleep(0.02)


@dataclass
class Request:
    """One thing to do with the library."""

    verb: str
    bootstrap: str
    login: dict[str, str] = field(default_factory=dict)
    topic: str = ""
    group: str = ""
    protocol: str = ""
    pattern: str = ""
    instance: str = ""
    batches: list[list[dict[str, Any]]] = field(default_factory=list)
    codec: str | None = None
    idempotent: bool = False
    brake: str = ""
    transactional_id: str = ""
    transactions: list[dict[str, Any]] = field(default_factory=list)
    committed: bool = False
    time: int = 0
    until: str = ""
    partitions: int = 0
    replicas: int = 0
    configs: dict[str, str] = field(default_factory=dict)

    def records(self) -> Iterator[list[Record]]:
        """Yield the batches to produce, slowly while the brake is on."""
        for batch in self.batches:
            if self.brake and Path(self.brake).exists():
                time.sleep(0.2)
            yield [_record(fields) for fields in batch]

    def each_transaction(self) -> Iterator[Transaction]:
        """Yield the transactions to run."""
        for t in self.transactions:
            yield Transaction([_record(r) for r in t["records"]], t["offset"], t["hold"], t["commit"])

    def connection(self, token_provider: object) -> dict[str, Any]:
        """Return where and how to connect, as kafka-python and aiokafka both take it."""
        settings: dict[str, Any] = {"bootstrap_servers": self.bootstrap}
        if self.login:
            settings["security_protocol"] = self.login["protocol"]
        if "authority" in self.login:
            settings["ssl_context"] = ssl.create_default_context(cafile=self.login["authority"])
        if "key" in self.login:
            settings["ssl_context"].load_cert_chain(self.login["certificate"], self.login["key"])
        if "mechanism" in self.login:
            settings.update(
                sasl_mechanism=self.login["mechanism"],
                sasl_plain_username=self.login["user"],
                sasl_plain_password=self.login["secret"],
                sasl_oauth_token_provider=token_provider,
            )
        return settings

    def isolation_level(self) -> str:
        """Return Kafka's name for what a consumer is to see."""
        return "read_committed" if self.committed else "read_uncommitted"

    def received(self, partition: int, offset: int, timestamp: int, record: Record) -> bool:
        """Report a record, and return whether it is the one that ends the request."""
        fields = {
            "partition": partition,
            "offset": offset,
            "timestamp": timestamp,
            "key": _text(record.key),
            "value": _text(record.value),
            "headers": [{"key": key, "value": _text(value)} for key, value in record.headers],
        }
        _emit({"record": fields})
        return fields["value"] == self.until


def listed(topics: Iterable[str]) -> None:
    """Report topics."""
    for topic in topics:
        _emit({"topic": topic})


def serve(verbs: Mapping[str, Callable[[Request], None]]) -> None:
    """Answer requests until the input ends. The first error ends the program."""
    logging.basicConfig(level=logging.WARNING)
    for line in sys.stdin.buffer:
        fields = json.loads(line)
        request = Request(transactional_id=fields.pop("transactionalId", ""), **fields)
        verbs[request.verb](request)
        _emit({"done": True})


def _emit(event: Mapping[str, object]) -> None:
    print(json.dumps(event), flush=True)


def _record(fields: Mapping[str, Any]) -> Record:
    headers = [(header["key"], _bytes(header["value"])) for header in fields.get("headers", [])]
    return Record(_bytes(fields["key"]), _bytes(fields["value"]), headers)


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode()


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode()
