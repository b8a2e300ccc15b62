"""A typed client of the service. It imports none of the server."""

from casetwin.client.client import Client
from casetwin.client.errors import BadInput, CasetwinError, JobFailed, Refused, StillRunning, Unreachable
from casetwin.client.results import Prediction, Predictions

__all__ = [
    "BadInput",
    "CasetwinError",
    "Client",
    "JobFailed",
    "Prediction",
    "Predictions",
    "Refused",
    "StillRunning",
    "Unreachable",
]
