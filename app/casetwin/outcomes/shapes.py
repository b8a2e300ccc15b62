from typing import Self

from fastapi import UploadFile
from pydantic import ConfigDict, Field, model_validator

from casetwin.files.options import ReadOptions
from casetwin.limits import BATCH_ITEMS
from casetwin.web.shapes import Body, Document, Solution, Words


class LabelChoice(Body):
    new_label: bool = False
    """Takes a label that the model does not have, which is otherwise refused as a slip."""


class NewOutcome(LabelChoice):
    solution: Solution = Field(examples=[151])
    """What turned out to be true."""


class NamedOutcome(Body):
    id: Words | None = None
    """The prediction's id."""
    reference: Words | None = None
    """Names every prediction of the model that carried it."""
    solution: Solution

    @model_validator(mode="after")
    def _has_one_name(self) -> Self:
        if (self.id is None) == (self.reference is None):
            raise ValueError("give either `id` or `reference`")
        return self


class Choices(LabelChoice):
    skip_unknown: bool = False
    """Leaves out, and counts, outcomes that match no prediction. One of them otherwise refuses all."""


class NewOutcomes(Choices):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"outcomes": [{"reference": "visit-1", "solution": 151}], "skip_unknown": True}]
        }
    )

    outcomes: list[NamedOutcome] = Field(min_length=1, max_length=BATCH_ITEMS)


class OutcomesForm(Choices, ReadOptions):
    pass


class OutcomesUpload(OutcomesForm):
    file: UploadFile
    """With a column `prediction_id`, `id` or `reference`, and one called `solution` or as the target is."""


class Receipt(Document):
    recorded: int
    """How many predictions got an outcome."""
    unknown: int
    """How many outcomes matched no prediction."""
    notes: list[str]
