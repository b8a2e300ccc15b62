"""Runs each kernel once, on arrays of the types that fitted twins use, without fitting a twin."""

import numpy as np

from casetwin_models.bracketing import choose_cases
from casetwin_models.calibration import Calibration
from casetwin_models.cases import Answers, Cases
from casetwin_models.classification import LabelJudge
from casetwin_models.encoding import Encoder
from casetwin_models.familiarity import Familiarity
from casetwin_models.forest import Forest
from casetwin_models.likelihood import add_slopes, fill_distances
from casetwin_models.memory import Memory
from casetwin_models.named import Findings
from casetwin_models.process import Process, Similarity, Targets, in_blocks
from casetwin_models.promises import Promises
from casetwin_models.regression import NumberJudge
from casetwin_models.table import Feature, Table
from casetwin_models.tolerance import Tolerance
from casetwin_models.witnesses import Witnesses


def run_kernels() -> None:
    values, labels, first = np.arange(2.0), np.arange(2), np.zeros(1, np.int32)
    table = Table((Feature("x", "number"),), values[:, None], np.empty((2, 0), object))
    encoder = Encoder.fit(Cases(table, values))
    encoded = encoder.encode(table)
    memory = Memory.of(encoded.points, labels, 2)
    queries = memory.ask(memory.points)
    similarity = Similarity(np.ones((2, 1), np.float32), values, 1.0, 1.0)
    process = Process(similarity, Targets.fit(labels, 2), labels, in_blocks(memory.points), np.zeros((1, 64)))
    stump = Forest(first, np.array([[-2, 0]], np.int32), np.zeros(1, np.float32), first)
    hearing = (
        Witnesses(values, values, np.ones((2, 2)), None, process, stump).attach(memory).hear(queries, values)
    )
    choose_cases(queries, values, (values, values), 1, encoder.owners)
    Familiarity(1.0, 0.0, 1.0, 1.0, 1.0).doubt(encoded, hearing, values)

    of_labels = LabelJudge(np.ones(6), 1.0, np.ones(3), False)
    of_labels.judge(hearing, Answers(labels), None)
    of_labels.indicators(hearing, values)
    of_numbers, tolerance = NumberJudge(np.ones(8), np.ones(4), np.zeros((4, 15)), 1.0, 0.0), Tolerance(1.0)
    verdict = of_numbers.judge(hearing, Answers(values), tolerance)
    of_numbers.indicators(hearing, values)
    calibration = Calibration(0.0, np.ones(3), 0.1, 0.0)
    found = Findings(values, None, {}, None)
    Promises(calibration, calibration, None, 1.0, values).keep(verdict, found, values, values, tolerance)

    square = np.zeros((2, 2), np.float32)
    fill_distances(square, square, square, square)
    add_slopes(square, square, square, square, np.zeros((2, 2)))
