from typing import Any

from casetwin.files.schema import Schema
from casetwin_models.cases import Cases
from casetwin_models.twin import Twin


def describe(twin: Twin, cases: Cases, schema: Schema) -> dict[str, Any]:
    return {}
