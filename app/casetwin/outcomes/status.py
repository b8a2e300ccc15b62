from collections.abc import Sequence

from sqlalchemy import Connection

from casetwin.web.shapes import Document, Solution


class Outcome(Document):
    solution: Solution


def outcomes_of(db: Connection, prediction_ids: Sequence[str]) -> dict[str, Outcome]:
    return {}
