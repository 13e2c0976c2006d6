"""Runs Ottla for tests, and calls its test controls."""

import json
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Ottla:
    bootstrap_servers: str
    url: str

    def call(self, method: str, path: str, **body: object) -> Any:  # noqa: ANN401 - any JSON
        data = json.dumps(body).encode() if body else None
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        no_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with no_proxy.open(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            raise RuntimeError(f"{method} {path}: {refusal.read().decode()}") from None


@contextmanager
def serve(data_dir: Path, *flags: str) -> Iterator[Ottla]:
    command = ["ottla", "serve", "--test-controls", "--data-dir", str(data_dir), *flags]
    command += ["--listen", "127.0.0.1:0", "--override", "ottla.http.listener=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:

        def printed(start: str) -> str:
            for line in process.stdout or ():
                if line.startswith(start):
                    return line.removeprefix(start).strip()
            raise RuntimeError("Ottla did not start; its log says why")

        try:
            yield Ottla(printed("Ottla is ready: bootstrap.servers="), printed("Console: "))
        finally:
            process.kill()
