"""The job that scores a file, a few partitions at a time."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import polars as pl
from joblib import Parallel, delayed, effective_n_jobs

from casetwin.files.reader import stream_cells
from casetwin.files.streaming import stream_queries
from casetwin.files.writer import write_csv
from casetwin.jobs.attempt import Attempt
from casetwin.predictions.flat import answer_columns
from casetwin.predictions.serving import Served, find_head
from casetwin.scoring import actions
from casetwin.scoring.actions import ScoringOptions
from casetwin.scoring.partitions import CASES, Partition, Scorer
from casetwin.scoring.tables import scorings
from casetwin.storage import blobs
from casetwin_models.twin import Twin

MOST_FAULTS = 20
MOST_IN_MEMORY = 16


def score(attempt: Attempt) -> None:
    service = attempt.service
    with service.db.read() as db:
        scoring = actions.find(db, attempt.id)
        head = find_head(db, attempt.payload["model"], attempt.payload["version"])
    options, served = ScoringOptions.model_validate(scoring.options), Served(service, head)
    with closing(served.black_box), tempfile.TemporaryDirectory(prefix="casetwin-") as folder:
        source = Path(folder, "source")
        with source.open("wb") as file:
            file.writelines(blobs.stream(service.db, scoring.file_id))
        total = sum(map(len, stream_cells(source, options, served.schema.names)))
        rows, bad_rows, faults = 0, 0, list[int]()
        with Path(folder, "scored").open("w+b") as scored:
            for partition, frame in _scored(Scorer(served, attempt, options.queue_reviews), source, options):
                scored.write(write_csv(frame, header=not rows))
                rows, bad_rows = rows + frame.height, bad_rows + len(partition.faults)
                # The numbers only: a message quotes a value, and a job's result outlives its file.
                faults += [
                    partition.lines[at] for at in sorted(partition.faults)[: MOST_FAULTS - len(faults)]
                ]
                attempt.progress(0.98 * rows / total)
            scored.seek(0)
            file_id = blobs.put(service.db, scored)
    with attempt.finish(rows=rows, bad_rows=bad_rows, first_bad_rows=faults) as db:
        db.execute(scorings.update().where(scorings.c.job_id == attempt.id).values(file_id=file_id))
        blobs.delete(db, scoring.file_id)


def _scored(
    scorer: Scorer, source: Path, options: ScoringOptions
) -> Iterator[tuple[Partition, pl.DataFrame]]:
    served = scorer.served
    features = [feature.name for feature in served.facts.features]
    answers = answer_columns(scorer.black_box)
    chunks = stream_queries(source, options, served.schema, features, answers, recorded=scorer.queue_reviews)
    partitions = (partition for chunk in chunks for partition in scorer.ask(chunk))
    with Parallel() as parallel:
        while wave := list(islice(partitions, min(2 * effective_n_jobs(None), MOST_IN_MEMORY))):
            asked = [partition for partition in wave if partition.answers is not None]
            assessed = iter(
                parallel(delayed(Twin.assess)(served.twin, p.table, p.answers, CASES) for p in asked)
            )
            for partition in wave:
                yield (
                    partition,
                    scorer.finish(partition, None if partition.answers is None else next(assessed)),
                )
