import pytest

import c32


@pytest.fixture
def connection(daemon):
    """A lease of the test's own, as the default connection."""
    with daemon.connect() as connection, c32.using(connection):
        yield connection
