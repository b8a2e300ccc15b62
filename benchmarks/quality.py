"""How well confidence finds a black box's errors beside other tools, and whether its promises hold.

    python benchmarks/quality.py DATA_FOLDER [--parts peers ordered simulation] [--only NAME ...] [--jobs N]

The folder holds NAME.csv for each data set, with a header, and with the target in the last column.
The peers come with `pip install -e '.[benchmarks]'`. docs/confidence.md explains the measures.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import quality_peers as peers
import quality_promises as promises
from joblib import Memory, Parallel, delayed, parallel_config
from scipy.stats import binomtest
from sklearn.model_selection import KFold

from casetwin_models.cases import Answers, Cases, Evidence
from casetwin_models.evaluation.measures import rejection_score
from casetwin_models.frames import to_table
from casetwin_models.policy import Policy, route
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation

NUMBERS = (
    "abalone", "airfoil", "ames", "auto_mpg", "automobile", "boston", "california", "concrete", "hardware",
    "protein", "student_por", "wine_white",
)  # fmt: skip
CLASSES = (
    "adult", "german_credit", "letter", "mammography", "phoneme", "spambase", "telco_churn", "vehicle",
    "yeast",
)  # fmt: skip
ORDERED = ("bike_hour", "parkinsons", "sml2010")
MOST_ROWS = 4000


def read(folder, name):
    return pd.read_csv(folder / f"{name}.csv", keep_default_na=False, na_values=[""])


def winkler(intervals, truths):
    """An interval's width, plus 20 times the distance by which it misses. Lower is better."""
    return np.ptp(intervals, axis=1) + 20 * abs(truths - np.clip(truths, *intervals.T))


def contest(learned, asked, black_box, classes, cache):
    """One fold: a frame with a row for each query, and each contender's rejection score."""
    y, truths, labels = learned.iloc[:, -1].to_numpy(), asked.iloc[:, -1].to_numpy(), None
    if classes:
        names, y = np.unique(y.astype(str), return_inverse=True)
        labels, truths = tuple(names.tolist()), pd.Index(names).get_indexer(truths.astype(str))
    learned, asked, y = learned.iloc[:, :-1], asked.iloc[:, :-1], y if classes else y.astype(float)
    held, given, scores, intervals = cache.cache(peers.rivals)(learned, y, asked, black_box, classes)
    evidence, answers = (Answers(a.argmax(axis=1), a) if classes else Answers(a) for a in (held, given))
    tolerance = None if classes else Tolerance(absolute=float(np.quantile(abs(y - held), 0.9)))
    holds = np.equal if classes else tolerance.holds
    allowed = (1 - holds(evidence.solutions, y).mean()) / 2

    cases = Cases(to_table(learned), y, labels)
    twin = Twin(tolerance=tolerance).fit(
        cases, Evidence(np.arange(len(y)), evidence), choose_validation(cases)
    )
    ours = twin.assess(to_table(asked, twin.features), answers, cases=0)
    _, reasons = route(Policy(max_error_rate=allowed), twin.held_out_, labels).decide(ours, answers)
    right = holds(answers.solutions, truths)
    rows = pd.DataFrame(
        {"confidence": ours.confidence, "right": right, "accepted": reasons == 0, "allowed": allowed}
    )
    if classes:
        rows["covered"] = ours.plausible[np.arange(len(truths)), truths] & (truths >= 0)
    else:
        rows["covered"] = np.clip(truths, *ours.interval.T) == truths
        rows[["ours", "crepes", "MAPIE"]] = np.column_stack(
            [winkler(one, truths) for one in (ours.interval, *intervals)]
        )
    errors = 1.0 - right if classes else abs(answers.solutions - truths)
    scores = scores | {"casetwin": ours.confidence}
    return rows, {name: rejection_score(score, errors) for name, score in scores.items()}


def miscalibration(confidence, right):
    """The mean gap between confidence and share right in ten groups, less what chance alone would give."""
    groups = np.array_split(np.argsort(confidence, kind="stable"), 10)
    outcomes = np.vstack([right, np.random.default_rng(0).random((100, len(right))) < confidence])
    gaps = np.mean([abs((outcomes - confidence)[:, group].mean(axis=1)) for group in groups], axis=0)
    return gaps[0] - gaps[1:].mean()


def task(frame, black_box, classes, cache):
    frame = frame.sample(min(MOST_ROWS, len(frame)), random_state=0)
    splits = list(KFold(4, shuffle=True, random_state=1).split(frame))[: 2 if len(frame) > 2000 else 4]
    folds = [
        contest(frame.iloc[train], frame.iloc[test], black_box, classes, cache) for train, test in splits
    ]
    rows, scores = (
        pd.concat([rows for rows, _ in folds]),
        pd.DataFrame([scores for _, scores in folds]).mean(),
    )
    wrong = ~rows.right[rows.accepted]
    figures = {
        "casetwin": scores.casetwin,
        "best peer": scores.drop("casetwin").max(),
        "miscalibration": miscalibration(rows.confidence.to_numpy(), rows.right.to_numpy()),
        "accepted": rows.accepted.mean(),
        "broken": float(
            wrong.any() and binomtest(wrong.sum(), len(wrong), rows.allowed.max(), "greater").pvalue < 0.01
        ),
        "coverage": rows.covered.mean(),
    }
    if not classes:
        figures["interval ratio"] = rows.ours.mean() / rows[["crepes", "MAPIE"]].mean().min()
    return figures, scores


def compare(folder, names, classes, cache):
    keys = [(name, black_box) for name in names for black_box in peers.BLACK_BOXES]
    results = Parallel()(delayed(task)(read(folder, name), box, classes, cache) for name, box in keys)
    figures, scores = (
        pd.DataFrame(part, pd.MultiIndex.from_tuples(keys)) for part in zip(*results, strict=True)
    )
    scores = scores.mean().sort_values(ascending=False)
    best = scores.drop("casetwin").max()
    print(
        figures.round(3).to_string(),
        figures.mean().round(3).to_string(),
        scores.round(3).to_string(),
        sep="\n\n",
    )
    print(f"\nGap closed: {(scores.casetwin - best) / (1 - best):.3f}\n", flush=True)


def main():
    parts = ["peers", "ordered", "simulation"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--only", nargs="+", choices=NUMBERS + CLASSES + ORDERED, metavar="NAME")
    parser.add_argument("--jobs", type=int, default=1, help="processes to use")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' results between runs")
    arguments = parser.parse_args()
    folder, cache = arguments.folder, Memory(arguments.cache, verbose=0)

    def chosen(part, names):
        return [name for name in names if part in arguments.parts and name in (arguments.only or names)]

    needed = chosen("peers", NUMBERS + CLASSES) + chosen("ordered", ORDERED)
    if missing := [name for name in needed if not (folder / f"{name}.csv").is_file()]:
        parser.error(f"{folder} lacks {', '.join(missing)}. docs/confidence.md names their sources.")
    with parallel_config(n_jobs=arguments.jobs):
        for names in (NUMBERS, CLASSES):
            if chosen("peers", names):
                compare(folder, chosen("peers", names), names is CLASSES, cache)
        if ordered := {
            name: promises.on_later_rows(read(folder, name)) for name in chosen("ordered", ORDERED)
        }:
            print(
                pd.DataFrame.from_dict(ordered, orient="index").round(3).to_string(), end="\n\n", flush=True
            )
        if "simulation" in arguments.parts:
            print(f"Means over {promises.FITS} simulated fits\n{promises.simulate().round(3).to_string()}")


if __name__ == "__main__":
    main()
