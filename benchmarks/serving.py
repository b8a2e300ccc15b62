"""Throughput beside MLServer and a hand-built service. Servers get one core and wrk another (Linux).

    python benchmarks/serving.py FILE.csv TARGET [--mlserver PROGRAM]

The file is a regression table of numbers, of which 20,000 rows become cases. MLServer needs an environment
of its own, with mlserver-sklearn and this scikit-learn.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import joblib
import numpy as np
import orjson
import polars as pl
import timing
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

CASES, BATCH, ROUNDS, SECONDS = 20_000, 500, 5, 2
LOADS = {"32 callers": (32, 1), "One caller": (1, 1), "Batches of 500": (1, BATCH)}
ROTATION = """
local all, turn = {}, 0
init = function(given)
  wrk.headers["Authorization"], wrk.headers["Content-Type"] = "Bearer " .. given[2], "application/json"
  for line in io.lines(given[1]) do table.insert(all, wrk.format("POST", nil, nil, line)) end
end
request = function() turn = turn + 1; return all[turn % #all + 1] end
"""


def launch(stack, folder, command, probe, **env):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=os.environ | env, **quiet))
    stack.callback(process.kill)

    def answers():
        assert process.poll() is None, f"{command} ended"
        with suppress(httpx2.TransportError):
            return httpx2.get(probe, trust_env=False).is_success

    timing.until(answers)


def start_bare(stack, folder):
    port = timing.free_port()
    command = [sys.executable, "-m", "uvicorn", "bare_service:app", "--port", str(port), "--no-access-log"]
    places = {"BARE_SERVICE_STATE": "state", "PYTHONPATH": str(Path(__file__).parent.resolve())}
    launch(stack, folder, command, f"http://127.0.0.1:{port}/docs", **places)
    return f"http://127.0.0.1:{port}"


def start_mlserver(stack, folder, program):
    settings = {f"MLSERVER_{kind}_PORT": str(timing.free_port()) for kind in ("HTTP", "GRPC", "METRICS")}
    settings |= {"MLSERVER_HOST": "127.0.0.1", "MLSERVER_PARALLEL_WORKERS": "0", "MLSERVER_DEBUG": "false"}
    model = {
        "name": "bare",
        "implementation": "mlserver_sklearn.SKLearnModel",
        "parameters": {"uri": "model.joblib"},
    }
    (folder / "model-settings.json").write_bytes(orjson.dumps(model))
    url = f"http://127.0.0.1:{settings['MLSERVER_HTTP_PORT']}/v2/models/bare"
    launch(stack, folder, [program, "start", "."], f"{url}/ready", **settings)
    return f"{url}/infer"


def tensors(frame, rows):
    """Bodies for MLServer, each of so many rows."""
    parts = (part.to_numpy() for part in frame.iter_slices(rows))
    return [
        {"inputs": [{"name": "x", "datatype": "FP64", "shape": part.shape, "data": part.ravel().tolist()}]}
        for part in parts
    ]


def requests_a_second(folder, core, key, connections, url, bodies):
    (folder / "bodies").write_bytes(b"\n".join(map(orjson.dumps, bodies)))
    command = f"taskset -c {core} wrk -t1 -c{connections} -d{SECONDS}s -s rotation.lua {url} -- bodies {key}"
    printed = subprocess.check_output(command.split(), cwd=folder, text=True)
    assert "Non-2xx" not in printed and "Socket errors" not in printed, printed
    time.sleep(0.3)
    return float(re.search(r"Requests/sec:\s+(\S+)", printed)[1])


def main(args, stack):
    frame = pl.read_csv(args.file, infer_schema_length=None).sample(fraction=1, shuffle=True, seed=0)
    cut = min(CASES, frame.height * 3 // 4)
    known, asked = frame[:cut], frame[cut:].drop(args.target)
    serving_core, loading_core = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, {serving_core})
    folder, server = (
        Path(stack.enter_context(tempfile.TemporaryDirectory())),
        stack.enter_context(timing.serving()),
    )
    (folder / "rotation.lua").write_text(ROTATION)
    timing.register(server, "speed", known, args.target)
    timing.train(server, "speed", "speed", black_box={"algorithm": "mlp"})
    values, targets = known.drop(args.target).to_numpy().astype(float), known[args.target].to_numpy()
    pipeline = make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(64, 64), max_iter=20)).fit(
        values, targets
    )
    joblib.dump(pipeline, folder / "model.joblib")
    joblib.dump((pipeline, asked.columns, values, targets), folder / "state")

    items = [{"features": row} for row in asked.to_dicts()]
    batches = [{"items": items[end - BATCH : end]} for end in range(BATCH, len(items) + 1, BATCH)]
    runs = {}
    for who, url in (
        ("casetwin", f"{server.url}/v1/models/speed"),
        ("Hand-built", start_bare(stack, folder)),
    ):
        for load, (_, rows) in LOADS.items():
            runs[who, load] = (f"{url}/predict", items) if rows == 1 else (f"{url}/predict/batch", batches)
    if args.mlserver:
        runs["MLServer", "32 callers"] = start_mlserver(stack, folder, args.mlserver), tensors(asked, 1)

    rates = {run: [] for run in runs}
    for _ in range(ROUNDS):
        for (who, load), target in runs.items():
            connections, rows = LOADS[load]
            rates[who, load].append(
                rows * requests_a_second(folder, loading_core, server.key, connections, *target)
            )
    timing.row("Server", "Load", "Rows a second", "casetwin over it")
    for (who, load), measured in rates.items():
        lead = np.median(np.divide(rates["casetwin", load], measured))
        timing.row(who, load, f"{np.median(measured):,.0f}", f"{lead:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("target")
    parser.add_argument("--mlserver")
    with ExitStack() as stack:
        main(parser.parse_args(), stack)
