"""Awkward tables, storage, and the rules of the interface."""

import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
import pytest

from casetwin_models.cases import Answers, Unsuitable
from casetwin_models.explain import summaries
from casetwin_models.results import Assessment
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin
from reasoning import worlds


def texts(values):
    return [f"level {value:.0f}" for value in values]


TABLES = {
    "only categories": lambda x: worlds.table_of(a=texts(x[:, 0]), b=texts(x[:, 1])),
    "constant and empty columns": lambda x: worlds.table_of(
        np.c_[x, np.ones(len(x)), np.full(len(x), np.nan)], same=["a"] * len(x), empty=[None] * len(x)
    ),
    "nothing varies": lambda x: worlds.table_of(np.ones((len(x), 1))),
    "exact duplicates": lambda x: worlds.table_of(np.sign(x[:, :2])),
    "missing values": lambda x: worlds.table_of(np.where(x[:, ::-1] > 0.5, np.nan, x)),
    "huge and tiny values": lambda x: worlds.table_of(x[:, :3] * [1e100, 1e-100, 1e300]),
    "one wild value": lambda x: worlds.table_of(np.r_[x[:1] * 1e30, x[1:]]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make", [worlds.numbers, worlds.classes])
@pytest.mark.parametrize("shape", TABLES)
def test_any_table_gives_honest_figures(make, shape):
    world = make(760, asked=1000)
    world = world.changed(table=TABLES[shape](world.everything.table.numbers))
    twin = world.fit()
    assessment = world.assess(twin)
    assert assessment.confidence.mean() == pytest.approx(world.right(twin).mean(), abs=0.06)
    assert world.covered(assessment).mean() > 0.85
    assert assessment.unfamiliar.mean() < 0.02
    assert np.isfinite(assessment.explanation.indicators).all()
    assert "nan" not in " ".join(summaries(twin, world.queries, world.answers, assessment))


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e15, 0), (1, 1.7e9)])
def test_the_targets_unit_does_not_change_the_confidence(scale, offset):
    worlds_ = [worlds.numbers(760, shape=lambda y, a=a, b=b: y * a + b) for a, b in ((1, 0), (scale, offset))]
    plain, other = (
        world.assess(world.fit(tolerance=Tolerance(absolute=float(size)))).confidence
        for world, size in zip(worlds_, (1, scale), strict=True)
    )
    assert abs(plain - other).mean() < 0.02


def test_a_class_with_one_case_or_none_works():
    world = worlds.without_probabilities(worlds.classes(100))
    world.everything.solutions[3] = 3
    world = world.changed(labels=(*world.cases.labels, "once", "never"))
    assessment = world.fit().assess(world.queries.take(slice(2)), Answers(np.array([3, 4])))
    assert assessment.explanation.cases[:, 3].tolist() == [3, -1]
    assert (assessment.confidence < 0.5).all()


def assert_same(one, other):
    np.testing.assert_equal(asdict(one), asdict(other))


def test_a_rows_figures_do_not_depend_on_its_batch_or_thread(of_either):
    world, twin = of_either
    table, answers = world.everything.table, world.given  # more rows than are assessed at once
    parts = [slice(0, 1), slice(1, 8), slice(8, 8), slice(8, 901), slice(901, None)]
    with ThreadPoolExecutor(4) as pool:
        apart = list(pool.map(lambda part: twin.assess(table.take(part), answers.take(part)), parts))
    assert_same(Assessment.join(apart), twin.assess(table, answers))


def test_leaving_out_the_explanation_changes_no_figure(of_either):
    world, twin = of_either
    assert_same(world.assess(twin, cases=0), replace(world.assess(twin), explanation=None))


def test_a_twin_stored_as_json_and_plain_arrays_answers_the_same(of_either):
    world, twin = of_either

    def write(array):
        assert array.dtype.kind in "fiub"
        return {"hex": array.tobytes().hex(), "dtype": array.dtype.str, "shape": array.shape}

    def read(value):
        return (
            np.frombuffer(bytes.fromhex(value["hex"]), value["dtype"]).reshape(value["shape"])
            if "hex" in value
            else value
        )

    state = json.loads(json.dumps(twin.state(), default=write, allow_nan=False), object_hook=read)
    restored = Twin.from_state(state)
    assert_same(world.assess(restored), world.assess(twin))
    assert (restored.tolerance_, restored.tolerance_is_default_) == (
        twin.tolerance_,
        twin.tolerance_is_default_,
    )
    with pytest.raises(Unsuitable, match="Upgrade"):
        Twin.from_state(state | {"format": 999})


