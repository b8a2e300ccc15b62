"""Runs each kernel once, on arrays of the types that fitted twins use, without fitting one."""

import numpy as np

from casetwin_models.bracketing import choose_cases
from casetwin_models.cases import Cases
from casetwin_models.encoding import Encoder
from casetwin_models.forest import Forest
from casetwin_models.memory import Memory
from casetwin_models.table import Feature, Table
from casetwin_models.witnesses import Witnesses


def run_kernels() -> None:
    values = np.arange(4.0)
    table = Table((Feature("x", "number"),), values[:, None], np.empty((4, 0), object))
    encoder = Encoder.fit(Cases(table, values))
    memory = Memory.of(encoder.encode(table).points, values, None)
    first = np.zeros(1, np.int32)
    stump = Forest(first, np.array([[-2, 0]], np.int32), np.zeros(1, np.float32), first)
    queries = memory.ask(memory.points)
    Witnesses(values, None, stump).attach(memory).hear(queries, values)
    choose_cases(queries, values, (values, values), 1, encoder.owners)
