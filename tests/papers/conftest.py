import numpy as np
import pytest

from casetwin_models.cases import Answers, Evidence
from casetwin_models.memory import Memory
from casetwin_models.parts import Lesson


@pytest.fixture(scope="session")
def lesson():
    """Makes a lesson from points as they are, so that distances can be worked out on paper."""

    def make(points, solutions, confidence=None, labels=None, answers=None, tolerance=None, **options):
        points = np.array(points, np.float32).reshape(len(solutions), -1)
        memory = Memory.of(points, np.array(solutions), labels)
        if confidence is not None:
            memory.confidence = np.array(confidence, float)
        given = memory.solutions if answers is None else np.array(answers)
        return Lesson(memory, Evidence(np.arange(len(points)), Answers(given)), tolerance, options)

    return make
