"""casetwin reviews"""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import typer
from typer import Argument, Option, Typer

from casetwin.cli import screen, views
from casetwin.cli.failures import Misuse
from casetwin.cli.frame import AnyModel, Api, Limit, NewLabel, command

if TYPE_CHECKING:
    from casetwin.client import Client
    from casetwin.client.results import Finding
    from casetwin.client.reviews import Claimed

app = Typer(help="Doubtful answers that wait for a person.", no_args_is_help=True)

ReviewId: TypeAlias = Annotated[str, Argument(help="Its prediction's id.")]
Order: TypeAlias = Annotated[Literal["least_confident", "oldest"], Option(help="Which come first.")]
TOKEN = Option(metavar="TOKEN", help="The token that claiming gave.")

CHOICES = "(y)es, (n)o, (c)annot tell, (s)kip, (q)uit"
FINDINGS: dict[str, "Finding"] = {"y": "confirm", "n": "correct", "c": "cannot_tell"}


@command(app)
def work(api: Api, model: AnyModel = None, order: Order = "least_confident") -> None:
    """Go through the queue, one verdict after another."""
    from casetwin.client import CasetwinError

    if api.json:
        raise Misuse("--json does not apply to this dialogue. Programs use `claim` and `verdict`.")
    while item := api.client.reviews.claim_next(model, order=order):
        settled = False
        try:
            views.review(item)
            screen.say()
            if not (settled := _settle(api.client, item)):
                return
        finally:
            if not settled:
                with suppress(CasetwinError):
                    api.client.reviews.release(item)
        screen.say()
    screen.say("Nothing waits for review.", "green")


def _settle(client: "Client", item: "Claimed") -> bool:
    """Ask until a verdict is taken or the review is skipped. False if the reviewer quits."""
    from casetwin.client import Refused

    # The answer is said again, since many features push it off the screen.
    question = screen.text(f"Is {screen.spelt(item.solution)} right? {CHOICES}").plain
    while (choice := typer.prompt(question).strip().lower()) not in ("q", "quit"):
        choice = {"yes": "y", "no": "n", "skip": "s"}.get(choice, choice)
        try:
            if choice == "s":
                client.reviews.skip(item)
                return True
            if choice in FINDINGS:
                client.reviews.give(item, FINDINGS[choice], _right_answer(item) if choice == "n" else None)
                return True
        except Refused as refusal:
            if refusal.status not in (409, 422):
                raise
            screen.warn(refusal.detail)
            if refusal.status == 409:
                return True
    return False


def _right_answer(item: "Claimed") -> str:
    labels = f" ({screen.spelt(item.labels)})" if item.labels else ""
    return str(typer.prompt(screen.text(f"The right {item.target}{labels}").plain))


@command(app, "list")
def list_reviews(
    api: Api,
    model: AnyModel = None,
    status: Annotated[Literal["pending", "claimed", "done", "expired"], Option()] = "pending",
    limit: Limit = 20,
) -> None:
    """List reviews, oldest first."""
    found, empty = api.client.reviews.list(model, status), f"No review is {status}."
    api.listing(found, "prediction_id", "model", "reference", "created", empty=empty, limit=limit)


@command(app)
def counts(api: Api, model: AnyModel = None) -> None:
    """How many reviews each model has in each status."""
    columns = "model", "pending", "claimed", "done", "expired", "oldest"
    api.listing(api.client.reviews.counts(model), *columns, empty="There are no reviews yet.")


@command(app)
def show(api: Api, id: ReviewId) -> None:
    """A query beside the cases for and against its answer."""
    api.show(api.client.reviews.get(id), views.review)


@command(app)
def claim(api: Api, model: AnyModel = None, order: Order = "least_confident") -> None:
    """Take the next review, which nobody else gets meanwhile."""
    if (item := api.client.reviews.claim_next(model, order=order)) is None:
        return api.show(None, "Nothing waits for review.")
    api.show(item, views.review)
    if not api.json:
        screen.verbatim(
            f"To confirm: casetwin reviews verdict {item.prediction_id} confirm --claim={item.claim}"
        )
    return None


@command(app)
def release(api: Api, id: ReviewId, claim: Annotated[str, TOKEN]) -> None:
    """Put a claimed review back."""
    api.client.reviews.release(id, claim=claim)
    api.done("It is back in the queue.")


@command(app)
def verdict(
    api: Api,
    id: ReviewId,
    verdict: Literal["confirm", "correct", "cannot_tell"],
    solution: Annotated[str | None, Option(metavar="VALUE", help="With `correct`: the right answer.")] = None,
    certainty: Annotated[float | None, Option(metavar="0..1", help="How sure you are.")] = None,
    comment: Annotated[str | None, Option(metavar="TEXT")] = None,
    claim: Annotated[str | None, TOKEN] = None,
    new_label: NewLabel = False,
    amend: Annotated[bool, Option("--amend", help="Supersede an earlier verdict.")] = False,
) -> None:
    """Confirm or correct an answer, or say that you cannot tell."""
    given = api.client.reviews.give(
        id,
        verdict,
        solution,
        certainty=certainty,
        comment=comment,
        claim=claim,
        new_label=new_label,
        amend=amend,
    )
    api.show(given, "Recorded the verdict.")


@command(app)
def verdicts(
    api: Api,
    model: AnyModel = None,
    after: Annotated[int | None, Option(metavar="ID", help="The last verdict that you have seen.")] = None,
    limit: Limit = 20,
) -> None:
    """List verdicts, oldest first."""
    found, columns = api.client.reviews.verdicts(model, after=after), ("prediction_id", "verdict", "solution")
    api.listing(found, "id", *columns, "comment", empty="There are no such verdicts.", limit=limit)
