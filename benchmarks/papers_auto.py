"""Is the `auto` reasoner at least as accurate as the best named one? Tested on unseen cases."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from papers_common import add_noise, answer, print_table, read
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from casetwin_models.papers import REASONERS
from casetwin_models.papers.adaptation import Ear
from casetwin_models.parts import Lesson
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation, cross_fit

NUMBERS = ("auto_mpg", "automobile", "hardware", "boston", "airfoil", "concrete", "abalone", "wine_white")
CLASSES = ("german_credit", "phoneme", "spambase", "vehicle", "yeast")
DATA_SETS = NUMBERS + CLASSES
GROUPS = {"numbers": NUMBERS, "noisy numbers": NUMBERS, "classes": CLASSES}
# `auto` also hears the black box. Beside one that knows nothing, it has only the cases, as the others do.
BLACK_BOXES = {
    "auto, boosting": (
        HistGradientBoostingRegressor(max_iter=50),
        HistGradientBoostingClassifier(max_iter=30),
    ),
    "auto, constant": (DummyRegressor(), DummyClassifier()),
}
FOLDS = 3


def solve_fold(learned, table):
    """Each reasoner's solutions for the table's rows."""
    classes, solved = learned.labels is not None, {}
    validation = Validation("shuffled", "", np.random.default_rng(0).permutation(len(learned)) % FOLDS)
    for name, models in BLACK_BOXES.items():
        evidence = cross_fit(partial(answer, models[classes]), learned, validation)
        twin = Twin().fit(learned, evidence, validation)
        solved[name] = twin.assess(table, answer(models[classes], learned, table), cases=0).second_opinion
    queries = twin.memory_.ask(twin.encoder_.encode(table).points)
    for name, kind in REASONERS.items():
        if not (classes and issubclass(kind, Ear)):
            solved[name] = kind.fit(Lesson(twin.memory_, evidence, None, {})).solve(queries, False).values
    return solved


def errors(cases, noisy):
    """Each reasoner's RMSE or error rate, under cross-validation."""
    truths, totals = cases.solutions, {}
    if noisy:
        solutions, confidence = add_noise(truths, 0.8, 0.2, seed=0)
        cases = replace(cases, solutions=solutions, confidence=confidence)
    folds = np.random.default_rng(1).permutation(len(cases)) % FOLDS
    for fold in range(FOLDS):
        tested = folds == fold
        for name, solved in solve_fold(cases.take(~tested), cases.table.take(tested)).items():
            losses = solved != truths[tested] if cases.labels else (solved - truths[tested]) ** 2
            totals[name] = totals.get(name, 0) + losses.sum() / len(cases)
    return {name: total if cases.labels else np.sqrt(total) for name, total in totals.items()}


def run(folder: Path):
    return {
        group: [errors(read(folder, name, name in CLASSES), noisy="noisy" in group) for name in names]
        for group, names in GROUPS.items()
    }


def report(results) -> None:
    def cell(sets, reasoner):
        if reasoner not in sets[0]:
            return ""
        ratios = np.array([one[reasoner] / min(one.get(name, np.inf) for name in REASONERS) for one in sets])
        return f"{np.exp(np.log(ratios).mean()):.2f} ({ratios.max():.2f})"

    rows = [[name, *(cell(sets, name) for sets in results.values())] for name in (*BLACK_BOXES, *REASONERS)]
    title = "Error over that of each data set's best named reasoner: geometric mean (and worst)"
    print_table(title, ["", *(f"{group}, {len(sets)} sets" for group, sets in results.items())], rows)
