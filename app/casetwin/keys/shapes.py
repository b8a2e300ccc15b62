from typing import Self

from pydantic import Field, model_validator

from casetwin.keys.key import Role
from casetwin.web.shapes import Body, Document, Moment, Name, Words


class NewKey(Body):
    name: Words = Field(examples=["checkout service"])
    """Who or what holds the key."""
    role: Role = Field(examples=["predict"])
    models: list[Name] | None = Field(None, min_length=1, max_length=1000, examples=[["diabetes"]])
    """The only models that it may use; all when absent."""
    case_values: bool = True
    """When false, explanations show the ids of cases and none of their values."""

    @model_validator(mode="after")
    def _admins_are_unlimited(self) -> Self:
        if self.role == "admin" and (self.models or not self.case_values):
            raise ValueError("an admin key cannot be limited; use the role predict or review")
        return self


class KeyDocument(Document):
    id: str
    name: str
    role: Role
    models: list[str] | None
    case_values: bool
    created: Moment
    revoked: Moment | None


class CreatedKey(KeyDocument):
    key: str
    """The secret. It is stored hashed, and shown only this once."""
