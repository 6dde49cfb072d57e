import gc
from collections.abc import Iterator

import pytest
from hypothesis import HealthCheck, settings

from tests.support import credentials
from tests.support.processes import IS_LINUX
from tests.support.server import Server, serve

# These import what only Linux has, or test nothing else.
_LINUX_ONLY = ["integration/test_portable.py", "integration/test_sandbox.py", "unit/test_watchdog.py"]
collect_ignore = [] if IS_LINUX else _LINUX_ONLY

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Else each full collection, of which property tests cause many, walks through every imported library.


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and not IS_LINUX:
        pytest.skip("it needs Linux")


@pytest.fixture(scope="session")
def server() -> Iterator[Server]:
    """One server for the tests that need no flags of their own."""
    with serve("--workers", "2") as running:
        yield running


@pytest.fixture(scope="session")
def secrets(tmp_path_factory: pytest.TempPathFactory) -> credentials.Secrets:
    return credentials.make(tmp_path_factory.mktemp("secrets"), "localhost")
