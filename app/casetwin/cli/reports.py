"""Reports, for a person to read. `--json` has every figure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from casetwin.cli.screen import NOTHING, counted, facts, notes, say, share, spelt, table
from casetwin.cli.views import routed, tolerance

if TYPE_CHECKING:
    from casetwin.client.reports import Comparison, Estimate, Figures, Health, Monitoring, Report, Trial

FEW = 8
THRESHOLDS = 5
COLOURS = {"holding": "green", "broken": "bold red", "better": "green", "worse": "red"}


def _figure(value: float | None, interval: Any = None) -> str:
    if value is None:
        return NOTHING
    return f"{value:.2f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")


def _accuracy(figures: dict[str, Any]) -> str:
    error = figures["mean_absolute_error"]
    return f"{share(figures['share_right'])} right" + (
        "" if error is None else f", mean error {spelt(error)}"
    )


def report(found: Report) -> None:
    quality = found.confidence
    say(f"{found.model}, version {found.version}", "bold")
    say(found.verdict["summary"])
    say()
    chosen = " (a default: set your own with --tolerance)" * found.tolerance_is_default
    noise = f" (chance alone leaves {share(quality['calibration_noise'])})"
    facts(
        {
            "Measured on": f"{counted(found.answers, 'held-out answer')}. {found.validation['reason']}",
            "Tolerance": found.tolerance and f"{tolerance(found.tolerance)}{chosen}",
            "Black box": _accuracy(found.black_box),
            "Second opinion": _accuracy(found.twin),
            "Ranking (AUROC)": _figure(quality["auroc"], quality["auroc_interval"]),
            "Calibration error": quality["calibration_error"] and share(quality["calibration_error"]) + noise,
            "Heaviest features": list(found.feature_weights)[:5],
            "Policy": found.routing.policy,
            **routed(found.routing),
        }
    )
    say()
    rows = [(each.label, each.threshold, *routed(each.answered).values()) for each in found.routing.classes]
    if rows:
        table(["answer", "accepts from", "sent to review", "wrong among accepted"], rows)
    else:
        curve = found.risk_coverage
        points = sorted(curve, key=lambda point: -point["share_accepted"])[:: len(curve) // THRESHOLDS or 1]
        table(
            ["accepting from", "sent to review", "wrong among accepted"],
            [
                (f"{p['threshold']:.3f}", share(1 - p["share_accepted"]), share(p["error_rate"]))
                for p in points
            ],
        )
    notes(dict.fromkeys([*found.notes, *found.routing.notes]))


def comparison(found: Comparison) -> None:
    result = found.result
    say(result["summary"])
    say()
    rows = [
        (
            m["method"],
            _figure(m["rejection_score"]),
            _figure(m["auroc"], m["auroc_interval"]),
            _figure(m["rho"]),
        )
        for m in result["methods"]
    ]
    table(["method", "rejection score", "AUROC", "rho"], rows)
    say()
    solvers = [(each["reasoner"], _accuracy(each["accuracy"])) for each in result["reasoners"]]
    table(["solver", "accuracy"], [("black box", _accuracy(result["black_box"])), *solvers])
    notes(result["notes"])


def health(found: Health) -> None:
    result = found.result

    def named(kind: str) -> list[object]:
        return [
            item.get("feature")
            or "/".join(spelt(case["id"]) for case in item.get("members") or [item["case"]])
            for item in result[kind]["items"][:3]
        ]

    say(result["summary"])
    say()
    kinds = ("leaks", "mislabelled", "contradictions", "duplicates", "thin_regions")
    rows = [(kind.replace("_", " "), result[kind]["count"], named(kind)) for kind in kinds]
    table(["finding", "count", "the first features or cases"], rows)
    notes(result["notes"])


def _estimate(estimate: Estimate) -> str:
    return share(estimate.value, estimate.interval)


def _slices(title: str, slices: list[tuple[object, Figures]]) -> None:
    rows = [
        (name, f"{f.predictions:,}", share(f.review_rate), share(f.estimated_accuracy), _estimate(f.accuracy))
        for name, f in slices
        if f.predictions
    ]
    if len(rows) > 1:
        say()
        table([title, "predictions", "to review", "expected right", "found right"], rows)


def monitoring(found: Monitoring) -> None:
    total = found.total
    say(f"{found.model}, {spelt(found.since)} to {spelt(found.until)}", "bold")
    say(found.promise.summary, COLOURS.get(found.promise.status, ""))
    say()
    facts(
        {
            "Predictions": f"{total.predictions:,}",
            "Sent to review": share(total.review_rate),
            "Unfamiliar": share(total.unfamiliar_share),
            "Expected right": share(total.estimated_accuracy),
            "With an outcome": share(total.outcome_share),
            "Found right": total.accuracy.reason or _estimate(total.accuracy),
            "Wrong among accepted": _estimate(total.accepted_error),
            "Drifted": total.drifted,
            "Waiting for review": found.queue["pending"],
        }
    )
    busy = [bucket for bucket in found.buckets if bucket.predictions]
    _slices("latest periods", [(bucket.start, bucket) for bucket in busy[-FEW:]])
    _slices("answer", [(each.label, each) for each in found.labels or ()])
    _slices("segment", [(each.name, each) for each in found.segments or ()])
    notes(f"Some figures rest on a sample of {each['size']:,} {each['of']}." for each in found.samples)


def trial(found: Trial) -> None:
    say(found.summary, COLOURS.get(found.verdict, ""))
    rows = [
        (
            measure.name.replace("_", " "),
            *(estimate and float(f"{estimate.value:.3g}") for estimate in (measure.live, measure.new)),
            measure.change.replace("_", " "),
        )
        for measure in found.measures
    ]
    if rows:
        say()
        table(["measure", f"version {found.against}", f"version {found.version}", "change"], rows)
    notes(found.notes)
