"""Examining a case base."""

from collections.abc import Callable

import numpy as np

from casetwin_models.cases import Cases, Unsuitable
from casetwin_models.evaluation.measures import ranks
from casetwin_models.health.findings import (
    CompetenceGroup,
    Entry,
    Findings,
    Leak,
    Listing,
    SameProblem,
    Suspect,
    ThinRegion,
)
from casetwin_models.memory import Memory, Neighbours
from casetwin_models.metric import learn_metric
from casetwin_models.papers.cobb import describe_threshold
from casetwin_models.papers.competence import RETRIEVED, Competence, components
from casetwin_models.papers.solutions import SolutionSpace
from casetwin_models.table import Array, Table
from casetwin_models.trust import estimate_confidence
from casetwin_models.validation import MIN_CASES, sample

MOST_EXAMINED = 100_000
MOST_LISTED = 50
MOST_IN_ENTRY = 10
THIN = 3.0
LEAKING = 0.85
DOUBTFUL = 0.4


def examine(
    cases: Cases, names: Array | None = None, progress: Callable[[float], None] = lambda share: None
) -> Findings[int]:
    """`names` are (cases,) the numbers that the findings give the cases, by default their positions."""
    if len(cases) < MIN_CASES:
        raise Unsuitable(f"A health report needs {MIN_CASES} cases and there are {len(cases)}. Add more.")
    names = np.arange(len(cases)) if names is None else names
    rows = sample(np.arange(len(cases)), MOST_EXAMINED)
    some, named = cases.take(rows), names[rows]
    encoder = learn_metric(some, {}).encoder
    memory = Memory.of(encoder.encode(some.table).points, some.solutions, len(cases.labels or ()) or None)
    progress(0.2)
    space, nearest = SolutionSpace.of(memory), memory.left_out(np.arange(len(rows))).retrieve(RETRIEVED)
    competence = Competence.of(memory, nearest.cases, space)
    progress(0.5)
    # One wrong solution makes its neighbourhood look noisy, and so would excuse another nearby.
    memory.hide(np.flatnonzero(estimate_confidence(memory) < DOUBTFUL))
    mislabelled = _suspects(estimate_confidence(memory), competence, nearest, named)
    progress(0.8)
    features = np.array([feature.name for feature in cases.table.features])[encoder.owners]
    thin, leaks = _thin_regions(memory.points, nearest, features, named), _leaks(some)
    duplicates, contradictions = _repeats(cases, space, names)

    counts = {
        "features that seem to leak the target": leaks.count,
        "cases that may be mislabelled": mislabelled.count,
        "contradictions": contradictions.count,
        "sets of duplicates": duplicates.count,
        "thinly covered regions": thin.count,
    }
    found = "; ".join(f"{what}: {count:,}" for what, count in counts.items() if count)
    summary = f"Competence is {competence.figure:.2f} of 1. "
    summary += f"Worth a look are {found}." if found else "Nothing else stands out."
    notes = [f"A case solves a similar one if it has {describe_threshold(space.threshold)}."]
    if len(rows) < len(cases):
        notes.append(
            f"Duplicates and contradictions were sought among all cases, and the rest in a random sample of "
            f"{len(rows):,}. A sample is thinner than the whole, so competence may be understated."
        )
    figures = len(cases), len(rows), competence.figure, int((competence.sizes == 1).sum())
    groups = _groups(competence, named)
    return Findings(summary, *figures, groups, thin, duplicates, contradictions, leaks, mislabelled, notes)


def _list(found: Array, gravity: Array, describe: Callable[[int], Entry]) -> Listing[Entry]:
    """The entries where `found` holds, the gravest first."""
    chosen = np.flatnonzero(found)
    first = chosen[np.argsort(-gravity[chosen], kind="stable")[:MOST_LISTED]]
    return Listing(len(chosen), [describe(entry) for entry in first.tolist()])


def _groups(competence: Competence, names: Array) -> Listing[CompetenceGroup[int]]:
    solved = np.bincount(competence.solvers[competence.solvers >= 0], minlength=len(names))

    def describe(group: int) -> CompetenceGroup[int]:
        figures = competence.sizes, competence.densities, competence.coverages, competence.reliabilities
        size, density, coverage, reliability = (values[group].item() for values in figures)
        typical = np.argmax(np.where(competence.groups == group, solved, -1))
        return CompetenceGroup(size, density, coverage, reliability, int(names[typical]))

    return _list(competence.sizes > 1, competence.sizes, describe)


def _suspects(
    confidence: Array, competence: Competence, nearest: Neighbours, names: Array
) -> Listing[Suspect[int]]:
    def describe(case: int) -> Suspect[int]:
        return Suspect(int(names[case]), float(confidence[case]), names[nearest.cases[case, :3]].tolist())

    outvoted = (competence.solvers >= 0).sum(axis=1) <= 1
    return _list((confidence < DOUBTFUL) & outvoted, -confidence, describe)


