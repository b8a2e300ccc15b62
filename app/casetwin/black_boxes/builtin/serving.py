"""Answering from a stored builtin black box, without scikit-learn."""

import numpy as np

from casetwin.black_boxes.builtin.encoding import Encoder, Scaler
from casetwin.black_boxes.interface import BlackBox, Given
from casetwin.black_boxes.runtime import open_session
from casetwin_models.cases import Answers, State
from casetwin_models.table import Table

SLICE_ROWS = 512
"""Few enough for a network's layers to stay in the processor's cache."""


class BuiltinBlackBox(BlackBox):
    def __init__(self, state: State) -> None:
        self.encode = Encoder(**state["encoder"])
        self.run = open_session(state["graph"]).run
        self.scaler = Scaler(**state["scaler"]) if "scaler" in state else None
        self.present = state.get("present", ())
        self.label_count = state.get("label_count", 0)
        self.logits = state.get("logits", False)

    def answer(self, table: Table, given: Given) -> Answers:
        if len(table) > SLICE_ROWS:
            parts = (table.take(slice(at, at + SLICE_ROWS)) for at in range(0, len(table), SLICE_ROWS))
            return Answers.join([self.answer(part, ()) for part in parts])
        (outputs,) = self.run(["answers"], {"rows": self.encode(table)})
        if self.scaler:
            return Answers(self.scaler.restore(outputs[:, 0]))
        if self.logits:  # ONNX Runtime's softmax rounds a row differently by its place in the batch
            outputs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
        outputs /= outputs.sum(axis=1, keepdims=True)
        probabilities = outputs
        if len(self.present) < self.label_count:
            probabilities = np.zeros((len(table), self.label_count))
            probabilities[:, self.present] = outputs
        return Answers(probabilities.argmax(axis=1), probabilities)
