"""From a version's recipe to the things that it names."""

from casetwin.files.schema import Schema
from casetwin.models import shapes
from casetwin.problems import Invalid
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin


def features_of(recipe: shapes.Recipe, schema: Schema) -> list[str]:
    claimed = recipe.black_box.columns()
    usable = [column.name for column in schema.features if column.name not in claimed]
    for name in recipe.features or ():
        if schema.column(name).name not in usable:
            role = "used by the black box" if name in claimed else schema.column(name).role
            raise Invalid(f"`features` lists {name!r}, which is not a feature ({role}). Remove it.")
    if not usable:
        raise Invalid("No feature is left to compare cases by. Register the case base with more columns.")
    return [name for name in usable if name in (recipe.features or usable)]


def make_twin(recipe: shapes.Recipe, inherited: shapes.Tolerance | None = None) -> Twin:
    return Twin(
        method=recipe.method,
        tolerance=tolerance_of(recipe.tolerance),
        inherited_tolerance=tolerance_of(inherited),
        level=recipe.level,
        **recipe.twin.model_dump(),
    )


def tolerance_of(tolerance: shapes.Tolerance | None) -> Tolerance | None:
    return Tolerance(tolerance.absolute, tolerance.relative) if tolerance else None
