import pytest

from support import Daemon


@pytest.fixture(scope="module")
def cpu():
    with Daemon("--threads", 2, devices="cpu") as daemon:
        yield daemon
