"""Uploads take turns, since each is held in memory while it is read."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from casetwin.files import limits
from casetwin.problems import Unavailable

_reading = threading.Semaphore(limits.READ_AT_ONCE)
# A waiting upload holds one of the threads that all requests share.
_in_hand = threading.Semaphore(limits.UPLOADS_IN_HAND)


@contextmanager
def turn() -> Iterator[None]:
    if not _in_hand.acquire(blocking=False):
        raise Unavailable(f"{limits.UPLOADS_IN_HAND} other files are being read or waiting. Retry shortly.")
    try:
        with _reading:
            yield
    finally:
        _in_hand.release()
