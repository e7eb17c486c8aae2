"""Fixtures of the end-to-end tests. support/settings.py lists the variables that steer them."""

import fcntl
import signal
import zlib

import numpy as np
import pytest

pytest.register_assert_rewrite("support", "service.wire")

from support import DEVICE, Daemon  # noqa: E402
from support.settings import SEED  # noqa: E402


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would every program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked full")


def pytest_report_header():
    return f"C32_TEST_DEVICE={DEVICE} C32_TEST_SEED={SEED}"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        long = [item for item in items if item.get_closest_marker("full")]
        config.hook.pytest_deselected(items=long)
        items[:] = [item for item in items if not item.get_closest_marker("full")]


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not DEVICE.startswith("cuda"):
        pytest.skip("needs a GPU")


@pytest.fixture
def rng(request):
    """A generator whose values depend on the test's name and C32_TEST_SEED alone."""
    print(f"C32_TEST_SEED={SEED}")
    return np.random.default_rng([SEED, zlib.crc32(request.node.name.encode())])


@pytest.fixture
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def session_daemon():
    with Daemon("--allow-kernels") as daemon:
        yield daemon


@pytest.fixture
def daemon(session_daemon):
    """This process's daemon. A test that brings it down fails, and the next gets a new one."""
    if not session_daemon.running:
        session_daemon.start()
    yield session_daemon
    if not session_daemon.running:
        session_daemon.stop()


@pytest.fixture
def start_daemon(request):
    """Starts daemons that the test has to itself. Takes the arguments of Daemon."""

    def start(*flags, **options):
        daemon = Daemon(*flags, **options)
        request.addfinalizer(daemon.close)
        daemon.start()
        return daemon

    return start


@pytest.fixture
def large_daemon():
    """For tests that take much of the device's memory. They run one at a time, in any process."""
    with open(__file__) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Daemon() as daemon:
            yield daemon
