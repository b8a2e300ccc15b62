"""Time claiming, monitoring and each console page with a million stored predictions.

    python benchmarks/loop.py [--database-url URL] [--predictions N] [--days D] [--outcomes SHARE]

The database must be empty; without a URL it is SQLite in a temporary folder. A real server trains a model
and answers a few thousand queries, whose records are then copied, evenly over the last days. Half of the
reviews have a verdict, and the others are pending. The exit status is 1 if a call passes the goal.

Tallying takes a commit for each minute or hour that has predictions. To see its cost for each prediction
under full load, give `--days 0.0004`.
"""

import argparse
import re
import sys
import tempfile
import time
from collections import deque
from html import unescape
from pathlib import Path

import numpy as np
from sqlalchemy import select

from casetwin.models.tables import models, versions
from casetwin.monitoring import tallying
from casetwin.monitoring.tables import tallied, tallies
from casetwin.outcomes.tables import truths
from casetwin.predictions.ids import new_ids
from casetwin.predictions.recording import REVIEW
from casetwin.predictions.tables import predictions
from casetwin.reviews.tables import reviews, verdicts
from casetwin.storage.database import Database, insert_rows

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import making
from servers import Server, ok

MODEL = "loans"
PREDICTION = tuple(predictions.c.keys())
GOAL_MS = 200
ORIGINALS, CHUNK, EXTRA_FEATURES, MOST_PAGES = 4000, 20_000, 17, 80
TRUTH = ("prediction_id", "model_id", "source", "solution", "right", "key_id", "created")
VERDICT = ("prediction_id", "model_id", "caller_id", "key_id", "verdict", "solution", "right", "created")
OTHER = {'"good"': '"bad"', '"bad"': '"good"'}


def rows(count, seed):
    """Twenty features."""
    noise = np.random.default_rng(seed + 100).normal(size=(count, EXTRA_FEATURES)).round(3).tolist()
    return [
        row | {f"x{at}": value for at, value in enumerate(values)}
        for row, values in zip(making.loans(count, seed), noise, strict=True)
    ]


def fill(database, count, days, outcome_share):
    rng, end = np.random.default_rng(0), time.time() - tallying.SETTLED_AFTER - 60
    moments = np.linspace(end - days * tallying.DAY, end, count)
    with database.write() as db:
        originals = db.execute(select(*predictions.c[PREDICTION])).all()
        for table in (predictions, tallies, tallied):
            db.execute(table.delete())
        for table in (models, versions):
            db.execute(table.update().values(created=float(moments[0]) - 1))
    model_id = originals[0].model_id
    doubtful = [row.confidence for row in originals if row.reasons]
    for start in range(0, count, CHUNK):
        stored, queued, judged, known = [], [], [], []
        for at, moment in enumerate(moments[start : start + CHUNK].tolist(), start):
            [id_], row = new_ids(moment, 1), originals[at % len(originals)]
            stored.append((id_, *row[1:4], moment, False, f"order-{at}", *row[7:]))
            luck, queueing, reviewing, observing = rng.random(4).tolist()
            right, source = luck < row.confidence, None
            truth = row.solution if right else OTHER[row.solution]
            if queueing < row.chance:
                rank = row.confidence if row.reasons else doubtful[at % len(doubtful)]
                queued.append(
                    (id_, model_id, "done" if reviewing < 0.5 else "pending", not row.reasons, rank, moment)
                )
                if reviewing < 0.5:
                    source, finding = "verdict", "confirm" if right else "correct"
                    judged.append((id_, model_id, row.key_id, row.key_id, finding, truth, right, moment))
            if source := "outcome" if observing < outcome_share else source:
                known.append((id_, model_id, source, truth, right, row.key_id, moment))
        with database.write() as db:
            insert_rows(db, predictions, PREDICTION, stored)
            insert_rows(db, reviews, REVIEW, queued)
            insert_rows(db, verdicts, VERDICT, judged)
            insert_rows(db, truths, TRUTH, known)
    return model_id


