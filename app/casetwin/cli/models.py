"""casetwin models"""

from typing import Annotated, TypeAlias

from typer import Argument, Option, Typer

from casetwin.cli import reports, screen, views
from casetwin.cli.failures import Misuse
from casetwin.cli.frame import AnyVersion, Api, ModelName, Yes, command, confirm
from casetwin.cli.main_job import show_trained
from casetwin.cli.options import Recipe, Rule, stated

app = Typer(help="Versions, promotion and the policy.", no_args_is_help=True)

Number: TypeAlias = Annotated[int, Argument(metavar="VERSION", help="The version's number.")]


@command(app)
def train(
    api: Api,
    model: ModelName,
    rule: Rule,
    recipe: Recipe,
    case_base: Annotated[str | None, Option(metavar="NAME", help="Required for a first version.")] = None,
    wait: Annotated[bool, Option(help="Wait for the training, and show its report.")] = True,
) -> None:
    """Train a version on a case base. It inherits the settings that are left out."""
    settings = recipe.fields(rule)
    with screen.progress(f"Training {model}") as progress:
        version = api.client.models.train(model, case_base, wait=wait, progress=progress, **settings)
    if wait:
        show_trained(api, model, version.version)
    else:
        api.show({"version": version}, f"Version {version.version} of {model} is {version.status}.")


@command(app, "list")
def list_models(api: Api) -> None:
    """List the models."""
    empty = "There are no models yet. Train one: casetwin train FILE --target COLUMN"
    api.listing(api.client.models.list(), "name", "live", "latest", "policy", "created", empty=empty)


@command(app)
def show(api: Api, model: ModelName) -> None:
    """A model's settings and versions."""
    found, versions = api.client.models.get(model), list(api.client.models.versions(model))
    api.show(found.to_dict() | {"versions": versions}, lambda _: views.versions(found, versions))


@command(app)
def promote(api: Api, model: ModelName, version: Number) -> None:
    """Make a ready version the live one."""
    api.show(api.client.models.promote(model, version), f"{model} is live, at version {version}.")


@command(app)
def rollback(api: Api, model: ModelName) -> None:
    """Return to the version that was live before."""
    found = api.client.models.roll_back(model)
    api.show(found, f"{model} is back at version {found.live}.")


@command(app)
def cancel(api: Api, model: ModelName, version: Number) -> None:
    """Stop a training."""
    api.show(api.client.models.cancel(model, version), f"Stopped the training of version {version}.")


@command(app)
def policy(api: Api, model: ModelName, rule: Rule) -> None:
    """Show which answers are accepted or, with options, replace the whole policy."""
    models, new = api.client.models, rule.fields()
    api.show(models.set_policy(model, **new) if new else models.policy(model), views.policy)


@command(app)
def what_if(
    api: Api,
    model: ModelName,
    threshold: Annotated[float, Argument(help="The least confidence to accept, from 0 to 1.")],
    label: Annotated[str | None, Option(help="Only answers with this label.")] = None,
    version: AnyVersion = None,
) -> None:
    """What a threshold would have done to the held-out answers."""
    found = api.client.models.what_if(model, threshold, label=label, version=version)
    api.show(found, lambda found: screen.facts(views.routed(found)))


@command(app)
def change(
    api: Api,
    model: ModelName,
    audit_rate: Annotated[float | None, Option(help="The share of accepted answers to review too.")] = None,
    review_expiry: Annotated[float | None, Option(help="Seconds until a review expires; 0: never.")] = None,
    outcome_delay: Annotated[float | None, Option(help="Seconds before an outcome can be known.")] = None,
) -> None:
    """Change how predictions come back from people and from the world."""
    changes = stated(audit_rate=audit_rate, review_expiry=review_expiry, outcome_delay=outcome_delay)
    if not changes:
        raise Misuse("Give --audit-rate, --review-expiry or --outcome-delay.")
    if review_expiry == 0:
        changes["review_expiry"] = None
    api.show(api.client.models.change(model, **changes), f"Changed {model}.")


@command(app)
def compare(api: Api, model: ModelName, version: AnyVersion = None) -> None:
    """Try every method, baseline and reasoner on a version's cases."""
    with screen.progress("Comparing") as progress:
        found = api.client.models.compare(model, version, progress=progress)
    api.show(found, reports.comparison)


@command(app)
def trial(api: Api, model: ModelName, version: Number, against: AnyVersion = None) -> None:
    """Compare a version that `retain` made with the live one."""
    api.show(api.client.models.trial(model, version, against=against), reports.trial)


@command(app)
def delete(
    api: Api,
    model: ModelName,
    version: Annotated[int | None, Option(metavar="N", help="Only this version.")] = None,
    with_predictions: Annotated[
        bool, Option("--with-predictions", help="Delete its predictions, reviews and outcomes too.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Delete a model, or one of its versions."""
    what = model if version is None else f"version {version} of {model}"
    confirm(f"Delete {what}{' and its predictions' * with_predictions}?", yes)
    api.client.models.delete(model, version, with_predictions=with_predictions)
    api.done(f"Deleted {what}.")
