"""From a table to a trained version in one go. What a failed attempt stored is taken back."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from itertools import chain, count
from numbers import Integral
from typing import TYPE_CHECKING, Any

from casetwin.client.case_bases import listed
from casetwin.client.errors import BadInput, CasetwinError, JobFailed, Refused
from casetwin.client.jobs import Progress
from casetwin.client.options import RegisterOptions
from casetwin.client.results import CaseBase, Version
from casetwin.client.values import Table, durations, plain, texts

if TYPE_CHECKING:
    from casetwin.client.client import Client


def build(
    client: "Client",
    name: str,
    table: Table,
    target: str,
    upload: Any,
    promote: bool | None,
    progress: Progress | None,
    options: Mapping[str, Any],
) -> Version:
    """`upload` is the black box's model or file, if it has one."""
    if not isinstance(target, str | Integral):
        raise BadInput("`target` is the name of a column. Put the true solutions in the table.")
    existing = next((model for model in client.models.list() if model.name == name), None)
    if existing and existing.live and promote is None:
        raise BadInput(
            f"The model {name} is live already. Choose another name, or say with `promote` whether the new "
            "version takes over."
        )
    form: Any = {key: value for key, value in options.items() if key in RegisterOptions.__optional_keys__}
    settings: Any = {key: value for key, value in options.items() if key not in form}
    undo, inputs = ExitStack(), []
    try:
        if upload is not None:
            file = client.black_boxes.upload(_free(name, client.black_boxes.list()), upload)
            undo.callback(_quietly, client.black_boxes.delete, file.name)
            settings["black_box"] = {**settings["black_box"], "kind": "uploaded", "file": file.name}
            # The file settles what the service would otherwise guess.
            form.setdefault("task", file.task)
            named = listed(settings["black_box"].get("inputs"))
            inputs = named or file.inputs or []
            if named or file.format == "skops":
                form["keep"] = listed(form.get("keep")) + inputs
            if file.format == "skops" and (timed := set(inputs) & set(durations(table))):
                raise BadInput(
                    f"The model learned {min(timed)!r} as a duration, and would be given seconds. Turn it "
                    "into a number, and fit the model again."
                )
        case_base = client.case_bases.register(_free(name, client.case_bases.list()), table, target, **form)
        undo.callback(_quietly, client.case_bases.delete, case_base.name)
        if inputs:
            settings.setdefault("features", _as_columns(inputs, case_base))
        if (box := plain(settings.get("black_box")) or {}).get("kind") == "remote" and not box.get("tensor"):
            # The case base reads "1" as a number, which the server's encoder would not know.
            kept = dict.fromkeys(texts(table) & _sent(box, settings.get("features"), case_base), "BYTES")
            settings["black_box"] = box | {"datatypes": kept | (box.get("datatypes") or {})}
        number = client.models.train(name, case_base.name, wait=False, **settings).version
        undo.callback(_quietly, client.models.delete, name, number if existing else None)
        version = client.models.wait(name, number, progress=progress)
    except (BadInput, JobFailed, OSError, Refused) as error:
        # After a lost connection or an outage the training may yet succeed, so it is left alone.
        if getattr(error, "status", 0) < 500:
            undo.close()
        raise
    if promote and not version.live:
        client.models.promote(name, number)
        return client.models.version(name, number)
    return version


def _as_columns(inputs: list[str], case_base: CaseBase) -> list[str]:
    """A converter to ONNX respells names: `debt (k)` becomes `debt__k_`."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name)).casefold()

    names = [column.name for column in case_base.columns]
    respelt = {letters(name): name for name in names}
    return [name if name in names else respelt.get(letters(name), name) for name in inputs]


def _sent(box: dict[str, Any], features: Any, case_base: CaseBase) -> set[str]:
    """The columns that a remote black box gets."""
    every = [column.name for column in case_base.columns if column.role == "feature"]
    split = box.get("trained_on")
    claimed = {split.get("column")} if isinstance(split, dict) else set()
    return set(listed(box.get("inputs") or features or every)) - claimed


def _free(name: str, things: Iterable[Any]) -> str:
    taken = {thing.name for thing in things}
    return next(free for free in chain([name], (f"{name}-{n}" for n in count(2))) if free not in taken)


def _quietly(delete: Callable[..., None], *arguments: object) -> None:
    """The first failure is the one to tell of."""
    with suppress(CasetwinError):
        delete(*arguments)
