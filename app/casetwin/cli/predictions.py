"""casetwin predictions, and casetwin outcomes"""

from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from typer import Argument, Option, Typer

from casetwin.cli import screen, views
from casetwin.cli.frame import AnyModel, Api, Limit, ModelName, NewLabel, command
from casetwin.cli.options import Reading, TableFile

if TYPE_CHECKING:
    from casetwin.client import Prediction

app = Typer(help="The record of what was answered.", no_args_is_help=True)
outcomes = Typer(help="What turned out to be true.", no_args_is_help=True)

PredictionId: TypeAlias = Annotated[str, Argument(help="The prediction's id.")]


def _confidence(prediction: "Prediction") -> str:
    """The probability, also under a method that gives a score."""
    return screen.share(prediction.probability or prediction.confidence)


@command(app, "list")
def list_predictions(
    api: Api,
    model: AnyModel = None,
    reference: Annotated[str | None, Option(metavar="TEXT", help="Only those with this reference.")] = None,
    decision: Annotated[Literal["accept", "review"] | None, Option(help="Only those with this one.")] = None,
    max_confidence: Annotated[float | None, Option(metavar="0..1", help="Only those up to this.")] = None,
    limit: Limit = 20,
) -> None:
    """List predictions, newest first."""
    search = api.client.predictions.list(
        model, reference=reference, decision=decision, max_confidence=max_confidence
    )
    found = api.first(search, limit)
    rows = [(p.id, p.solution, _confidence(p), p.decision, *([] if model else [p.model])) for p in found]
    headers = ["id", "solution", "confidence", "decision", *([] if model else ["model"])]
    api.show(found, lambda _: screen.table(headers, rows, "There are no such predictions."))


@command(app)
def show(api: Api, id: PredictionId) -> None:
    """A prediction as it was given, with its review and its outcome."""
    api.show(api.client.predictions.get(id), views.recorded)


@command(outcomes)
def record(
    api: Api,
    id: PredictionId,
    solution: Annotated[str, Argument(help="The true label or number. Put -- before a negative one.")],
    new_label: NewLabel = False,
) -> None:
    """Record one prediction's outcome."""
    api.show(api.client.outcomes.record(id, solution, new_label=new_label), "Recorded the outcome.")


@command(outcomes)
def upload(
    api: Api,
    model: ModelName,
    file: TableFile,
    reading: Reading,
    skip_unknown: Annotated[
        bool, Option("--skip-unknown", help="Leave out rows that match no prediction.")
    ] = False,
    new_label: NewLabel = False,
) -> None:
    """Record a file of outcomes: a column `id` or `reference`, and one called `solution`."""
    options = reading.fields() | {"skip_unknown": skip_unknown, "new_label": new_label}
    receipt = api.client.outcomes.record_many(model, file, **options)

    def view(_: object) -> None:
        unknown = f" {receipt.unknown:,} matched no prediction." if receipt.unknown else ""
        screen.say(f"Recorded {screen.counted(receipt.recorded, 'outcome')}.{unknown}")
        screen.notes(receipt.notes)

    api.show(receipt, view)