def test_fitting_again_gives_the_same_twin(of_numbers):
    world, twin = of_numbers
    assert_same(world.assess(world.fit()), world.assess(twin))


def test_serving_needs_no_training_library_and_compiles_nothing_after_warming(
    of_numbers, of_classes, tmp_path
):
    asked = [(twin.state(), world.queries, world.answers) for world, twin in (of_numbers, of_classes)]
    np.save(tmp_path / "asked.npy", np.array({"asked": asked}))
    script = """
import sys, numpy
from casetwin_models import explain, policy
from casetwin_models.twin import Twin, warm_up

def signatures():
    modules = [module for name, module in sys.modules.items() if name.startswith("casetwin_models")]
    return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

warm_up()
warmed = signatures()
for state, table, answers in numpy.load(sys.argv[1], allow_pickle=True).item()["asked"]:
    twin = Twin.from_state(state)
    for rows in (slice(1), slice(None), slice(None, None, 2)):
        twin.assess(table.take(rows), answers.take(rows))
print(warmed > 0, signatures() - warmed, {"sklearn", "scipy.stats", "faiss"} & set(sys.modules))
"""
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "asked.npy"], capture_output=True, text=True
    )
    assert done.stdout.strip() == "True 0 set()", done.stderr


def test_memory_grows_no_faster_than_the_cases(of_numbers):
    def peak(known):
        world = worlds.numbers(known, asked=0)
        tracemalloc.start()
        world.fit()
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(50_000) < min(4 * peak(12_500), 300e6)


@pytest.mark.parametrize(
    ("settings", "labels", "words"),
    [
        ({"tolerance": Tolerance(absolute=1)}, ("a", "b"), "applies to numbers"),
        ({"reasoner": "oracle"}, None, "no reasoner 'oracle'"),
        ({"method": "hunch"}, None, "no method 'hunch'"),
        ({"options": {"k": 3}}, None, "'k' does not apply"),
        ({"level": 90}, None, "between 0 and 1"),
        ({"weights": {"x9": 1}}, None, "'x9', which is not a feature"),
        ({"weights": {"x0": -1}}, None, "0 or more"),
        ({"weights": {"x0": 0}}, None, "Every feature has weight 0"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(settings, labels, words):
    with pytest.raises(Unsuitable, match=words):
        Twin(**settings).check(labels, ["x0"])


def test_answers_that_do_not_fit_are_refused(of_numbers, of_classes):
    one, three = worlds.table_of(np.zeros((1, 3))), np.full((1, 3), 1 / 3)
    four = worlds.table_of(np.zeros((1, 4)))
    for (_, twin), table, answers, words in [
        (of_numbers, one, Answers(np.array([np.nan])), "NaN or infinite"),
        (of_numbers, one, Answers(np.zeros(2)), "one answer for each row"),
        (of_numbers, four, Answers(np.zeros(1)), "x0, x1, x2"),
        (of_classes, four, Answers(np.array([3]), three), "not a label"),
        (of_classes, four, Answers(np.array([0])), "Give them with each answer"),
        (of_classes, four, Answers(np.array([0]), three * np.nan), "probabilities do not fit"),
    ]:
        with pytest.raises(Unsuitable, match=words):
            twin.assess(table, answers)


def test_too_little_evidence_is_refused_with_the_number_needed():
    with pytest.raises(Unsuitable, match="Add 6"):
        replace(worlds.numbers(100), unlearned=np.arange(4)).fit()


@pytest.mark.parametrize(("reasoner", "method"), [(None, "naive"), ("auto", "naive"), ("knn", "calibrated")])
def test_named_parts_still_give_a_probability(reasoner, method):
    world = worlds.numbers(760)
    twin = world.fit(reasoner=reasoner, method=method)
    assessment = world.assess(twin)
    assert twin.reasoner == (reasoner or "nearest")
    assert (assessment.score is None) == (method == "calibrated")
    assert assessment.confidence.mean() == pytest.approx(world.right(twin).mean(), abs=0.04)
