"""The client: the calls that a program makes most, and a group of calls for each other thing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, Unpack

import httpx2

from casetwin.client import predictions
from casetwin.client.black_boxes import BlackBoxes
from casetwin.client.building import build
from casetwin.client.case_bases import CaseBases
from casetwin.client.connection import Connection, at, require_writable
from casetwin.client.errors import BadInput
from casetwin.client.jobs import Jobs, Progress
from casetwin.client.keys import Keys
from casetwin.client.models import Models
from casetwin.client.options import BuildOptions, QueryOptions, ReadOptions, Solution, TrainedOn
from casetwin.client.outcomes import Outcomes
from casetwin.client.results import Erasure, Prediction, Predictions, Scoring, Version
from casetwin.client.reviews import Reviews
from casetwin.client.scorings import Scorings
from casetwin.client.values import File, Rows, Table, given, row
from casetwin.client.webhooks import Webhooks

DEFAULT_URL = "http://127.0.0.1:8000"


class Client:
    """Calls a casetwin service. Threads may share one.

    `url` and `key` default to CASETWIN_URL and CASETWIN_KEY. `timeout` is the seconds of silence after
    which a try is given up, and `retries` how often a request that is safe to repeat is tried again.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 4,
        transport: httpx2.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("CASETWIN_URL") or DEFAULT_URL
        if not (key := (key or os.environ.get("CASETWIN_KEY", "")).strip()):
            raise BadInput("No key was given. Pass `key`, or set CASETWIN_KEY.")
        self._api = api = Connection(url, key, timeout, retries, transport)
        self.url = api.url
        self.case_bases = CaseBases(api)
        self.black_boxes = BlackBoxes(api)
        self.models = Models(api)
        self.predictions = predictions.Records(api)
        self.reviews = Reviews(api)
        self.outcomes = Outcomes(api)
        self.webhooks = Webhooks(api)
        self.scorings = Scorings(api)
        self.jobs = Jobs(api)
        self.keys = Keys(api)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._api.http.close()

    def check(self) -> None:
        """Raise unless the service is ready to answer."""
        self._api.call("GET", "/health/ready")

    def train(
        self,
        name: str,
        table: Table,
        target: str,
        *,
        promote: bool | None = None,
        progress: Progress | None = None,
        **options: Unpack[BuildOptions],
    ) -> Version:
        """Register the table as a case base, and train a model on it.

        If a model of this name is live already, `promote` must say whether the new version takes over.
        """
        return build(self, name, table, target, None, promote, progress, options)

    def deploy(
        self,
        name: str,
        model: Any,
        table: Table,
        target: str,
        *,
        trained_on: TrainedOn,
        promote: bool | None = None,
        progress: Progress | None = None,
        **options: Unpack[BuildOptions],
    ) -> Version:
        """`train`, with your own black box: a fitted scikit-learn model, or an ONNX or skops file.

        `trained_on` says which of the table's cases it has learned. Its answers to those would make its
        confidence too high, so there is no default.
        """
        if model is None:
            raise BadInput("`model` is None. Give a fitted model, or call `train` for a builtin one.")
        options["black_box"] = {**options.get("black_box", {}), "trained_on": trained_on}
        return build(self, name, table, target, model, promote, progress, options)

    def predict(
        self,
        model: str,
        features: Mapping[str, Any],
        *,
        solution: Solution | None = None,
        probabilities: Mapping[Any, float] | None = None,
        black_box_version: str | None = None,
        reference: str | int | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[QueryOptions],
    ) -> Prediction:
        """Answer one query. `solution` and `probabilities` are those of a supplied black box."""
        body = given(
            features=row(features, "`features`"),
            solution=solution,
            probabilities=None if probabilities is None else row(probabilities, "`probabilities`"),
            black_box_version=black_box_version,
            reference=predictions.as_reference(reference),
            **options,
        )
        key = predictions.idempotency(idempotency_key)
        answer = self._api.call("POST", at("models", model, "predict"), body, idempotency_key=key)
        return self._api.read(Prediction, answer)

    def predict_batch(
        self,
        model: str,
        table: Rows,
        *,
        solutions: Iterable[Solution] | None = None,
        probabilities: Rows | None = None,
        black_box_version: str | None = None,
        references: Iterable[str | int | None] | None = None,
        idempotency_key: str | None = None,
        **options: Unpack[QueryOptions],
    ) -> Predictions:
        """Answer any number of rows, in order. `probabilities` has a column for each label."""
        items = predictions.items_of(table, solutions, probabilities, references, black_box_version)
        key = predictions.idempotency(idempotency_key)
        return predictions.ask(self._api, model, table, items, given(**options), key)

    def score(
        self,
        model: str,
        table: Table,
        to: File,
        *,
        version: int | None = None,
        queue_reviews: bool = False,
        progress: Progress | None = None,
        **options: Unpack[ReadOptions],
    ) -> Scoring:
        """Score a table as a job, into a CSV file. A bad row gets an `error` and stops no other."""
        require_writable(Path(to))
        started = self.scorings.start(model, table, version=version, queue_reviews=queue_reviews, **options)
        done = self.scorings.wait(started.id, progress=progress)
        self.scorings.download(done.id, to)
        self.scorings.delete(done.id)
        return done

    def erase_case(self, case_base: str, id: str | int) -> Erasure:
        """Take a case out of every answer and all stored data, for good."""
        return self._api.post(Erasure, at("erasures"), {"case_base": case_base, "case": str(id)})

    def erase_reference(self, model: str, reference: str | int) -> Erasure:
        """Erase the predictions with this reference, and the cases that were made from them."""
        subject = {"model": model, "reference": predictions.as_reference(reference)}
        return self._api.post(Erasure, at("erasures"), subject)
