"""Stated limits, set above real use. Past one, a request is refused."""

MB = 1024 * 1024

BODY_BYTES = 64 * MB
UPLOAD_BYTES = 1024 * MB
BATCH_ITEMS = 10_000
WORDS_CHARACTERS = 200
"""For a short text of the caller's own, such as a reference."""
PAGE_ITEMS = 1000
QUEUED_JOBS = 1000
FAILED_SIGN_INS_A_MINUTE = 100
OPEN_REQUESTS = 1024
WAITING_ROWS = 50_000
WAITING_BYTES = 128 * MB
