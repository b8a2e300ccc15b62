"""Training a builtin black box, and recording its errors from the form that will be served."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from functools import partial

import numpy as np

from casetwin.black_boxes.builtin import encoding, graphs
from casetwin.black_boxes.builtin.estimators import ALGORITHMS, ignore_budget_warnings
from casetwin.black_boxes.builtin.serving import BuiltinBlackBox
from casetwin.black_boxes.interface import Fitted, Progress
from casetwin.black_boxes.shapes import Algorithm
from casetwin_models.cases import Answers, Cases, State
from casetwin_models.table import Table
from casetwin_models.validation import Validation, cross_fit, sample

MOST_CELLS = 30_000_000
"""Of encoded columns and class scores. Past this, it learns from a sample of the cases."""


def fit(algorithm: Algorithm, cases: Cases, validation: Validation, progress: Progress) -> Fitted:
    classes = len(cases.labels or ())
    most = MOST_CELLS // (encoding.width(algorithm, cases.table, classes) + classes)
    with ThreadPoolExecutor(1) as beside_the_folds:
        final = beside_the_folds.submit(train, algorithm, most, cases)
        evidence = cross_fit(partial(_fit_and_answer, algorithm, most), cases, validation, progress)
    notes = [f"The black box learned from a sample of {most:,} cases."] if len(cases) > most else []
    return Fitted(cases, evidence, final.result(), notes)


def _fit_and_answer(algorithm: Algorithm, most: int, cases: Cases, table: Table) -> Answers:
    return BuiltinBlackBox(train(algorithm, most, cases)).answer(table, ())


def train(algorithm: Algorithm, most: int, cases: Cases) -> State:
    ignore_budget_warnings()
    if len(cases) > most:
        cases = cases.take(sample(np.arange(len(cases)), most))
    state: State
    if cases.labels is None:
        scaler, target = encoding.fit_scaler(algorithm, cases.solutions)
        classes, signals, state = 0, target[:, None], {"scaler": asdict(scaler)}
    else:
        present, target = np.unique(cases.solutions, return_inverse=True)
        classes, signals = len(present), encoding.class_signals(target)
        state = {"present": present, "label_count": len(cases.labels), "logits": algorithm != "random_forest"}
    encoder, rows = encoding.fit_encoder(algorithm, cases.table, signals)
    if target.min() == target.max():
        graph = graphs.constant(rows.shape[1], float(classes))
    else:
        _, graph = ALGORITHMS[algorithm](rows, target, classes)
    return state | {"graph": graph, "encoder": {f.name: getattr(encoder, f.name) for f in fields(encoder)}}
