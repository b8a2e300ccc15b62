"""The stretch of time that a document covers."""

import math
import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row

from casetwin.monitoring.shapes import View, Width
from casetwin.monitoring.tallying import DAY, HOUR, MINUTE, MINUTES_KEPT, finest, next_span, rounded
from casetwin.predictions.ids import id_at
from casetwin.predictions.records import seconds_of
from casetwin.problems import Invalid

WIDTHS: dict[Width, int] = {"minute": MINUTE, "hour": HOUR, "day": DAY}
USUAL_DAYS = 30
USUAL_BUCKETS, MOST_BUCKETS = 75, 400


@dataclass(frozen=True, slots=True)
class Period:
    """Whole buckets, and within them the span whose predictions can have a truth."""

    bucket: Width
    starts: range
    due: tuple[int, int]

    @property
    def whole(self) -> tuple[int, int]:
        return self.starts.start, self.starts.stop


def due_until(model: Row[Any]) -> int | None:
    """Predictions from this moment on are too young for an outcome. It is a bound of the tallies."""
    if not (delay := model.loop["outcome_delay"]):
        return None
    moment = time.time() - delay
    return rounded(moment, finest(moment))


def choose(db: Connection, model: Row[Any], view: View, retention_days: float | None) -> Period:
    now = time.time()
    until = min(seconds_of(view.until), now) if view.until else now
    if view.since:
        since = max(seconds_of(view.since), 0)
    else:
        first = next_span(db, model.id, id_at(until - USUAL_DAYS * DAY), id_at(until))
        since = first[0] if first else max(until - HOUR, 0)
    if since >= until:
        raise Invalid("The period is empty. Give a `since` that is before `until`, and not in the future.")

    def starts(width: int) -> range:
        return range(rounded(since, width), math.ceil(until / width) * width, width)

    kept = [name for name, width in WIDTHS.items() if width >= finest(since)]
    bucket = view.bucket or next((name for name in kept if len(starts(WIDTHS[name])) <= USUAL_BUCKETS), "day")
    if bucket not in kept:
        raise Invalid(f"Minutes are kept for {MINUTES_KEPT // DAY} days. Ask for hours, or a later `since`.")
    if len(found := starts(WIDTHS[bucket])) > MOST_BUCKETS:
        raise Invalid(
            f"The period has {len(found):,} {bucket}s, and a document at most {MOST_BUCKETS} buckets. "
            "Shorten it, or ask for a wider `bucket`."
        )
    # Pruned predictions stay in the volumes, but their truths have gone with them.
    pruned = 0 if retention_days is None else now - retention_days * DAY
    due = due_until(model)
    return Period(
        bucket,
        found,
        (
            max(found.start, rounded(pruned, finest(pruned))),
            found.stop if due is None else min(found.stop, due),
        ),
    )
