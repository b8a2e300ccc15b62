import pytest
from sqlalchemy import select

from casetwin.models import actions as models
from casetwin.models.tables import versions
from casetwin.outcomes.tables import truths
from casetwin.predictions.ids import new_ids
from casetwin.predictions.tables import predictions
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.storage.database import insert_rows, to_json
from servers import ok

TRUTH = ("prediction_id", "model_id", "source", "solution", "right", "key_id", "created")
FIGURES = to_json([[0.8, None, 1, 0.95], [0.05, 0.95], [False, True], None, None, None, None, None])


@pytest.fixture(scope="session")
def service(server):
    """The shared server's database, as another replica has it."""
    replica = Service(Settings(database_url=server.database_url))
    yield replica
    replica.db.engine.dispose()


@pytest.fixture(scope="session")
def look(api):
    return lambda name, **view: ok(api.get(f"/v1/models/{name}/monitoring", params=view))


@pytest.fixture(scope="session")
def plant(service):
    """Stores predictions of a `loans` model as if they had been made at other moments, in one commit.

    Each has a `moment`, and may have a `confidence`, `features` and whether it turned out `right`.
    """

    def plant(name, made):
        with service.db.read() as db:
            model = models.find(db, name)
            version = db.scalar(select(versions.c.id).where(versions.c.model_id == model.id))
        stored, known = [], []
        for one in made:
            moment, confidence = one["moment"], one.get("confidence", 0.95)
            features = to_json(one.get("features", {"income": 50, "debt": 5, "job": "retired"}))
            [id_], doubtful = new_ids(moment, 1), confidence < 0.8
            stored.append((
                id_, model.id, version, "admin", moment, False, None, None, features, '"good"', confidence,
                int(doubtful), 1.0 if doubtful else 0.02, FIGURES,
            ))  # fmt: skip
            if "right" in one:
                solution = '"good"' if one["right"] else '"bad"'
                known.append((id_, model.id, "outcome", solution, one["right"], "admin", moment))
        with service.db.write() as db:
            insert_rows(db, predictions, tuple(predictions.c.keys()), stored)
            insert_rows(db, truths, TRUTH, known)
        return model

    return plant
