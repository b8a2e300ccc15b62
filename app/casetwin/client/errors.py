"""Everything that the client raises."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from casetwin.client.results import Prediction


class CasetwinError(Exception):
    """`detail` names the cause and the remedy."""

    answered: "Sequence[Prediction]" = ()
    """When a batch fails part of the way: the predictions that were made, and recorded, before that."""

    def __init__(self, detail: str, *facts: object) -> None:
        super().__init__(detail, *facts)
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class BadInput(CasetwinError, ValueError):
    """An argument cannot be sent, so nothing was."""


class Refused(CasetwinError):
    """The service answered with an error."""

    def __init__(self, detail: str, status: int, request_id: str | None = None) -> None:
        super().__init__(detail, status, request_id)
        self.status, self.request_id = status, request_id


class Unreachable(CasetwinError):
    """No answer came from the service."""


class JobFailed(CasetwinError):
    """A training or another job ended without its result."""


class StillRunning(CasetwinError, TimeoutError):
    """The wait for a job ran out. The job goes on."""
