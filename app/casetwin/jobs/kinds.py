"""What a worker does. Names, not imports: only a job's own process pays for its libraries."""

from casetwin.jobs.actions import Kind

JOBS: dict[Kind, str] = {
    "train": "casetwin.models.training:train",
    "rebuild": "casetwin.erasure.jobs:rebuild",
    "compare": "casetwin.reports.jobs:compare",
    "health": "casetwin.reports.jobs:health",
    "score": "casetwin.scoring.job:score",
}
"""Each takes an `Attempt`, and ends by publishing its work in `attempt.finish()`."""

CHORES: dict[str, float] = {
    "casetwin.storage.blobs:sweep": 600,
    "casetwin.case_bases.chores:sweep": 600,
    "casetwin.webhooks.chores:deliver": 0.5,
    "casetwin.reviews.chores:expire": 2,
    "casetwin.monitoring.chores:watch": 5,
    "casetwin.predictions.chores:prune": 600,
    "casetwin.scoring.chores:expire": 600,
    "casetwin.console.chores:sweep": 600,
}
"""Each takes the `Service`, runs this many seconds apart, and is safe in many workers at once."""
