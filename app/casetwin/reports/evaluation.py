from typing import Any

from casetwin_models.cases import Cases
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation


def evaluate(twin: Twin, cases: Cases, validation: Validation, notes: list[str]) -> dict[str, Any]:
    return {}
