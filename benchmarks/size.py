"""Upload, training, memory and latency from 5,000 cases to a million, each on a fresh server.

python benchmarks/size.py [--cases N ...] [--classes N] [--database-url URL]
"""

import argparse

import numpy as np
import timing
from timing import ok

ASKED = 5000


def rejection_score(confidence, loss):
    """The area under the risk-coverage curve, from 0 for chance to 1 for hindsight."""

    def area(losses):
        return (np.cumsum(losses) / np.arange(1, len(losses) + 1)).mean()

    return (loss.mean() - area(loss[np.argsort(-confidence)])) / (loss.mean() - area(np.sort(loss)))


def measure(server, count, classes):
    name, frame = f"size-{count}", timing.cases(count + ASKED, classes=classes)
    items = [{"features": row} for row in frame[count:].drop("y").to_dicts()]
    # A small training first, so that the worker's start-up is not counted.
    timing.register(server, f"{name}-first", frame[:100])
    timing.train(server, f"{name}-first", f"{name}-first")
    with timing.peak_memory(server) as peak:
        upload, training = timing.register(server, name, frame[:count]), timing.train(server, name, name)
        first = timing.median_seconds(server, f"/v1/models/{name}/predict", items[:1], 0)
    single = timing.median_seconds(server, f"/v1/models/{name}/predict", items, 2)
    answers = ok(server.api.post(f"/v1/models/{name}/predict/batch", json={"items": items}))["predictions"]
    solutions, truths = np.array([answer["solution"] for answer in answers]), frame["y"][count:].to_numpy()
    loss = (solutions != truths).astype(float) if classes else np.abs(solutions - truths)
    quality = rejection_score(np.array([answer["confidence"] for answer in answers]), loss)
    with timing.peak_memory(server) as scoring_peak:
        scoring = timing.score(server, name, frame[:count])
    timing.row(
        f"{count:,}", f"{upload:.1f} s", f"{training:.1f} s", f"{peak[0]:.2f} GB", f"{first:.2f} s",
        f"{single * 1000:.2f} ms", f"{quality:.3f}", f"{scoring:.1f} s", f"{scoring_peak[0]:.2f} GB",
    )  # fmt: skip


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[5000, 20_000, 100_000, 1_000_000])
    parser.add_argument("--classes", type=int, default=0, help="0 for regression")
    parser.add_argument("--database-url")
    args = parser.parse_args()
    timing.row(
        "Cases", "Upload", "Training", "Peak memory", "First request", "One prediction", "Rejection score",
        "Scoring as many rows", "Peak while scoring",
    )  # fmt: skip
    for count in args.cases:
        with timing.serving(args.database_url) as server:
            measure(server, count, args.classes)
