"""Models, their versions and their policies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Unpack

from casetwin.client.connection import Connection, at
from casetwin.client.errors import BadInput
from casetwin.client.jobs import Jobs, Progress, follow
from casetwin.client.options import LoopSettings, Solution, TrainSettings
from casetwin.client.reports import Comparison, Monitoring, Report, Retained, Trial
from casetwin.client.results import Job, Model, Routed, Thresholds, Version
from casetwin.client.values import given


@dataclass(frozen=True)
class Models:
    _api: Connection

    def train(
        self,
        name: str,
        case_base: str | None = None,
        *,
        wait: bool = True,
        progress: Progress | None = None,
        **settings: Unpack[TrainSettings],
    ) -> Version:
        """Train the first version, which goes live, or the next, which inherits the settings left out."""
        ordered = self._api.post(Version, at("models"), given(name=name, case_base=case_base) | settings)
        return self.wait(name, ordered.version, progress=progress) if wait else ordered

    def wait(
        self, name: str, version: int, *, progress: Progress | None = None, timeout: float | None = None
    ) -> Version:
        """The version, once it is ready."""
        what = f"The training of {name} version {version}"
        return follow(lambda: self.version(name, version), what, progress, timeout)

    def cancel(self, name: str, version: int) -> Version:
        return self._api.post(Version, at("models", name, "versions", version, "cancel"))

    def list(self) -> Iterator[Model]:
        return self._api.pages(Model, at("models"))

    def get(self, name: str) -> Model:
        return self._api.get(Model, at("models", name))

    def change(self, name: str, **settings: Unpack[LoopSettings]) -> Model:
        return self._api.read(Model, self._api.call("PATCH", at("models", name), settings))

    def delete(self, name: str, version: int | None = None, *, with_predictions: bool = False) -> None:
        """Delete the model, or one version that is not live."""
        path = at("models", name) if version is None else at("models", name, "versions", version)
        self._api.call("DELETE", path, query={"with_predictions": with_predictions})

    def versions(self, name: str) -> Iterator[Version]:
        """Newest first."""
        return self._api.pages(Version, at("models", name, "versions"))

    def version(self, name: str, version: int | None = None) -> Version:
        """The live one by default, here and wherever a version may be left out."""
        return self._api.get(Version, self._of_version(name, version))

    def promote(self, name: str, version: int) -> Model:
        return self._api.post(Model, at("models", name, "promote"), {"version": version})

    def roll_back(self, name: str) -> Model:
        return self._api.post(Model, at("models", name, "rollback"))

    def policy(self, name: str, version: int | None = None) -> Thresholds:
        return self._api.get(Thresholds, at("models", name, "policy"), version=version)

    def set_policy(
        self,
        name: str,
        *,
        min_confidence: float | None = None,
        max_error_rate: float | None = None,
        review_budget: float | None = None,
        by_label: Mapping[Any, Mapping[str, float]] | None = None,
    ) -> Thresholds:
        """Replace the whole policy. Nothing is trained again."""
        rule = given(
            min_confidence=min_confidence, max_error_rate=max_error_rate, review_budget=review_budget
        )
        if not rule:
            raise BadInput("A policy needs one of min_confidence, max_error_rate and review_budget.")
        policy = rule | given(by_label=by_label)
        return self._api.read(Thresholds, self._api.call("PUT", at("models", name, "policy"), policy))

    def what_if(
        self, name: str, threshold: float, *, label: Solution | None = None, version: int | None = None
    ) -> Routed:
        """The share reviewed and the error among the accepted, had this been the threshold."""
        path = at("models", name, "what-if")
        return self._api.get(Routed, path, threshold=threshold, label=label, version=version)

    def report(self, name: str, version: int | None = None) -> Report:
        """Whether to trust the version's confidence, measured on held-out answers."""
        return self._api.get(Report, f"{self._of_version(name, version)}/report")

    def compare(
        self, name: str, version: int | None = None, *, progress: Progress | None = None
    ) -> Comparison:
        """Try every method, baseline and reasoner on the version's cases."""
        path = f"{self._of_version(name, version)}/comparison"
        Jobs(self._api).wait(self._api.post(Job, path).id, progress=progress)
        return self._api.get(Comparison, path)

    def monitor(
        self,
        name: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        bucket: Literal["minute", "hour", "day"] | None = None,
        version: int | None = None,
        segment: str | None = None,
    ) -> Monitoring:
        """How the model is doing, over all its versions unless one is named."""
        path = at("models", name, "monitoring")
        return self._api.get(
            Monitoring, path, since=since, until=until, bucket=bucket, version=version, segment=segment
        )

    def retain(
        self,
        name: str,
        *,
        verdicts: bool = False,
        withhold: float | None = None,
        wait: bool = True,
        progress: Progress | None = None,
    ) -> Retained:
        """Turn outcomes, and verdicts if asked, into cases, and train a version. It is not promoted."""
        wanted = given(verdicts=verdicts, withhold=withhold)
        retained = self._api.post(Retained, at("models", name, "retain"), wanted)
        if wait and retained.version:
            self.wait(name, retained.version, progress=progress)
        return retained

    def trial(self, name: str, version: int, *, against: int | None = None) -> Trial:
        """Compare a version that retaining made with the live one, on the predictions withheld from it."""
        return self._api.get(Trial, at("models", name, "versions", version, "trial"), against=against)

    def rebuild(self, name: str, version: int) -> Job:
        """Try again to train a version without its erased cases, after the erasure's own job failed."""
        return self._api.post(Job, at("models", name, "versions", version, "rebuild"))

    def _of_version(self, name: str, version: int | None) -> str:
        if version is None:
            model = self.get(name)
            # With none live, the service says what became of the latest.
            version = model.live or model.latest
        return at("models", name, "versions", version)
