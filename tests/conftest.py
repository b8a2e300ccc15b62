"""Fixtures. A test that uses a database or a server runs on SQLite and on Postgres."""

import os
import uuid
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import create_engine, make_url

from servers import Server

# As in the service. Thread pools that share the cores with other tests spend most of their time waiting.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# What the shared server may call and send: loopback only, and secrets made for the tests.
OUTBOUND = {
    "allowed_hosts": "127.0.0.1",
    "secret_webhook": "whsec_dGhlIHNlY3JldCBvZiB0aGUgdGVzdCBzdWl0ZQ==",
    "secret_remote": "the-remote-token-of-the-test-suite",
}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CASETWIN_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"No test may be skipped here: {report.longrepr}"
    return report


@contextmanager
def empty_database(kind, folder):
    if kind == "sqlite":
        yield f"sqlite:///{folder / 'casetwin.db'}"
        return
    if not (url := os.environ.get("CASETWIN_TEST_POSTGRES")):
        pytest.skip(
            "needs Postgres: set CASETWIN_TEST_POSTGRES to the URL of a user who may create databases"
        )
    name, engine = f"casetwin_{uuid.uuid4().hex}", create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as db:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        yield make_url(url).set(database=name).render_as_string(hide_password=False)
        db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def database(request):
    return request.param


@pytest.fixture
def database_url(database, tmp_path):
    """An empty database of the test's own."""
    with empty_database(database, tmp_path) as url:
        yield url


@pytest.fixture(scope="session")
def server(database, tmp_path_factory):
    """The server that most tests share. Give what you make on it a `name` of its own."""
    folder = tmp_path_factory.mktemp("server")
    with empty_database(database, folder) as url:
        shared = Server(folder, url, **OUTBOUND)
        try:
            yield shared.start()
        finally:
            shared.kill()


@pytest.fixture(scope="session")
def api(server):
    """An HTTP client with the admin key."""
    return server.api


@pytest.fixture
def start(database_url, tmp_path):
    """Starts servers, or with `kind=Process` other commands, on the test's own database."""
    with ExitStack() as stack:

        def start(*arguments, kind=Server, **settings):
            process = kind(tmp_path, database_url, *arguments, **settings)
            stack.callback(process.kill)
            return process.start()

        yield start


@pytest.fixture
def name():
    return f"n{uuid.uuid4().hex[:10]}"
