"""What uploaded and remote black boxes share: both are asked, with the table's raw columns."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Protocol

from casetwin.black_boxes import replies
from casetwin.black_boxes.columns import Input, Outputs, select
from casetwin.black_boxes.interface import BlackBox, Fitted, Given, Progress
from casetwin.black_boxes.replies import Reader
from casetwin.black_boxes.shapes import Asked
from casetwin.files.schema import listed, quoted, suggest
from casetwin.problems import Invalid
from casetwin_models.cases import Answers, Evidence, Label, State
from casetwin_models.table import Array, Table

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

MOST_ASKED = 50_000
"""More answers than this would add little to the evidence."""


class Source(Protocol):
    batch_rows: int

    def ask(self, inputs: list[Input]) -> Outputs: ...

    def close(self) -> None: ...


def ask(source: Source, table: Table, names: Sequence[str], progress: Progress | None = None) -> Outputs:
    parts = []
    for start in range(0, len(table), source.batch_rows):
        batch = table.take(slice(start, start + source.batch_rows))
        parts.append(replies.tidy(source.ask(select(batch, names)), len(batch)))
        if progress:
            progress(start / len(table))
    return parts[0] if len(parts) == 1 else replies.join(parts)


class AskedBlackBox(BlackBox):
    slow = True

    def __init__(self, source: Source, state: State) -> None:
        self.source, self.inputs, self.read = source, state["inputs"], Reader(**state["reader"])

    def answer(self, table: Table, given: Given) -> Answers:
        return self.read(ask(self.source, table, self.inputs))

    def close(self) -> None:
        self.source.close()


def choose_inputs(wanted: Sequence[str] | None, features: Sequence[str]) -> list[str]:
    """The features by those names, which a converter may have respelt; or else all of them."""
    respelt: dict[str, list[str]] = {}
    for name in features:
        respelt.setdefault(_plain(name), []).append(name)
    chosen = []
    for name in wanted or features:
        matches = [name] if name in features else respelt.get(_plain(name), [])
        if len(matches) != 1:
            raise Invalid(
                f"The black box takes {quoted(name)}, which is not a feature. {suggest(name, features)} "
                "Make it one, or list in `inputs` the features that it takes, in its order."
            )
        chosen += matches
    return chosen


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name).strip("_").casefold()


def fit(
    spec: Asked,
    loaded: "Loaded",
    inputs: list[str],
    rows: Array,
    outputs: Outputs,
    notes: list[str],
    own_classes: list[Label] | None = None,
) -> Fitted:
    """`outputs` are the black box's, for the cases at `rows`."""
    cases = loaded.cases
    reader, labels = replies.settle(outputs, loaded.schema, cases.labels, own_classes, spec.labels, notes)
    state = {"inputs": inputs, "reader": asdict(reader)}
    return Fitted(replace(cases, labels=labels), Evidence(rows, reader(outputs)), state, notes)


def order_note(inputs: list[str]) -> str:
    return f"The black box gets its columns by position: {listed(inputs)}. `inputs` sets another order."