def _thin_regions(
    points: Array, nearest: Neighbours, features: Array, names: Array
) -> Listing[ThinRegion[int]]:
    """`features` names the feature of each axis."""
    reach = nearest.distances.mean(axis=1, dtype=float)
    # Most cases may have exact copies, and then any distance at all would seem vast.
    remoteness = reach / (np.median(reach[reach > 0]) if reach.any() else 1)
    thin = remoteness > THIN
    regions = components(nearest.cases, thin[:, None] & thin[nearest.cases])
    worst = np.zeros(len(points))
    np.maximum.at(worst, regions, remoteness)

    def describe(region: int) -> ThinRegion[int]:
        members = np.flatnonzero(regions == region)
        members = members[np.argsort(-remoteness[members], kind="stable")]
        gaps = ((points[nearest.cases[members[0]]] - points[members[0]]) ** 2).sum(axis=0)
        widest = np.argsort(-gaps)[: (gaps >= 0.2 * gaps.max()).sum()]
        differing = list(dict.fromkeys(features[widest].tolist()))[:3]
        return ThinRegion(
            len(members), float(worst[region]), differing, names[members[:MOST_IN_ENTRY]].tolist()
        )

    return _list(worst > THIN, worst, describe)


def _codes(values: Array) -> Array:
    """A number for each distinct value, ascending for numbers. Missing values share one."""
    if values.dtype != object:
        return np.asarray(np.unique(values, return_inverse=True)[1])
    known: dict[str | None, int] = {}
    return np.array([known.setdefault(value, len(known)) for value in values.tolist()], np.int64)


def _same_problems(table: Table) -> tuple[Array, Array]:
    """The rows that equal another in every feature, and a code for each one's problem."""
    rows, problems = np.arange(len(table)), np.zeros(len(table), np.int64)
    for values in table.columns().values():
        problems = _codes(problems * len(table) + _codes(values[rows]))
        shared = np.bincount(problems)[problems] > 1
        rows, problems = rows[shared], problems[shared]
    return rows, _codes(problems)


def _repeats(
    cases: Cases, space: SolutionSpace, names: Array
) -> tuple[Listing[SameProblem[int]], Listing[SameProblem[int]]]:
    """Duplicates, and contradictions."""
    rows, problems = _same_problems(cases.table)
    solutions = cases.solutions[rows]

    def listing(sets: Array, found: Array) -> Listing[SameProblem[int]]:
        def describe(code: int) -> SameProblem[int]:
            members = rows[sets == code]
            members = members[np.argsort(cases.solutions[members], kind="stable")]
            # From the lowest solution to the highest, so that a contradiction shows in the few listed.
            spread = np.linspace(0, len(members) - 1, min(len(members), MOST_IN_ENTRY)).round().astype(int)
            return SameProblem(len(members), names[members[spread]].tolist())

        return _list(found, np.bincount(sets), describe)

    copies = _codes(problems * len(cases) + _codes(solutions))
    low, high = (np.full(problems.max(initial=-1) + 1, start) for start in (np.inf, -np.inf))
    np.minimum.at(low, problems, solutions)
    np.maximum.at(high, problems, solutions)
    return listing(copies, np.bincount(copies) > 1), listing(problems, ~space.solves(low, high))


def _leaks(cases: Cases) -> Listing[Leak]:
    # Shuffled, or a file sorted by its target would put like solutions side by side within each tie.
    cases = cases.take(np.random.default_rng(0).permutation(len(cases))[:20_000])
    columns = cases.table.columns()
    classes = cases.labels is not None
    figures = np.array([dependence(_codes(values), cases.solutions, classes) for values in columns.values()])
    return _list(figures >= LEAKING, figures, lambda at: Leak(list(columns)[at], float(figures[at])))


def dependence(values: Array, solutions: Array, classes: bool) -> float:
    """How much more alike solutions are than by chance, between cases that are adjacent in a feature's order.

    For numbers this is in essence Chatterjee's coefficient. It needs no model, and finds any shape.
    """
    ordered, count = solutions[np.argsort(values, kind="stable")], len(solutions)
    if classes:
        steps, sizes = ordered[1:] != ordered[:-1], np.bincount(solutions)
        chance = sizes @ (count - sizes) / (count * (count - 1))
    else:
        placed = ranks(ordered)
        steps = abs(np.diff(placed))
        chance = 2 * np.sort(placed) @ (2 * np.arange(count) - count + 1) / (count * (count - 1))
    return float(1 - steps.mean() / chance) if chance else 0.0
