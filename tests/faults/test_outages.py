"""A database that restarts, and a disk that fills."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from sqlalchemy import create_engine

import making
from postgres import Postgres, find_programs
from servers import Server, ok, refused, until

ROWS = making.loans(100)
BATCH = {"items": [{"features": making.features(row)} for row in ROWS]}


@pytest.fixture
def own_postgres():
    if not find_programs():
        pytest.skip("needs the programs of a Postgres server, such as initdb")
    with Postgres() as postgres:
        yield postgres


@contextmanager
def serving(folder, url):
    server = Server(folder, url)
    try:
        making.model(server.start().api, "loans", ROWS)
        yield server
    finally:
        server.kill()


def check_outage(api):
    reply = api.post("/v1/models/loans/predict/batch", json=BATCH)
    refused(reply, 503, "database")
    assert reply.headers["retry-after"]
    refused(api.get("/health/ready"), 503)
    ok(api.get("/health/live"))


def check_recovery(server, acknowledged):
    until(server.is_ready)
    for answer in [*acknowledged, *making.predict_all(server.api, "loans", ROWS[:1])]:
        assert ok(server.api.get(f"/v1/predictions/{answer['id']}"))["confidence"] == answer["confidence"]
    assert making.train(server.api, "loans")["version"] == 2


def test_a_postgres_crash_gives_503_and_recovery_needs_no_help(own_postgres, tmp_path):
    with serving(tmp_path, own_postgres.url) as server:
        acknowledged = making.predict_all(server.api, "loans", ROWS)
        own_postgres.crash()
        check_outage(server.api)
        own_postgres.start()
        check_recovery(server, acknowledged)


@pytest.fixture
def small_disk(own_folder):
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    mount = [*as_root, "mount", "-t", "tmpfs", "-o", "size=48m,mode=777", "tmpfs", own_folder]
    if not shutil.which(mount[0]) or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    yield own_folder
    subprocess.run([*as_root, "umount", "--lazy", own_folder], check=True)


@pytest.fixture
def own_folder():
    """Unlike tmp_path, a folder that the Postgres user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def test_a_full_disk_gives_503_and_recovery_needs_no_help(database, small_disk, tmp_path, request):
    url = f"sqlite:///{small_disk}/casetwin.db"
    if database == "postgres":
        postgres = request.getfixturevalue("own_postgres")
        (small_disk / "tables").mkdir(0o700)
        if postgres.user:
            shutil.chown(small_disk / "tables", postgres.user)
        engine = create_engine(postgres.url, isolation_level="AUTOCOMMIT")
        with engine.connect() as db:
            db.exec_driver_sql(f"CREATE TABLESPACE small LOCATION '{small_disk}/tables'")
            db.exec_driver_sql("CREATE DATABASE small TABLESPACE small")
        engine.dispose()
        url = f"{postgres.url.rpartition('/')[0]}/small"

    with serving(tmp_path, url) as server:
        acknowledged, ballast = making.predict_all(server.api, "loans", ROWS[:1]), small_disk / "ballast"
        with suppress(OSError):
            ballast.write_bytes(bytes(48 * 2**20))
        for _ in range(500):
            if not (reply := server.api.post("/v1/models/loans/predict/batch", json=BATCH)).is_success:
                break
            acknowledged.append(reply.json()["predictions"][-1])
        check_outage(server.api)
        ballast.unlink()
        check_recovery(server, acknowledged)
