"""The templates, and what they may call."""

from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from casetwin.console import evidence, plots, wording
from casetwin.models.policies import spell

templates = Environment(
    loader=PackageLoader("casetwin.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {"release": version("casetwin"), "plots": plots, "evidence": evidence}
templates.filters |= {
    write.__name__: write
    for write in (
        wording.age, wording.count, wording.entered, wording.figure, wording.percent, wording.prose,
        wording.rule, wording.solution, wording.span, wording.tolerance, wording.value, wording.when,
        wording.words, spell,
    )
}  # fmt: skip
