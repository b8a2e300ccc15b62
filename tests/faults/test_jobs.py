"""The rules of leases, without the wait for real ones."""

import pytest

from casetwin.jobs import actions
from casetwin.jobs.attempt import MOST_ATTEMPTS, Superseded, claim
from casetwin.jobs.tables import jobs
from casetwin.keys.key import ADMIN
from casetwin.limits import QUEUED_JOBS
from casetwin.problems import Unavailable
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.storage.migrate import migrate


@pytest.fixture
def service(database_url):
    service = Service(Settings(database_url=database_url))
    migrate(service.db)
    with service.db.write() as db:
        actions.enqueue(db, ADMIN, "health")
    yield service
    service.db.engine.dispose()


def run_out(service):
    with service.db.write() as db:
        db.execute(jobs.update().values(lease=0))


def test_only_the_current_attempt_saves(service):
    first = claim(service)
    assert claim(service) is None
    run_out(service)
    second = claim(service)
    with pytest.raises(Superseded), first.finish(by="first"):
        pass
    with second.finish(by="second") as db:
        assert actions.get(db, ADMIN, second.id).result == {"by": "second"}


def test_a_job_that_keeps_killing_its_worker_is_given_up(service):
    for _ in range(MOST_ATTEMPTS):
        attempt = claim(service)
        run_out(service)
    assert claim(service) is None
    with service.db.read() as db:
        assert actions.get(db, ADMIN, attempt.id).status == "failed"


def test_the_queue_is_bounded(service):
    with service.db.write() as db:
        for _ in range(QUEUED_JOBS - 1):
            actions.enqueue(db, ADMIN, "health")
        with pytest.raises(Unavailable, match="waiting"):
            actions.enqueue(db, ADMIN, "health")