class Stopwatch:
    def __init__(self, repeats):
        self.repeats, self.slowest = repeats, 0
        print("\n| Call | First, ms | Median, ms | Slowest after the first, ms |\n|---|---|---|---|")

    def __call__(self, name, call, *arguments, **options):
        replies, times = [], []
        for _ in range(self.repeats + 1):
            started = time.perf_counter()
            replies.append(call(*arguments, **options))
            times.append(1000 * (time.perf_counter() - started))
            assert replies[-1].status_code == 200, (
                f"{name}: {replies[-1].status_code} {replies[-1].text[:300]}"
            )
        self.slowest = max(self.slowest, *times[1:])
        print(f"| {name} | {times[0]:.0f} | {np.median(times[1:]):.0f} | {max(times[1:]):.0f} |", flush=True)
        return replies


def time_api(api, timed, count):
    """Gives the id of a claimed review."""
    claimed = []
    for order in ("least_confident", "oldest"):
        replies = timed(
            f"claim, {order}", api.post, "/v1/reviews/claim", json={"model": MODEL, "order": order}
        )
        claimed += [reply.json() for reply in replies]

    def confirm():
        item = claimed.pop()
        verdict = {"verdict": "confirm", "claim": item["claim"]}
        return api.post(f"/v1/reviews/{item['prediction_id']}/verdict", json=verdict)

    timed("verdict", confirm)
    timed("review counts", api.get, "/v1/reviews/counts")
    views = {
        "monitoring": {},
        "monitoring by a category": {"segment": "job"},
        "monitoring by a number": {"segment": "income"},
        "monitoring, last 2 days": {"since": int(time.time()) - 2 * tallying.DAY},
    }
    for name, view in views.items():
        document = timed(name, api.get, f"/v1/models/{MODEL}/monitoring", params=view)[-1].json()
        assert view or document["total"]["predictions"] == count, document["total"]
    timed("metrics", api.get, "/metrics")
    return claimed[0]["prediction_id"]


def time_console(server, timed, review_id):
    """Follow every link from the front page, and time one page of each kind."""
    browser = server.client(None)
    csrf = re.search(r'name="csrf" value="([^"]+)"', browser.get("/sign-in").text)[1]
    assert browser.post("/sign-in", data={"key": server.key, "csrf": csrf}).status_code == 303
    searches = ("reference=order-77", "decision=review", "max_confidence=0.000001")
    links = deque(["/", f"/review/{review_id}", *(f"/predictions?model={MODEL}&{s}" for s in searches)])
    seen = set()
    while links and len(seen) < MOST_PAGES:
        link = links.popleft()
        kind = re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?<=cursor=)[^&]+|(?<=id=)[^&]+", "ID", link)
        if kind in seen or link.startswith(("/static", "/docs")):
            continue
        seen.add(kind)
        reply = browser.get(link)
        if reply.is_redirect:
            links.append(reply.headers["location"])
        elif reply.headers["content-type"].startswith("text/html"):
            timed(f"console `{kind}`", browser.get, link)
            links += [unescape(found) for found in re.findall(r'<a [^>]*href="(/[^"#]*)', reply.text)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--database-url")
    parser.add_argument("--predictions", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=28, help="at most 29, to lie within the default period")
    parser.add_argument("--outcomes", type=float, default=0.5, help="the share that has an outcome")
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--no-console", action="store_true")
    asked = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        url = asked.database_url or f"sqlite:///{folder}/casetwin.db"
        server, database = Server(Path(folder), url), Database(url)
        try:
            api = server.start().api
            if ok(api.get("/v1/models"))["items"]:
                sys.exit("The database has models, whose predictions would be deleted. Give an empty one.")
            making.model(api, MODEL, rows(2000, 0))
            making.predict_all(api, MODEL, rows(ORIGINALS, 1))
            server.kill()

            model_id = fill(database, asked.predictions, asked.days, asked.outcomes)
            started, cpu = time.perf_counter(), time.process_time()
            tallying.catch_up(database, model_id)
            each = [
                1e6 * spent / asked.predictions
                for spent in (time.perf_counter() - started, time.process_time() - cpu)
            ]
            print(f"{asked.predictions:,} predictions over {asked.days:g} days on {database.engine.name}.")
            print("Tallying them took {:.2f} µs each, {:.2f} of them on this process's CPU.".format(*each))

            server.start()
            timed = Stopwatch(asked.repeats)
            review_id = time_api(api, timed, asked.predictions)
            if not asked.no_console:
                time_console(server, timed, review_id)
        finally:
            server.kill()
    print(f"\nThe slowest took {timed.slowest:.0f} ms; the goal is under {GOAL_MS}.")
    return int(timed.slowest >= GOAL_MS)


if __name__ == "__main__":
    sys.exit(main())
