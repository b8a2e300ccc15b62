import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sqlalchemy import Column, Integer, MetaData, Table, Text
from sqlalchemy.exc import IntegrityError

from casetwin.problems import Misconfigured
from casetwin.storage import states
from casetwin.storage.database import Database
from casetwin.storage.migrate import migrate
from casetwin.storage.schema import metadata

leaves = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63 - 1)
    | st.floats()
    | st.text()
    | st.binary()
    | arrays(st.sampled_from(["f8", "f4", "i8", "i2", "?"]), array_shapes(min_dims=1, min_side=0))
)
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


def comparable(value):
    if isinstance(value, dict):
        return {name: comparable(item) for name, item in value.items()}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return (value.dtype, value.shape, value.tobytes()) if isinstance(value, np.ndarray) else repr(value)


@given(st.dictionaries(st.text(), values))
def test_a_stored_state_comes_back_exactly(state):
    file = io.BytesIO()
    states.dump(state, file)
    assert comparable(states.load(file)) == comparable(state)


def test_objects_are_never_pickled():
    with pytest.raises(ValueError, match="pickle"):
        states.dump({"objects": np.array([object()])}, io.BytesIO())


def test_a_state_from_a_newer_release_is_refused(monkeypatch):
    file = io.BytesIO()
    with monkeypatch.context() as newer:
        newer.setattr(states, "FORMAT", states.FORMAT + 1)
        states.dump({}, file)
    with pytest.raises(Misconfigured, match="Upgrade"):
        states.load(file)


def test_migrations_run_once_together_and_match_the_tables(database_url):
    replicas = [Database(database_url) for _ in range(3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(migrate, replicas))
    with replicas[0].read() as db:
        assert compare_metadata(MigrationContext.configure(db, opts={"compare_type": True}), metadata) == []
    for replica in replicas:
        replica.engine.dispose()


def test_any_number_of_rows_is_appended_whole_or_not_at_all(database_url):
    database = Database(database_url)
    table = Table("pairs", MetaData(), Column("id", Integer, primary_key=True), Column("text", Text))
    table.create(database.engine)
    rows, done = [(at, f"row {at}") for at in range(400)], 0
    for count in (0, 1, 15, 16, 49, 50, 51, 100):
        database.append((table, ("id", "text"), rows[done : done + count]))
        done += count
    with pytest.raises(IntegrityError):
        database.append((table, ("id", "text"), [*rows[done:], rows[0]]))
    with database.read() as db:
        assert db.execute(table.select().order_by("id")).all() == rows[:done]
    database.engine.dispose()
