import pytest

from support import BUILD, DEVICE

from .faults import Faults
from .wire import Client


@pytest.fixture
def faults(tmp_path):
    return Faults(tmp_path / "faults")


@pytest.fixture
def start_simulated(start_daemon, faults):
    """As start_daemon. Its cuda devices are simulated, and `faults` reach it."""

    def start(*flags, devices="cuda:0"):
        program = BUILD / "tests/c32d-simulated"
        if not program.exists():
            pytest.skip(f"{program} has not been built")
        env = {"C32_TEST_FAULTS": faults.path}
        return start_daemon("--threads", 1, *flags, devices=devices, program=program, env=env)

    return start


@pytest.fixture(params=["real", "simulated"])
def start(request, start_daemon, start_simulated):
    """Starts a daemon on either kind of device. In `devices`, * stands for that kind."""

    def start(*flags, devices="*"):
        if request.param == "real":
            return start_daemon(*flags, devices=devices.replace("*", DEVICE))
        return start_simulated(*flags, devices=devices.replace("*", "cuda:0"))

    return start


@pytest.fixture
def connect(request):
    def connect(daemon, **fields):
        client = Client(getattr(daemon, "url", daemon), **fields)
        request.addfinalizer(client.socket.close)
        return client

    return connect


@pytest.fixture
def client(start, connect):
    """The only client of a new daemon."""
    return connect(start())
