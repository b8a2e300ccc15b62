"""Probes for load balancers and orchestrators."""

from fastapi import APIRouter

from casetwin.storage.pulse import take_pulse
from casetwin.web.access import Serving
from casetwin.web.shapes import Document

router = APIRouter(prefix="/health", tags=["Health"])


class Health(Document):
    status: str


@router.get("/live")
async def live() -> Health:
    """Answers while the process runs."""
    return Health(status="live")


@router.get("/ready")
def ready(service: Serving) -> Health:
    """Answers 200 when the database takes a write, and so a prediction can be recorded; otherwise 503."""
    take_pulse(service.db)
    return Health(status="ready")
