"""Small made-up cases, and models trained on them over HTTP."""

import csv
import io

import numpy as np

from servers import ok, until


def houses(count=300, seed=0):
    """Regression on `price`. Large houses are harder to price."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        area, age = round(rng.uniform(40, 240), 1), int(rng.integers(0, 80))
        district = str(rng.choice(["north", "south", "harbour"]))
        price = 2000 * area - 900 * age + 60_000 * (district == "harbour") + rng.normal(0, area**2 / 2)
        rows.append({"area": area, "age": age, "district": district, "price": round(price + 100_000)})
    return rows


def loans(count=400, seed=0, labels=("good", "bad")):
    """Classification on `repaid`, uncertain near the boundary."""
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(count):
        income, debt = round(rng.normal(50, 15), 1), round(rng.uniform(0, 40), 1)
        job = str(rng.choice(["employed", "self-employed", "retired"]))
        bad = income - 1.5 * debt + rng.normal(0, 7) < 12
        rows.append({"income": income, "debt": debt, "job": job, "repaid": labels[int(bad)]})
    return rows


def features(row):
    return {name: value for name, value in row.items() if name not in ("price", "repaid")}


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def register(api, name, rows, **form):
    form = {"name": name, "target": "price" if "price" in rows[0] else "repaid"} | form
    return ok(api.post("/v1/case-bases", data=form, files={"file": ("cases.csv", as_csv(rows))}), 201)


def ended(api, name, version, seconds=300):
    """The version, once it is ready or has failed."""

    def check():
        state = ok(api.get(f"/v1/models/{name}/versions/{version}"))
        return state["status"] in ("ready", "failed") and state

    return until(check, seconds)


def train(api, name, **settings):
    """Train the next version, by default on the case base of the same name, and wait until it is ready."""
    ordered = ok(api.post("/v1/models", json={"name": name, "case_base": name} | settings), 202)
    state = ended(api, name, ordered["version"])
    assert state["status"] == "ready", state["error"]
    return state


def model(api, name, rows, **settings):
    """A case base and a live model of the same name, with the quickest black box unless another is given."""
    register(api, name, rows)
    train(api, name, **{"black_box": {"algorithm": "linear"}} | settings)
    return name


def predict(api, name, row, **options):
    return ok(api.post(f"/v1/models/{name}/predict", json={"features": features(row)} | options))


def predict_all(api, name, rows, **options):
    body = {"items": [{"features": features(row)} for row in rows]} | options
    return ok(api.post(f"/v1/models/{name}/predict/batch", json=body))["predictions"]


def score(api, name, content, **form):
    """A finished scoring, and the rows of its file."""
    ordered = ok(
        api.post(f"/v1/models/{name}/scorings", data=form, files={"file": ("rows.csv", content)}), 202
    )
    path = f"/v1/scorings/{ordered['id']}"
    scoring = until(lambda: (state := ok(api.get(path)))["status"] in ("done", "failed") and state, 300)
    assert scoring["status"] == "done", scoring["error"]
    return scoring, list(csv.DictReader(io.StringIO(api.get(f"{path}/file").text)))
