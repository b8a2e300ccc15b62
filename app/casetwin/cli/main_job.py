"""The commands of every day: train, report, predict, score, and learn from what comes back."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from typer import Argument, Exit, Option, Typer

from casetwin.cli import reports, screen, views
from casetwin.cli.failures import BAD_ROWS, Misuse
from casetwin.cli.frame import AnyVersion, Api, ModelName, command
from casetwin.cli.options import (
    Names,
    Reading,
    Recipe,
    Roles,
    Rule,
    TableFile,
    json_object,
    model_in,
    pairs,
    stated,
)

app = Typer()

Moment: TypeAlias = Annotated[datetime | None, Option(metavar="TIME", help="Such as 2026-12-31, local time.")]


def _not_live(name: str, number: int) -> None:
    screen.verbatim(f"Version {number} is not live. To promote it: casetwin models promote {name} {number}")


def show_trained(api: Api, name: str, number: int, **more: Any) -> None:
    version, found = api.client.models.version(name, number), api.client.models.report(name, number)

    def view(_: object) -> None:
        reports.report(found)
        screen.say()
        if version.live:
            screen.say(f"{name} is live, at version {number}.", "green")
        else:
            _not_live(name, number)

    api.show({"version": version, "report": found, **more}, view)


@command(app)
def train(
    api: Api,
    file: TableFile,
    target: Annotated[str, Option("--target", "-t", metavar="COLUMN", help="The column to predict.")],
    reading: Reading,
    roles: Roles,
    rule: Rule,
    recipe: Recipe,
    name: Annotated[str | None, Option(metavar="MODEL", help="By default the file's name.")] = None,
    promote: Annotated[
        bool | None, Option(help="If it is live already: does the new version take over?")
    ] = None,
) -> None:
    """From a table of cases to a trained model and its report."""
    name = name or re.sub(r"[^A-Za-z0-9_.-]+", "-", file.stem).strip("-_.")[:90] or "model"
    options = recipe.fields(rule) | reading.fields() | roles.fields() | {"promote": promote}
    client, own = api.client, recipe.black_box and model_in(Path(recipe.black_box))
    with screen.progress(f"Training {name}") as progress:
        if recipe.black_box:
            learned = options["black_box"]["trained_on"]
            version = client.deploy(name, own, file, target, trained_on=learned, progress=progress, **options)
        else:
            version = client.train(name, file, target, progress=progress, **options)
    case_base = client.case_bases.get(version.case_base)
    if not api.json:
        screen.say(f"Read {screen.counted(case_base.cases, 'case')} into the case base {case_base.name}.")
        screen.notes(case_base.notes)
        screen.say()
    show_trained(api, name, version.version, case_base=case_base)


@command(app)
def report(api: Api, model: ModelName, version: AnyVersion = None) -> None:
    """Whether to trust a model's confidence, and its policy."""
    api.show(api.client.models.report(model, version), reports.report)


@command(app)
def predict(
    api: Api,
    model: ModelName,
    features: Annotated[Names, Argument(metavar="[NAME=VALUE]...", help="NAME= is a missing value.")] = None,
    input: Annotated[
        str | None, Option(metavar="JSON", help="The features as JSON, a file of it, or -.")
    ] = None,
    solution: Annotated[str | None, Option(metavar="VALUE", help="A supplied black box's answer.")] = None,
    probability: Annotated[Names, Option(metavar="LABEL=0..1", help="And its probabilities.")] = None,
    reference: Annotated[str | None, Option(metavar="TEXT", help="Your own name for this query.")] = None,
    cases: Annotated[int | None, Option(metavar="N", help="How many similar cases to show.")] = None,
    shadow: Annotated[bool, Option("--shadow", help="Queue no review, and stay out of monitoring.")] = False,
    version: AnyVersion = None,
) -> None:
    """Answer one query, with the cases for and against."""
    query = (json_object(input, "--input") if input else {}) | pairs(features)
    try:
        chances = {label: float(chance) for label, chance in pairs(probability).items()}
    except ValueError:
        raise Misuse("--probability takes a label and a number, such as good=0.9.") from None
    options = stated(probabilities=chances, cases=cases, version=version, mode="shadow" if shadow else None)
    answer = api.client.predict(model, query, solution=solution, reference=reference, **options)
    api.show(answer, lambda answer: views.prediction(answer, query))


@command(app)
def score(
    api: Api,
    model: ModelName,
    file: TableFile,
    reading: Reading,
    output: Annotated[
        Path | None, Option("--output", "-o", dir_okay=False, help="By default FILE-scored.csv, beside it.")
    ] = None,
    queue_reviews: Annotated[
        bool, Option("--queue-reviews", help="Record each row as a prediction, and queue the doubtful.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")] = False,
    version: AnyVersion = None,
) -> None:
    """Score every row of a file into a CSV file."""
    output = output or file.with_name(f"{file.stem}-scored.csv")
    if output.exists() and output.samefile(file):
        raise Misuse("The output would replace the file that is scored. Name another with --output.")
    if output.exists() and not overwrite:
        raise Misuse(f"{output} exists. Name another with --output, or add --overwrite.")
    options = reading.fields() | {"version": version, "queue_reviews": queue_reviews}
    with screen.progress(f"Scoring {file.name}") as progress:
        done = api.client.score(model, file, output, progress=progress, **options)
    api.show(
        done.to_dict() | {"file": str(output)}, f"Wrote {screen.counted(done.rows or 0, 'row')} to {output}."
    )
    if done.bad_rows:
        screen.warn(
            f"{screen.counted(done.bad_rows, 'row')} could not be scored, first at "
            f"{screen.spelt(done.first_bad_rows)}. The column `error` says why."
        )
        raise Exit(BAD_ROWS)


@command(app)
def monitor(
    api: Api,
    model: ModelName,
    since: Moment = None,
    until: Moment = None,
    bucket: Annotated[Literal["minute", "hour", "day"] | None, Option(help="The length of a period.")] = None,
    segment: Annotated[str | None, Option(metavar="COLUMN", help="A column to divide by.")] = None,
    version: Annotated[int | None, Option(metavar="N", help="All versions when absent.")] = None,
) -> None:
    """How a model is doing, and whether its promise holds."""
    period = stated(since=since and since.astimezone(), until=until and until.astimezone())
    found = api.client.models.monitor(model, bucket=bucket, version=version, segment=segment, **period)
    api.show(found, reports.monitoring)


@command(app)
def retain(
    api: Api,
    model: ModelName,
    verdicts: Annotated[
        bool, Option("--verdicts", help="Learn from verdicts too, not only outcomes.")
    ] = False,
    withhold: Annotated[
        float | None,
        Option(metavar="0..0.9", help="The newest share, kept back for the trial. 0.2 if absent."),
    ] = None,
) -> None:
    """Learn from outcomes. They become cases of the next version, which is tried against the live one."""
    with screen.progress(f"Training {model}") as progress:
        kept = api.client.models.retain(model, verdicts=verdicts, withhold=withhold, progress=progress)
    trial = api.client.models.trial(model, kept.version) if kept.version and kept.withheld else None

    def view(_: object) -> None:
        screen.say(
            f"Added {screen.counted(kept.added, 'case')} to {kept.case_base}, corrected {kept.corrected:,} "
            f"and withheld {kept.withheld:,}."
        )
        screen.notes(kept.notes)
        if trial:
            reports.trial(trial)
        if kept.version:
            _not_live(model, kept.version)

    api.show({"retained": kept, "trial": trial}, view)
