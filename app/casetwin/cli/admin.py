"""casetwin keys, jobs, webhooks and erase"""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from casetwin.cli import screen
from casetwin.cli.frame import Api, Limit, ModelName, Yes, command, confirm
from casetwin.cli.options import Names

if TYPE_CHECKING:
    from casetwin.client.results import Erasure
    from casetwin.client.webhooks import Webhook

keys = Typer(help="Who may call the service.", no_args_is_help=True)
jobs = Typer(help="Work in the background.", no_args_is_help=True)
webhooks = Typer(help="Where verdicts and alerts are sent.", no_args_is_help=True)
erase = Typer(help="Remove a person's data for good.", no_args_is_help=True)


@command(keys)
def create(
    api: Api,
    name: Annotated[str, Argument(help="Who or what holds the key.")],
    role: Annotated[Literal["admin", "predict", "review"], Option(help="What it may do.")],
    model: Annotated[Names, Option(metavar="NAME", help="Only this model. Repeatable.")] = None,
    case_values: Annotated[bool, Option(help="Show cases in explanations, or only their ids.")] = True,
) -> None:
    """Make a key. Its secret alone goes to standard output."""
    made = api.client.keys.create(name, role, models=model or None, case_values=case_values)
    api.show(made, lambda made: screen.verbatim(made.key))
    screen.warn(f"Keep the secret now: it is shown only this once. The key's id is {made.id}.", "dim")


@command(keys, "list")
def list_keys(api: Api) -> None:
    """List keys, without their secrets."""
    columns = "id", "name", "role", "models", "revoked"
    api.listing(api.client.keys.list(), *columns, empty="There is only the admin key.")


@command(keys)
def revoke(api: Api, id: str) -> None:
    """Refuse a key from now on."""
    api.client.keys.revoke(id)
    api.done(f"Revoked {id}.")


@command(keys)
def events(api: Api, limit: Limit = 20) -> None:
    """What each key promoted, changed or deleted, newest first."""
    columns = "created", "key_id", "action", "subject", "detail"
    api.listing(api.client.keys.events(), *columns, empty="Nothing has happened yet.", limit=limit)


@command(jobs, "list")
def list_jobs(api: Api, limit: Limit = 20) -> None:
    """List jobs, newest first."""
    columns = "id", "kind", "status", "progress", "error"
    api.listing(api.client.jobs.list(), *columns, empty="There are no jobs yet.", limit=limit)


@command(jobs)
def wait(api: Api, id: int) -> None:
    """Follow a job to its end."""
    with screen.progress(f"Job {id}") as progress:
        job = api.client.jobs.wait(id, progress=progress)
    api.show(job, f"Job {id} is done.")


@command(jobs)
def cancel(api: Api, id: int) -> None:
    """Stop a job."""
    api.show(api.client.jobs.cancel(id), f"Stopped job {id}.")


def _webhook(found: "Webhook") -> None:
    screen.facts({name.replace("_", " ").capitalize(): value for name, value in found})


@command(webhooks, "set")
def set_webhook(
    api: Api,
    model: ModelName,
    address: Annotated[str, Argument(help="On a host in the service's CASETWIN_ALLOWED_HOSTS.")],
    secret: Annotated[str, Option(metavar="NAME", help="Sign with the service's CASETWIN_SECRET_NAME.")],
) -> None:
    """Send a model's verdicts and alerts to an address."""
    api.show(api.client.webhooks.set(model, address, secret), _webhook)


@command(webhooks)
def show(api: Api, model: ModelName) -> None:
    """A model's webhook."""
    api.show(api.client.webhooks.get(model), _webhook)


@command(webhooks)
def undelivered(api: Api, model: ModelName, limit: Limit = 20) -> None:
    """List the messages that have not arrived, with their errors."""
    found, columns = api.client.webhooks.undelivered(model), ("type", "status", "attempts", "error")
    api.listing(found, "created", *columns, empty="Everything has arrived.", limit=limit)


@command(webhooks)
def retry(api: Api, model: ModelName) -> None:
    """Send again the messages that had an error."""
    count = api.client.webhooks.retry(model)
    api.show({"messages": count}, f"Sending {screen.counted(count, 'message')} again.")


@command(webhooks)
def delete(api: Api, model: ModelName, yes: Yes = False) -> None:
    """Stop sending, and drop the messages that have not arrived."""
    confirm(f"Delete the webhook of {model} and its undelivered messages?", yes)
    api.client.webhooks.delete(model)
    api.done(f"Deleted the webhook of {model}.")


@command(erase)
def case(api: Api, case_base: str, id: str, yes: Yes = False) -> None:
    """Erase a case, and train again the versions that hold it."""
    confirm(f"Erase case {id} of {case_base} for good?", yes)
    _finish(api, api.client.erase_case(case_base, id))


@command(erase)
def reference(api: Api, model: ModelName, reference: str, yes: Yes = False) -> None:
    """Erase the predictions with a reference, and the cases made from them."""
    confirm(f"Erase the predictions of {model} with the reference {reference} for good?", yes)
    _finish(api, api.client.erase_reference(model, reference))


def _finish(api: Api, erasure: "Erasure") -> None:
    """Stored models hold the cases until they are rebuilt, so only then is it done."""
    for job in erasure.rebuilds:
        with screen.progress("Rebuilding a version") as progress:
            api.client.jobs.wait(job, progress=progress)
    cases, predictions = (
        screen.counted(erasure.cases, "case"),
        screen.counted(erasure.predictions, "prediction"),
    )
    rebuilt = screen.counted(len(erasure.rebuilds), "version")
    api.show(erasure, f"Erased {cases} and {predictions}, and rebuilt {rebuilt}. Earlier backups keep them.")
