"""What the commands that call the API share: the connection, `--json`, and groups of options."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property, wraps
from inspect import Parameter, Signature, signature
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

import typer
from typer import Argument, Option, Typer

from casetwin.cli import screen
from casetwin.cli.failures import Misuse

if TYPE_CHECKING:
    from casetwin.client import Client

T = TypeVar("T")
Command: TypeAlias = Callable[..., None]

AsJson: TypeAlias = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Yes: TypeAlias = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
NewLabel: TypeAlias = Annotated[bool, Option("--new-label", help="Take a label that the model lacks.")]
Limit: TypeAlias = Annotated[int, Option(min=0, metavar="N", help="The most to list; 0 for all.")]
ModelName: TypeAlias = Annotated[str, Argument(metavar="MODEL", help="The model's name.")]
AnyModel: TypeAlias = Annotated[str | None, Argument(metavar="[MODEL]", help="All models when absent.")]
AnyVersion: TypeAlias = Annotated[int | None, Option(metavar="N", help="The live one when absent.")]


def print_json(value: object) -> None:
    """In ASCII, so that no character in it can act on a terminal."""
    print(json.dumps(value, indent=2, default=lambda result: result.to_dict()))


def local_key(url: str) -> str:
    """The admin key of this machine's own service, which is never sent to another machine unasked."""
    from casetwin.client.connection import is_loopback
    from casetwin.settings import Settings

    remedy = "Give one with --key or CASETWIN_KEY."
    if not is_loopback(url):
        raise Misuse(f"{url} is not on this machine, so it needs a key of its own. {remedy}")
    settings = Settings()
    if not (settings.admin_key or settings.admin_key_file.exists()):
        raise Misuse(f"There is no key in {settings.data_dir}; `casetwin serve` makes one. {remedy}")
    return settings.find_admin_key()


@dataclass
class Api:
    json: AsJson = False
    url: Annotated[
        str,
        Option(envvar="CASETWIN_URL", metavar="ADDRESS", help="The service's address."),
    ] = "http://127.0.0.1:8000"
    key: Annotated[
        str | None,
        Option(envvar="CASETWIN_KEY", metavar="SECRET", help="By default this machine's admin key."),
    ] = None

    @cached_property
    def client(self) -> "Client":
        from casetwin.client import Client

        return Client(self.url, self.key or local_key(self.url), retries=3)

    def show(self, result: T, view: Callable[[T], object] | str) -> None:
        """As JSON if that was asked for; otherwise through a view, or as a sentence."""
        if self.json:
            print_json(result)
        elif isinstance(view, str):
            screen.say(view)
        else:
            view(result)

    def done(self, sentence: str) -> None:
        self.show({}, sentence)

    def first(self, items: Iterable[T], limit: int) -> list[T]:
        found = list(islice(items, limit + 1 if limit else None))
        if limit and len(found) > limit:
            screen.warn(f"These are the first {limit:,}. Raise --limit for more.", "dim")
        return found[: limit or None]

    def listing(self, items: Iterable[Any], *columns: str, empty: str, limit: int = 0) -> None:
        self.show(self.first(items, limit), lambda found: screen.listing(found, *columns, empty=empty))


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise Misuse("This cannot be undone, and there is no terminal to ask at. Add --yes.")
    typer.confirm(screen.text(question).plain, abort=True, err=True)


def command(app: Typer, name: str | None = None) -> Callable[[Command], Command]:
    """`app.command`, where a parameter that is a dataclass stands for an option for each of its fields."""

    def register(function: Command) -> Command:
        groups: dict[str, Any] = {}
        own: list[Parameter] = []
        for parameter in signature(function).parameters.values():
            if is_dataclass(parameter.annotation):
                groups[parameter.name] = parameter.annotation
            else:
                own.append(parameter)
        shared = [
            each for group in reversed(groups.values()) for each in signature(group).parameters.values()
        ]

        @wraps(function)
        def run(**values: Any) -> None:
            for group_name, group in groups.items():
                values[group_name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
            function(**values)

        flat = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own + shared]
        run.__signature__ = Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        app.command(name)(run)
        return function

    return register
