"""An ONNX file, checked and run. Only the child process imports this."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import onnx

from casetwin.black_boxes.columns import Input, Outputs
from casetwin.black_boxes.runtime import open_session
from casetwin.black_boxes.uploaded import spellings
from casetwin.black_boxes.uploaded.files import NOT_A_MODEL
from casetwin.files.schema import quoted
from casetwin.files.values import typed
from casetwin.problems import Invalid
from casetwin_models.table import Array

DOMAINS = {"", "ai.onnx", "ai.onnx.ml"}
DTYPES = {
    "tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16,
    "tensor(int64)": np.int64, "tensor(int32)": np.int32, "tensor(bool)": np.bool_, "tensor(string)": object,
}  # fmt: skip
CLASS_LISTS = {"classlabels_strings", "classlabels_int64s", "classlabels_ints"}
CATEGORY_LISTS = {"cats_strings", "keys_strings"}


class OnnxModel:
    def __init__(self, file: bytes) -> None:
        try:
            model = onnx.load_model_from_string(file)
        except Exception:
            raise Invalid(NOT_A_MODEL) from None
        if not model.graph.node:
            raise Invalid(NOT_A_MODEL)
        _check(model)
        self.classes = _classes(model.graph)
        self.spellings = spellings.Spellings(learned := _categories(model))
        self.doubtful = _spelt_twice(learned)
        # ONNX text cannot be missing. skl2onnx writes a missing category as `nan`.
        self.missing = "nan" if "nan" in learned and "" not in learned else ""
        del model
        self.session = open_session(file)
        self.inputs = self.session.get_inputs()
        for one in self.inputs:
            if one.type not in DTYPES or len(one.shape) > 2:
                raise Invalid(
                    f"The input {quoted(one.name)} is a {one.type} of shape {one.shape}. Export a model that "
                    "takes a table: one matrix, or a column for each feature."
                )
        self.widths = [
            one.shape[1] if len(one.shape) == 2 else 1 if one.shape else None for one in self.inputs
        ]
        if len(self.inputs) != 1 and not (self.inputs and all(isinstance(size, int) for size in self.widths)):
            raise Invalid("The model's inputs do not say how wide they are. Export it with their shapes.")

    def describe(self) -> dict[str, Any]:
        named = len(self.inputs) > 1 and set(self.widths) == {1}
        return {
            "task": "classification" if self.classes else None,
            "inputs": [one.name for one in self.inputs] if named else None,
            "width": sum(self.widths) if isinstance(self.widths[0], int) else None,
            "classes": self.classes,
        }

    def ask(self, inputs: list[Input]) -> Outputs:
        feed, remaining = {}, iter(inputs)
        for wanted, width in zip(self.inputs, self.widths, strict=True):
            taken = islice(remaining, width if isinstance(width, int) else None)
            matrix = np.column_stack([self._column(one, DTYPES[wanted.type]) for one in taken])
            feed[wanted.name] = matrix[:, 0] if len(wanted.shape) == 1 else matrix
        if self.inputs[0].shape[:1] != [1]:
            return self._run(feed)
        # It was exported for one row at a time.
        rows = [self._run({name: feed[name][at : at + 1] for name in feed}) for at in range(len(matrix))]
        return {name: np.concatenate([np.atleast_1d(row[name]) for row in rows]) for name in rows[0]}

    def _run(self, feed: dict[str, Array]) -> Outputs:
        outputs = {}
        for output, values in zip(self.session.get_outputs(), self.session.run(None, feed), strict=True):
            if isinstance(values, list):  # a dictionary of probabilities for each row
                values = np.array([[row[label] for label in self.classes or ()] for row in values])
            outputs[output.name] = values
        return outputs

    def _column(self, one: Input, dtype: Any) -> Array:
        if dtype is not object:
            return one.numbers(dtype)
        texts, learned = one.texts(), self.spellings.learned
        if one.type == "datetime" and learned and not any(map(spellings.is_plain_date, learned)):
            raise spellings.lost(one)
        if one.type == "number" and not self.doubtful.isdisjoint(one.values.tolist()):
            raise spellings.lost(one)
        read = {text: text and (self.spellings.find(one, text) or text) for text in set(texts)}
        return np.array([read[text] or self.missing for text in texts], object)


def _categories(model: onnx.ModelProto) -> list[str]:
    """The texts that its encoders know. Which column reaches which is not traced."""
    lists = (part for part in _parts(model) if isinstance(part, onnx.AttributeProto))
    return sorted({text.decode() for one in lists if one.name in CATEGORY_LISTS for text in one.strings})


def _spelt_twice(texts: list[str]) -> set[object]:
    """Numbers such as 1.1 beside 1.10. Codes such as 01 do not count: they never make a column of numbers."""
    counts = Counter(typed(text.strip()) for text in texts if not re.fullmatch(r"\s*0[0-9]+\s*", text))
    return {value for value, count in counts.items() if count > 1}


def _check(model: onnx.ModelProto) -> None:
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.external_data or part.data_location):
            raise Invalid("The model keeps tensors in other files. Save it as one, without external data.")
        if isinstance(part, onnx.NodeProto) and part.domain not in DOMAINS:
            raise Invalid(
                f"The model uses an operator of the domain {quoted(part.domain)}. Export it with those of "
                "ai.onnx and ai.onnx.ml only."
            )


def _parts(message: Any) -> Iterator[Any]:
    """Every message inside, so that no subgraph, function or attribute is passed over."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type and field.is_repeated:
            for item in getattr(message, field.name):
                yield from _parts(item)
        elif field.message_type and message.HasField(field.name):
            yield from _parts(getattr(message, field.name))


def _classes(graph: onnx.GraphProto) -> list[Any] | None:
    """The last list of classes is the one that the outputs follow."""
    for attribute in reversed([attribute for node in graph.node for attribute in node.attribute]):
        if attribute.name in CLASS_LISTS and (attribute.strings or attribute.ints):
            return [label.decode() for label in attribute.strings] or list(attribute.ints)
    for node in graph.node:  # skl2onnx's networks look their label up in a constant
        for tensor in graph.initializer if node.op_type == "ArrayFeatureExtractor" else ():
            if tensor.name == node.input[0] and tensor.name.startswith("classes"):
                return list(onnx.numpy_helper.to_array(tensor).ravel().tolist())
    return None
