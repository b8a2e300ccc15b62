"""Made-up problems whose truth is known, and a black box that was trained elsewhere."""

from dataclasses import dataclass, replace

import numpy as np

from casetwin_models.cases import Answers, Cases, Evidence
from casetwin_models.table import Feature, Table
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation


def table_of(numbers=None, **categories):
    """Numbers are named x0, x1 and so on."""
    rows = len(numbers if numbers is not None else next(iter(categories.values())))
    numbers = np.empty((rows, 0)) if numbers is None else np.asarray(numbers, float)
    features = [Feature(f"x{at}", "number") for at in range(numbers.shape[1])]
    features += [Feature(name, "category") for name in categories]
    block = np.array(list(categories.values()), object).reshape(len(categories), rows).T
    return Table(tuple(features), numbers, block)


@dataclass
class World:
    """The first `known` rows are cases, and the rest are queries."""

    everything: Cases
    given: Answers
    known: int
    unlearned: np.ndarray | None = None

    @property
    def cases(self):
        return self.everything.take(slice(self.known))

    @property
    def queries(self):
        return self.everything.table.take(slice(self.known, None))

    @property
    def answers(self):
        return self.given.take(slice(self.known, None))

    @property
    def truths(self):
        return self.everything.solutions[self.known :]

    def changed(self, **fields):
        return replace(self, everything=replace(self.everything, **fields))

    def fit(self, **settings):
        rows = np.arange(self.known) if self.unlearned is None else self.unlearned
        evidence = Evidence(rows, self.given.take(rows))
        return Twin(**settings).fit(self.cases, evidence, choose_validation(self.cases))

    def assess(self, twin, cases=3):
        return twin.assess(self.queries, self.answers, cases)

    def right(self, twin):
        holds = twin.tolerance_.holds if twin.tolerance_ else np.equal
        return holds(self.answers.solutions, self.truths)

    def covered(self, assessment):
        if assessment.plausible is not None:
            return assessment.plausible[np.arange(len(self.truths)), self.truths]
        return (assessment.interval[:, 0] <= self.truths) & (self.truths <= assessment.interval[:, 1])


def numbers(known=600, seed=0, features=3, noise=0.3, flaw=0.3, shape=lambda values: values, asked=2000):
    """Noise grows with x1, and the black box runs high where x2 is above 1."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(known + asked, features))
    signal = 2 * x[:, 0] + np.sin(2 * x[:, 1])
    truths = signal + noise * np.exp(x[:, 1] / 2) * random.normal(size=len(x))
    answers = signal + flaw * (3 * (x[:, 2] > 1) + random.normal(size=len(x)) / 2)
    return World(Cases(table_of(x), shape(truths)), Answers(shape(answers)), known)


def classes(known=600, seed=0, labels=3, features=4, sharpness=2.0, lead=0.0, flipped=0.0, asked=2000):
    """The black box is overconfident and a little off. `lead` makes the first label the common one."""
    random = np.random.default_rng(seed)
    x, directions = random.normal(size=(known + asked, features)), random.normal(size=(4, labels))
    directions -= directions.mean(axis=1, keepdims=True)
    scores = sharpness * x[:, :4] @ (directions / np.linalg.norm(directions, axis=0))
    scores[:, 0] += lead
    truths = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    truths = np.where(random.random(len(x)) < flipped, random.integers(labels, size=len(x)), truths)
    scores = 2 * scores + random.normal(size=scores.shape)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    answers = Answers(odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True))
    return World(Cases(table_of(x), truths, tuple(f"kind {at}" for at in range(labels))), answers, known)


def without_probabilities(world):
    return replace(world, given=Answers(world.given.solutions))


def guessing(seed):
    world = numbers(seed=seed)
    return replace(world, given=Answers(np.random.default_rng(99).permutation(world.given.solutions)))


def many_values(seed):
    """A category with thousands of values, each of which shifts the truth. The black box ignores it."""
    world, random = numbers(2500, seed), np.random.default_rng(seed + 1)
    shops = random.integers(3000, size=len(world.everything))
    table = table_of(world.everything.table.numbers, shop=[f"shop {shop}" for shop in shops])
    return world.changed(
        table=table, solutions=world.everything.solutions + random.normal(size=3000)[shops] / 2
    )


def mostly_learned(seed):
    """3% positives, and a classifier that has learned nine cases in ten."""
    world = classes(3000, seed, labels=2, sharpness=1.2, lead=5.7)
    return replace(world, unlearned=np.arange(0, 3000, 10))


HARD = {
    "30 cases": lambda seed: numbers(30, seed),
    "30 cases of classes": lambda seed: classes(30, seed),
    "almost no errors": lambda seed: classes(seed=seed, labels=2, sharpness=60),
    "a guessing black box": guessing,
    "heavy label noise": lambda seed: classes(seed=seed, flipped=0.6),
    "labels without probabilities": lambda seed: without_probabilities(classes(seed=seed)),
    "a 1% minority": lambda seed: classes(1500, seed, labels=2, sharpness=1, lead=6.4),
    "100 classes": lambda seed: classes(1000, seed, labels=100, sharpness=12),
    "500 features": lambda seed: numbers(600, seed, features=500),
    "thousands of values": many_values,
    "a skewed target": lambda seed: numbers(seed=seed, shape=np.exp),
    "a mostly learned case base": mostly_learned,
}
