"""Rows a second with black boxes that answer in another process, measured as in serving.py (Linux).

    python benchmarks/outside.py [--mlserver PROGRAM]

MLServer serves the same network twice over: bare, and as casetwin's remote black box.
"""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import joblib
import numpy as np
import serving
import skops.io
import timing
from serving import BATCH, CASES, LOADS
from skl2onnx import to_onnx
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

ROUNDS = 3


def network(scaler, frame):
    model = make_pipeline(scaler, MLPRegressor(hidden_layer_sizes=(64, 64), max_iter=20, random_state=0))
    return model.fit(frame.drop("y").to_numpy(), frame["y"].to_numpy())


def main(args, stack):
    learned, known, asked = (
        timing.cases(CASES, numbers=9, categories=0, seed=seed).fill_null(50) for seed in range(3)
    )
    serving_core, loading_core = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {serving_core})
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    (folder / "rotation.lua").write_text(serving.ROTATION)
    server = stack.enter_context(timing.serving(allowed_hosts="127.0.0.1"))
    timing.register(server, "cases", known)

    plain, rows = network(StandardScaler(), learned), asked.drop("y")
    files = {
        "onnx": to_onnx(plain, rows[:1].to_numpy().astype(np.float32)).SerializeToString(),
        # It has no ONNX form, so scikit-learn serves it.
        "skops": skops.io.dumps(network(QuantileTransformer(), learned)),
    }
    black_boxes = {name: {"kind": "uploaded", "file": name} for name in files}
    for name, file in files.items():
        timing.ok(server.api.post("/v1/black-boxes", data={"name": name}, files={"file": (name, file)}))
    if args.mlserver:
        joblib.dump(plain, folder / "model.joblib")
        bare = serving.start_mlserver(stack, folder, args.mlserver)
        black_boxes["remote"] = {"kind": "remote", "protocol": "oip", "url": bare, "tensor": "x"}

    def report(title, targets):
        rates = [
            [
                size
                * serving.requests_a_second(folder, loading_core, server.key, connections, *targets[size])
                for connections, size in LOADS.values()
            ]
            for _ in range(ROUNDS)
        ]
        timing.row(title, *(f"{rate:,.0f}" for rate in np.median(rates, axis=0)))

    timing.row("Black box", *LOADS)
    items = [{"features": row} for row in rows.to_dicts()]
    batches = [{"items": items[start : start + BATCH]} for start in range(0, len(items), BATCH)]
    for name, black_box in black_boxes.items():
        timing.train(server, name, "cases", black_box=black_box | {"trained_on": "none"})
        url = f"{server.url}/v1/models/{name}/predict"
        timing.ok(server.api.post(url, json=items[0]))
        report(name, {1: (url, items), BATCH: (f"{url}/batch", batches)})
    if args.mlserver:
        report("MLServer, bare", {size: (bare, serving.tensors(rows, size)) for size in (1, BATCH)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlserver")
    with ExitStack() as stack:
        main(parser.parse_args(), stack)
