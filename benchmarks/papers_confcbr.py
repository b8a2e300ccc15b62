"""ConfCBR: leave-one-out RMSE against the true solutions, from cases whose stored solutions are noisy."""

from pathlib import Path

import numpy as np
from papers_common import add_noise, print_table, read

from casetwin_models.cases import Answers, Evidence
from casetwin_models.memory import Memory
from casetwin_models.papers import REASONERS
from casetwin_models.parts import Lesson
from casetwin_models.trust import estimate_confidence

DATA_SETS = ("auto_mpg", "automobile", "hardware", "boston")
PUBLISHED_GAIN = ("3%", "between", "33%", "between")
SEEDS = range(10)
NOISE = (0.8, 0.2)
OTHER_NOISE = ((0.6, 0.2), (0.8, 0.4), (0.8, 0.05))
ESTIMATED = "confcbr, confidence estimated"
VARIANTS = {
    "knn": ("knn", {}),
    "confknn": ("confknn", {}),
    "ear": ("ear", {}),
    "confcbr, cases only": ("confcbr", {"beta": 0}),
    "confcbr, rules only": ("confcbr", {"alpha": 0}),
    "confcbr": ("confcbr", {}),
    ESTIMATED: ("confcbr", {}),
}


def errors(cases, noise, variant):
    """(seeds,) the RMSE. As in the paper, features are the standardised numbers of complete cases."""
    cases = cases.take(~np.isnan(cases.table.numbers).any(axis=1))
    numbers, rows = cases.table.numbers, np.arange(len(cases))
    points = np.ascontiguousarray((numbers - numbers.mean(axis=0)) / numbers.std(axis=0), np.float32)
    name, options = VARIANTS[variant]
    found = []
    for seed in SEEDS:
        solutions, confidence = add_noise(cases.solutions, *noise, seed)
        memory = Memory.of(points, solutions, None)
        memory.confidence = estimate_confidence(memory) if variant == ESTIMATED else confidence
        reasoner = REASONERS[name].fit(Lesson(memory, Evidence(rows, Answers(solutions)), None, options))
        solved = reasoner.solve(memory.left_out(rows), False).values
        found.append(np.sqrt(np.mean((solved - cases.solutions) ** 2)))
    return np.array(found)


def run(folder: Path):
    data = {name: read(folder, name) for name in DATA_SETS}
    tried = [(name, NOISE, variant) for name in DATA_SETS for variant in VARIANTS]
    tried += [("boston", noise, variant) for noise in OTHER_NOISE for variant in ("ear", "confcbr")]
    return {(name, noise, variant): errors(data[name], noise, variant) for name, noise, variant in tried}


def _gain(ours, theirs) -> str:
    """How far below, with two standard errors over the seeds."""
    gains = 1 - ours / theirs
    return f"{gains.mean():.0%} ± {2 * gains.std(ddof=1) / np.sqrt(len(gains)):.0%}"


def report(results) -> None:
    rows = [
        [variant, *(f"{results[name, NOISE, variant].mean():.4g}" for name in DATA_SETS)]
        for variant in VARIANTS
    ]
    gains = (_gain(results[name, NOISE, "confcbr"], results[name, NOISE, "confknn"]) for name in DATA_SETS)
    rows += [["confcbr below confknn", *gains], ["*published*", *(f"*{gain}*" for gain in PUBLISHED_GAIN)]]
    print_table(f"ConfCBR: mean RMSE over {len(SEEDS)} seeds", ["", *DATA_SETS], rows)
    rows = []
    for noise in (NOISE, *OTHER_NOISE):
        ear, confcbr = (results["boston", noise, variant] for variant in ("ear", "confcbr"))
        rows.append([*map(str, noise), f"{ear.mean():.3g}", f"{confcbr.mean():.3g}", _gain(confcbr, ear)])
    header = ["mean confidence", "deviation", "ear", "confcbr", "confcbr below ear"]
    print_table("ConfCBR on boston, under other distributions of confidence", header, rows)


def draw(results, axes) -> None:
    for name, plot in zip(DATA_SETS, axes, strict=True):
        plot.barh(list(VARIANTS)[::-1], [results[name, NOISE, variant].mean() for variant in VARIANTS][::-1])
        plot.set(title=f"{name}\nnoisy cases", xlabel="RMSE")
