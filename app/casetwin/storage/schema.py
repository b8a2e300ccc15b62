"""Every table. Each feature declares its own; importing them here fills the metadata."""

from importlib import import_module

from casetwin.storage.database import metadata

FEATURES = [
    "keys", "events", "jobs", "case_bases", "black_boxes", "models", "reports", "predictions", "reviews",
    "outcomes", "monitoring", "webhooks", "scoring", "console", "erasure",
]  # fmt: skip

import_module("casetwin.storage.blobs")
import_module("casetwin.storage.pulse")
for feature in FEATURES:
    import_module(f"casetwin.{feature}.tables")

__all__ = ["metadata"]
