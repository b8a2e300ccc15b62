"""COBB: each method's rho under ten-fold cross-validation, with the paper's black box and a better one."""

from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from papers_common import answer, print_table, read
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from casetwin_models.evaluation.measures import mean_rho, rho
from casetwin_models.papers import METHODS
from casetwin_models.papers.reasoners import Nearest
from casetwin_models.papers.solutions import SolutionSpace
from casetwin_models.parts import Lesson
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation, cross_fit

DATA_SETS = ("hardware", "student_por", "airfoil", "sml2010")
PUBLISHED = {
    "weighted_average": (0.299, 0.374, 0.870, 0.811),
    "fuzzy_preference": (-0.021, 0.197, 0.797, 0.778),
    "naive": (0.083, 0.048, -0.123, 0.779),
}
PUBLISHED_ACCURACY = (0.237, 0.976, 0.094, 0.702)
SCORED = {name: (name, {}) for name in METHODS} | {"hill-climbed": ("weighted_average", {"hill_climb": True})}
SHOWN = ("calibrated", "weighted_average", "hill-climbed", *list(METHODS)[1:])
INNER_FOLDS = 3

BLACK_BOXES = ("unscaled default MLP", "well-fitted MLP")
PENALTIES = (0.3, 3, 30)


def well_fitted(cases):
    """An MLP on scaled features and solutions, with the penalty that does best on a quarter of the cases."""

    def model(penalty):
        network = MLPRegressor(
            hidden_layer_sizes=32, alpha=penalty, solver="lbfgs", max_iter=150, random_state=0
        )
        return make_pipeline(
            StandardScaler(), TransformedTargetRegressor(network, transformer=StandardScaler())
        )

    aside = np.arange(len(cases)) % 4 == 0

    def error(model):
        return abs(
            answer(model, cases.take(~aside), cases.table.take(aside)).solutions - cases.solutions[aside]
        ).mean()

    return min(map(model, PENALTIES), key=error)


def one_fold(model, learned, tested):
    """The figures of one black box on cases that neither it nor its twin has learned."""
    # Shuffled as in the paper, even where the rows are a time series.
    validation = Validation("shuffled", "", np.random.default_rng(0).permutation(len(learned)) % INNER_FOLDS)
    evidence = cross_fit(partial(answer, model), learned, validation)
    answers = answer(model, learned, tested.table)
    errors = abs(answers.solutions - tested.solutions)
    twin = Twin().fit(learned, evidence, validation)
    figures = {"calibrated": rho(twin.assess(tested.table, answers, cases=0).confidence, errors)}

    memory = twin.memory_
    nearest = Nearest.fit(Lesson(memory, evidence, None, {}))
    queries = memory.ask(twin.encoder_.encode(tested.table).points)
    past, opinions = (
        nearest.solve(asked, False).values for asked in (memory.held_out(evidence.rows), queries)
    )
    for name, (method, options) in SCORED.items():
        fitted = METHODS[method].fit(Lesson(memory, evidence, None, options), past)
        figures[name] = rho(fitted.score(queries, answers, opinions, False).values, errors)
    space = SolutionSpace.of(memory)
    for who, solutions in (("black box", answers.solutions), ("nearest case", opinions)):
        figures[f"{who} accuracy"] = space.solves(solutions, tested.solutions).mean()
        figures[f"{who} error"] = abs(solutions - tested.solutions).mean()
    return figures


def run(folder: Path):
    """For each black box, data set and figure, its value in each fold."""
    results = defaultdict(list)
    for name in DATA_SETS:
        cases = read(folder, name)
        for learned, tested in KFold(10, shuffle=True, random_state=0).split(cases.solutions):
            models = MLPRegressor(random_state=0), well_fitted(cases.take(learned))
            for box, model in zip(BLACK_BOXES, models, strict=True):
                for figure, value in one_fold(model, cases.take(learned), cases.take(tested)).items():
                    results[box, name, figure].append(value)
    return results


def _spelt(rhos) -> str:
    estimate = mean_rho(rhos)
    return f"{estimate.value:.2f} ± {np.ptp(estimate.interval) / 2:.2f}" if estimate else "undefined"


def report(results) -> None:
    for box in BLACK_BOXES:
        rows = []
        for method in SHOWN:
            rows.append([method, *(_spelt(results[box, name, method]) for name in DATA_SETS)])
            if method in PUBLISHED and box.startswith("unscaled"):
                rows.append([f"*{method}, published*", *(f"*{value:.3f}*" for value in PUBLISHED[method])])
        for who in ("black box", "nearest case"):
            for figure, style in ((f"{who} error", ".3g"), (f"{who} accuracy", ".1%")):
                rows.append(
                    [figure, *(format(np.mean(results[box, name, figure]), style) for name in DATA_SETS)]
                )
        if box.startswith("unscaled"):
            rows.append(
                ["*black box accuracy, published*", *(f"*{value:.1%}*" for value in PUBLISHED_ACCURACY)]
            )
        print_table(
            f"COBB, {box}: rho with its 95% interval, and mean absolute errors", ["", *DATA_SETS], rows
        )


def draw(results, axes) -> None:
    for box, row in zip(BLACK_BOXES, axes, strict=True):
        for at, (name, plot) in enumerate(zip(DATA_SETS, row, strict=True)):
            for place, method in enumerate(SHOWN):
                if estimate := mean_rho(results[box, name, method]):
                    reach = abs(np.array(estimate.interval) - estimate.value)[:, None]
                    ours = plot.errorbar(estimate.value, -place, xerr=reach, fmt="o", color="C0")
            if box.startswith("unscaled"):
                places = [-SHOWN.index(method) for method in PUBLISHED]
                paper = plot.scatter(
                    [values[at] for values in PUBLISHED.values()], places, c="C3", marker="x"
                )
            plot.axvline(0, color="grey", linewidth=0.5)
            plot.set(title=f"{name}\n{box}", xlabel="rho", xlim=(-1.05, 1.05))
            plot.set_yticks(-np.arange(len(SHOWN)), SHOWN)
    axes[0, 0].legend([ours, paper], ["casetwin", "published"], loc="lower left")
