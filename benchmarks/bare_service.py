"""What a team would build by hand: a model, a crepes interval and three neighbours, unrecorded."""

import os

import joblib
import numpy as np
from crepes import ConformalRegressor
from crepes.extras import DifficultyEstimator
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.neighbors import NearestNeighbors

pipeline, columns, values, targets = joblib.load(os.environ["BARE_SERVICE_STATE"])
points, errors = pipeline[0].transform(values), targets - pipeline.predict(values)
hardness = DifficultyEstimator().fit(points, residuals=errors)
intervals = ConformalRegressor().fit(errors[:2000], sigmas=hardness.apply(points[:2000]))
search = NearestNeighbors(n_neighbors=3).fit(points)
app = FastAPI()


class Query(BaseModel):
    features: dict[str, float]


class Queries(BaseModel):
    items: list[Query]


class Reply(BaseModel):
    solution: float
    interval: list[float]
    cases: list[dict[str, float]]


def case(at):
    return dict(zip(columns, values[at].tolist(), strict=True)) | {"solution": targets[at]}


@app.post("/predict/batch")
async def many(queries: Queries) -> list[Reply]:
    asked = np.array([[query.features[column] for column in columns] for query in queries.items])
    scaled, solutions = pipeline[0].transform(asked), pipeline.predict(asked)
    bounds = intervals.predict_int(solutions, sigmas=hardness.apply(scaled), confidence=0.9)
    found = zip(
        solutions.tolist(), bounds.tolist(), search.kneighbors(scaled, return_distance=False), strict=True
    )
    return [Reply(solution=one, interval=interval, cases=[*map(case, near)]) for one, interval, near in found]


@app.post("/predict")
async def one(query: Query) -> Reply:
    return (await many(Queries(items=[query])))[0]
