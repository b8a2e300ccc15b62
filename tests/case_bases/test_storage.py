import time

import numpy as np
import pytest
from sqlalchemy import func, select

from casetwin.case_bases import actions, chores, drafts, revisions
from casetwin.case_bases.actions import NewCase
from casetwin.case_bases.loading import load
from casetwin.case_bases.shapes import RegisterForm
from casetwin.case_bases.tables import case_bases, cases
from casetwin.case_bases.tables import drafts as draft_rows
from casetwin.keys.key import Key
from casetwin.problems import Conflict, NotFound
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.storage.migrate import migrate
from casetwin.web.shapes import Paging
from servers import ADMIN_KEY

KEY = Key("admin", "admin", "admin", None, True)
MANY = [NewCase({"label": 2})] * 400


class Killed(BaseException):
    """Ends a writer with no chance to clear up."""


@pytest.fixture
def service(database_url, tmp_path):
    service = Service(Settings(database_url=database_url, data_dir=tmp_path, admin_key=ADMIN_KEY))
    migrate(service.db)
    yield service
    service.db.engine.dispose()


@pytest.fixture
def register(service, tmp_path):
    def register(name="base", count=20, **fields):
        rows = (
            f"r{i},{i / 2},{'ab'[i % 2]},{i + 100},{'pq'[i // 10 % 2]},0.5,{[10, 2][i % 2]}"
            for i in range(count)
        )
        (path := tmp_path / "cases.csv").write_text("\n".join(["ref,size,kind,day,who,trust,label", *rows]))
        actions.register(service, KEY, path, RegisterForm(name=name, target="label", **fields))
        return find(service, name)

    return register


def find(service, name="base"):
    with service.db.read() as db:
        return actions.find(db, name)


def count(service, table):
    with service.db.read() as db:
        return db.scalar(select(func.count()).select_from(table))


def interrupt(monkeypatch, error, work):
    """Run `work`, whose first short commit succeeds and whose second raises."""
    insert_rows, calls = drafts.insert_rows, []

    def failing(*arguments):
        if calls:
            raise error
        calls.append(insert_rows(*arguments))

    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(drafts, "insert_rows", failing)
        work()


def silence(service, seconds):
    with service.db.write() as db:
        db.execute(draft_rows.update().values(renewed=time.time() - seconds))


def test_a_revision_loads_as_arrays_in_order_with_its_provenance(service, register):
    base = register(time_column="day", group_column="who", confidence_column="trust")
    verdict = NewCase(
        {"label": "7", "kind": 3}, "verdict", "p1", chance=0.02, confidence=0.9, answer={"solution": 2}
    )
    actions.append(service, KEY, base, [verdict])
    revisions.correct(service, KEY, base, "1", {"size": 99})
    old, new = (load(service.db, base, revision, ["kind", "size"]) for revision in (1, 3))
    assert (old.cases.labels, old.cases.chance, old.cases.table.numbers[0, 0]) == ((2, 10), None, 0)
    assert new.rows[0] > new.rows[-1] and list(new.rows[1:20]) == list(old.rows[1:])
    ends = new.cases.take(np.array([0, 19, 20]))
    assert (ends.labels, ends.solutions.tolist()) == ((2, 7, 10), [2, 0, 1])
    np.testing.assert_array_equal(ends.table.numbers[:, 0], [99, 9.5, np.nan])
    np.testing.assert_array_equal(ends.chance, [np.nan, np.nan, 0.02])
    assert ends.table.categories[:, 0].tolist() == ["a", "b", "3"]
    assert (ends.confidence.tolist(), ends.times.tolist()) == ([0.5, 0.5, 0.9], [100, 119, 119])
    assert ends.groups.tolist() == [0, 1, 2]
    with service.db.read() as db:
        shown = actions.case(db, find(service), "21")
    assert (shown.source, shown.prediction_id, shown.answer) == ("verdict", "p1", {"solution": 2})


def test_a_prediction_becomes_a_case_once_even_if_that_case_is_deleted(service, register):
    base = register(id_column="ref")
    outcome = NewCase({"label": 2, "ref": "r1"}, "outcome", "p1")
    assert actions.append(service, KEY, base, [outcome, outcome]).added == 1
    made = load(service.db, base, 2, []).frame["ref"][-1]
    assert made.startswith("case-")
    revisions.remove(service, KEY, base, made)
    again = actions.append(service, KEY, base, [outcome])
    assert (again.revision, again.cases, again.added) == (3, 20, 0)


def test_an_erased_case_is_in_no_revision(service, register):
    base = register()
    with service.db.write() as db:
        db.execute(cases.update().where(cases.c.position == 2).values(cells=None, case_id=""))
        assert len(actions.page_cases(db, base, Paging()).items) == 19
    assert len(load(service.db, base, 1, ["size"]).cases) == 19
    assert b"".join(actions.export(service.db, base, 1)).count(b"\n") == 20


def test_a_failed_write_leaves_nothing(service, register, monkeypatch):
    base = register()
    interrupt(monkeypatch, OSError, lambda: actions.append(service, KEY, base, MANY))
    interrupt(monkeypatch, OSError, lambda: register("other", 400))
    assert [count(service, table) for table in (case_bases, cases, draft_rows)] == [1, 20, 0]


def test_the_next_writer_drops_what_a_killed_one_left(service, register, monkeypatch):
    base = register()
    interrupt(monkeypatch, Killed, lambda: actions.append(service, KEY, base, MANY))
    assert count(service, cases) > 20 == len(load(service.db, find(service), 1, []).cases)
    silence(service, drafts.LEASE_SECONDS + 1)
    assert actions.append(service, KEY, base, MANY[:1]).revision == 2
    assert count(service, cases) == len(load(service.db, base, 2, []).cases) == 21


def test_a_stalled_writer_that_was_replaced_can_write_no_more(service, register):
    base = register()
    with pytest.raises(Conflict, match="stalled"), drafts.drafting(service.db, base.id) as stalled:
        silence(service, drafts.LEASE_SECONDS + 1)
        actions.append(service, KEY, base, MANY[:1])
        stalled.insert(revisions.STORED, [(base.id, 2, 21, "21", "{}", "api")])
    assert count(service, cases) == 21


def test_the_sweep_clears_abandoned_work_and_only_that(service, register, monkeypatch):
    base = register()
    interrupt(monkeypatch, Killed, lambda: actions.append(service, KEY, base, MANY))
    interrupt(monkeypatch, Killed, lambda: register("other", 400))
    written = count(service, cases)
    chores.sweep(service)
    assert count(service, cases) == written > 20
    silence(service, chores.ABANDONED_SECONDS + 1)
    chores.sweep(service)
    assert [count(service, table) for table in (case_bases, cases, draft_rows)] == [1, 20, 0]


def test_deleting_a_case_base_deletes_its_rows_and_no_others(service, register):
    base, _ = register(count=400), register("other")
    actions.delete(service, KEY, base)
    assert [count(service, table) for table in (case_bases, cases, draft_rows)] == [1, 20, 0]
    with pytest.raises(NotFound, match="deleted"):
        actions.append(service, KEY, base, MANY)
