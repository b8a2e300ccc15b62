"""The command line. The client and the server are imported only by the command that needs them."""

from typer import Typer

from casetwin.cli import admin, black_boxes, case_bases, local, main_job, models, predictions, reviews
from casetwin.cli.failures import Commands

app = Typer(
    cls=Commands,
    help="How far to trust each answer of a model, and the cases that say why.",
    no_args_is_help=True,
    # Help drawn by rich would take half as long again to appear.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
app.add_typer(local.app)
app.add_typer(main_job.app)

GROUPS = {
    "case-bases": case_bases.app,
    "black-boxes": black_boxes.app,
    "models": models.app,
    "predictions": predictions.app,
    "outcomes": predictions.outcomes,
    "reviews": reviews.app,
    "webhooks": admin.webhooks,
    "keys": admin.keys,
    "jobs": admin.jobs,
    "erase": admin.erase,
}
for name, group in GROUPS.items():
    app.add_typer(group, name=name)
