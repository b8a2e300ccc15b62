"""Answering from an uploaded file, as long as it answers its probes as it did in training."""

from contextlib import suppress

import numpy as np

from casetwin.black_boxes.asked import AskedBlackBox
from casetwin.black_boxes.columns import Input, Outputs
from casetwin.black_boxes.interface import BlackBox
from casetwin.black_boxes.replies import Reader, tidy
from casetwin.black_boxes.uploaded.child import Child
from casetwin.files.schema import listed
from casetwin.limits import MB
from casetwin.problems import BlackBoxFailed, Invalid
from casetwin_models.cases import Answers, State

ANSWER_SECONDS = 30
PROCESS_BYTES = {"onnx": 100 * MB, "skops": 200 * MB}


class Held:
    """A model file in its child process."""

    batch_rows = 2000

    def __init__(self, child: Child, outputs: list[str] | None = None) -> None:
        self.child, self.outputs = child, outputs

    def ask(self, inputs: list[Input]) -> Outputs:
        found: Outputs = self.child.call(ANSWER_SECONDS, "ask", inputs)
        if absent := [name for name in self.outputs or () if name not in found]:
            raise Invalid(f"The black box has no output {listed(absent)}. Choose from {listed(found)}.")
        return {name: found[name] for name in self.outputs or found}

    def close(self) -> None:
        self.child.close()


def agree(one: Answers, other: Answers, closeness: float) -> bool:
    """The same labels, and numbers within `closeness` of their own size or of the usual size."""
    ours, theirs = one.probabilities, other.probabilities
    if ours is None or theirs is None:
        if ours is not theirs:
            return False
    elif abs(ours - theirs).max() > 10 * closeness:
        return False
    if one.solutions.dtype.kind != "f":
        return np.array_equal(one.solutions, other.solutions)
    return np.allclose(one.solutions, other.solutions, closeness, closeness * np.median(abs(one.solutions)))


def load(state: State) -> BlackBox:
    probes, read = state["probes"], Reader(**state["reader"])
    inputs = [Input(name, kind, np.asarray(values, _dtype(kind))) for name, kind, values in probes["inputs"]]
    expected = Answers(probes["solutions"], probes["probabilities"])
    outputs = [name for name in (read.solutions, read.scores) if name is not None]

    def probe(child: Child) -> None:
        with suppress(BlackBoxFailed, Invalid):  # their causes could quote the probes, which are cases
            if agree(expected, read(tidy(Held(child, outputs).ask(inputs), len(expected))), 1e-5):
                return
        raise BlackBoxFailed(
            "The uploaded black box no longer answers as it did when this version was trained, most likely "
            "after a library upgrade. Save it with the new libraries, upload it and train again."
        )

    child = Child(state["format"], state["file"], on_start=probe)
    try:
        child.start()
    except Invalid as error:
        raise BlackBoxFailed(f"The uploaded black box no longer opens. {error}") from None
    black_box = AskedBlackBox(Held(child, outputs), state)
    black_box.extra_bytes = PROCESS_BYTES[state["format"]] + len(state["file"])
    return black_box


def _dtype(kind: str) -> type:
    return object if kind == "category" else float
