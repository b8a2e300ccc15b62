"""The demo's two models, from data that comes with scikit-learn.

Diabetes: Efron, Hastie, Johnstone and Tibshirani (2004). Breast cancer: Wolberg, Street and Mangasarian,
University of Wisconsin (1995).
"""

import random
from contextlib import suppress
from typing import Any, Unpack

from sklearn.datasets import load_breast_cancer, load_diabetes

from casetwin.cli import screen
from casetwin.client import Client, JobFailed
from casetwin.client.options import TrainSettings

KEPT_OUT = 0.3
"""The share of the rows that are sent as queries, and are not cases."""
WITH_OUTCOME = 0.8
"""The share of those whose truth has come back: enough to retain, and to try the new version on."""


def add(client: Client) -> None:
    """Each step may be repeated, so a start that was interrupted is carried on."""
    diabetes, cancer = load_diabetes(scaled=False), load_breast_cancer()
    _add(
        client,
        "diabetes",
        _rows(diabetes, "progression", diabetes.target.tolist()),
        "progression",
        # A quarter of the range of the scores, which run from 25 to 346.
        tolerance={"absolute": 80},
    )
    _add(
        client,
        "breast-cancer",
        _rows(cancer, "diagnosis", cancer.target_names[cancer.target].tolist()),
        "diagnosis",
        # A missed tumour costs more than a false alarm, so `benign` must be surer.
        policy={"min_confidence": 0.9, "by_label": {"benign": {"min_confidence": 0.97}}},
    )


def _rows(data: Any, target: str, solutions: list[Any]) -> list[dict[str, Any]]:
    names = [str(name).replace(" ", "_") for name in data.feature_names]
    rows = [
        dict(zip(names, values, strict=True)) | {target: solution}
        for values, solution in zip(data.data.tolist(), solutions, strict=True)
    ]
    random.Random(0).shuffle(rows)
    return rows


def _add(
    client: Client, name: str, rows: list[dict[str, Any]], target: str, **settings: Unpack[TrainSettings]
) -> None:
    kept_out = round(KEPT_OUT * len(rows))
    queries, cases = rows[:kept_out], rows[kept_out:]
    if name not in [case_base.name for case_base in client.case_bases.list()]:
        client.case_bases.register(name, cases, target)
    with screen.progress(f"Training {name}") as progress:
        begun = next((model for model in client.models.list() if model.name == name), None)
        if begun:
            with suppress(JobFailed):
                client.models.wait(name, begun.latest, progress=progress)
        if not (begun and client.models.get(name).live):
            client.models.train(name, name, progress=progress, **settings)
    truths = [query.pop(target) for query in queries]
    references = [f"patient-{number}" for number in range(1, kept_out + 1)]
    answers = client.predict_batch(name, queries, references=references, idempotency_key="demo")
    outcomes = [{"id": answer.id, "solution": truth} for answer, truth in zip(answers, truths, strict=True)]
    client.outcomes.record_many(name, outcomes[: round(WITH_OUTCOME * kept_out)])
