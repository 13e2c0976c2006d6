from collections.abc import Iterator

import pytest

from ottla import Ottla, serve


@pytest.fixture(scope="session")
def running_ottla(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Ottla]:
    with serve(tmp_path_factory.mktemp("ottla"), "--topic", "orders") as running:
        yield running


@pytest.fixture
def ottla(running_ottla: Ottla) -> Ottla:
    """A broker with an empty topic of orders, and no faults."""
    running_ottla.call("POST", "/api/reset")
    return running_ottla
