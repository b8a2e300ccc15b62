"""casetwin black-boxes"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from casetwin.cli import screen
from casetwin.cli.frame import Api, Yes, command, confirm
from casetwin.cli.options import model_in

app = Typer(help="Your own models, as files.", no_args_is_help=True)


@command(app)
def upload(
    api: Api,
    name: str,
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="ONNX, skops, .joblib or .pkl.")],
) -> None:
    """Upload a model. A pickle is loaded and converted on this machine, so use only one that you trust."""
    client, model = api.client, model_in(file)
    with screen.progress(f"Checking {file.name}"):
        made = client.black_boxes.upload(name, model)
    facts = {"Uploaded": name, "Format": made.format, "Inputs": made.inputs, "Classes": made.classes}
    api.show(made, lambda _: screen.facts(facts))


@command(app, "list")
def list_black_boxes(api: Api) -> None:
    """List the uploaded models."""
    columns = "name", "format", "task", "bytes", "created"
    api.listing(api.client.black_boxes.list(), *columns, empty="Nothing is uploaded yet.")


@command(app)
def delete(api: Api, name: str, yes: Yes = False) -> None:
    """Delete an uploaded model that no version uses."""
    confirm(f"Delete the uploaded model {name}?", yes)
    api.client.black_boxes.delete(name)
    api.done(f"Deleted {name}.")
