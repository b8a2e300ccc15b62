"""Asking a version again about a recorded prediction. Nothing is recorded."""

import threading
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Row

from casetwin.keys.key import Key
from casetwin.predictions.figures import Figures
from casetwin.predictions.presenter import Answer
from casetwin.predictions.serving import Head, Served, find_head
from casetwin.predictions.shapes import Item
from casetwin.problems import BlackBoxFailed, Conflict
from casetwin.service import Service
from casetwin_models.cases import Answers

SHOWN_CASES = 3
KEPT_VERSIONS = 2

_lock = threading.Lock()
_kept: dict[str, Served] = {}


def asked_again(served: Served, prediction: Row[Any]) -> Item:
    """The request that made a prediction, as this version takes it."""
    given = orjson.loads(prediction.features)
    item = Item(features={f.name: given[f.name] for f in served.facts.features if f.name in given})
    if served.black_box.supplied:
        item["solution"] = orjson.loads(prediction.solution)
        if probabilities := Figures(*orjson.loads(prediction.figures)).supplied_probabilities:
            item["probabilities"] = probabilities
    return item


def explained(service: Service, key: Key, model: str, version: int, prediction: Row[Any]) -> Answer | None:
    """The answer with its explanation, which its caller went without and its reviewer needs.

    None for a classifier in another process, whose probabilities would have to be asked for again, and
    for a version that was withdrawn or no longer loads: its reviews must still be judged.
    """
    try:
        with service.db.read() as db:
            head = find_head(db, model, version)
        return _replayed(service, key, head, prediction)
    except (Conflict, BlackBoxFailed):
        return None


def _replayed(service: Service, key: Key, head: Head, prediction: Row[Any]) -> Answer | None:
    with _lock:
        if (served := _kept.pop(head.version.state_id, None)) is None:
            served = Served(service, head)
            if served.black_box.slow:
                served.black_box.close()
        _kept[head.version.state_id] = served
        if len(_kept) > KEPT_VERSIONS:
            del _kept[next(iter(_kept))]
        served.follow(head)
        items = [asked_again(served, prediction)]
        table = served.queries.table([items[0]["features"]])
        if served.facts.labels is None:
            answers = Answers(np.array([orjson.loads(prediction.solution)], float))
        elif served.black_box.slow:
            return None
        else:
            answers = served.black_box.answer(table, items)
        records = served.records(items, table, answers, served.twin.assess(table, answers, SHOWN_CASES))
        return served.presenter.answers(records, case_values=key.case_values)[0]
