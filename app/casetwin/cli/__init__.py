"""The command line. The client and the server are imported only by the command that needs them."""

from typer import Typer

from casetwin.cli import local
from casetwin.cli.failures import Commands

app = Typer(
    cls=Commands,
    help="How far to trust each answer of a model, and the cases that say why.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.add_typer(local.app)
