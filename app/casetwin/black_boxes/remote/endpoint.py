"""Calling a model server, and fitting to its answers."""

import time
from typing import TYPE_CHECKING

import orjson

from casetwin import outbound
from casetwin.black_boxes import asked
from casetwin.black_boxes.columns import Input, Outputs
from casetwin.black_boxes.evidence import unlearned
from casetwin.black_boxes.interface import BlackBox, CannotAnswer, Fitted, Progress
from casetwin.black_boxes.remote import protocols
from casetwin.black_boxes.shapes import Remote
from casetwin.files.schema import Schema, listed
from casetwin.limits import MB
from casetwin.problems import BlackBoxFailed, BlackBoxTimedOut, Invalid
from casetwin.settings import Settings
from casetwin_models.cases import State
from casetwin_models.validation import sample

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

REPLY_BYTES = 32 * MB
PAUSES = (0.1, 0.4)
"""Seconds before each retry."""
PASSING = {429, 502, 503, 504}
REFUSING = {400, 422, 500}
"""What a server may answer for one bad row. MLServer gives 500 for whatever its model raises."""
ADVICE = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed; give the final `url`."),
    **dict.fromkeys((401, 403), "Check the `secret`."),
    **dict.fromkeys((404, 405), "Check the `url`."),
    413: "Lower `batch_rows`.",
}


def check(settings: Settings, spec: Remote, schema: Schema, features: list[str]) -> None:
    outbound.check_url(settings, spec.url)
    if spec.secret:
        outbound.secret(spec.secret)
    _datatypes(spec, schema, asked.choose_inputs(spec.inputs, features))


def fit(settings: Settings, spec: Remote, loaded: "Loaded", progress: Progress) -> Fitted:
    notes: list[str] = []
    table = loaded.cases.table
    inputs = asked.choose_inputs(spec.inputs, [feature.name for feature in table.features])
    if spec.tensor and not spec.inputs:
        notes.append(asked.order_note(inputs))
    rows = sample(unlearned(spec, loaded, notes), asked.MOST_ASKED)
    state = {"spec": spec.model_dump(), "datatypes": _datatypes(spec, loaded.schema, inputs), "served": None}
    endpoint = Endpoint(settings, state)
    fitted = asked.fit(
        spec, loaded, inputs, rows, asked.ask(endpoint, table.take(rows), inputs, progress), notes
    )
    fitted.state.update(state, served=endpoint.served)
    return fitted


def load(settings: Settings, state: State) -> BlackBox:
    return asked.AskedBlackBox(Endpoint(settings, state), state)


def _datatypes(spec: Remote, schema: Schema, inputs: list[str]) -> dict[str, str]:
    """What the user chose, or else what each column holds."""
    natural = {spec.tensor: "FP64"} if spec.tensor else {}
    for column in () if spec.tensor else map(schema.column, inputs):
        if column.type == "category" and column.spelling == "boolean" and not column.missing:
            natural[column.name] = "BOOL"
        elif column.type == "number" or (column.type == "category" and column.spelling != "text"):
            natural[column.name] = "FP64"
        else:
            natural[column.name] = "BYTES"
    if unknown := sorted((spec.datatypes or {}).keys() - natural.keys()):
        raise Invalid(f"`datatypes` names {listed(unknown)}, but the black box is sent {listed(natural)}.")
    return {**natural, **(spec.datatypes or {})}


class Endpoint:
    def __init__(self, settings: Settings, state: State) -> None:
        self.settings, self.spec = settings, Remote.model_validate(state["spec"])
        self.batch_rows, self.datatypes = self.spec.batch_rows, state["datatypes"]
        self.served: str | None = state["served"]
        """The version that the server says it is, if it says."""

    def ask(self, inputs: list[Input]) -> Outputs:
        body = self._call(orjson.dumps(protocols.request(self.spec, inputs, self.datatypes)))
        try:
            reply = orjson.loads(body)
            outputs = protocols.outputs(self.spec, reply)
        except (ValueError, TypeError, LookupError, OverflowError):
            raise BlackBoxFailed(
                f"The black box's reply is not valid JSON in the {self.spec.protocol} form, or lacks an "
                "output. Check `url`, `protocol` and `outputs`, and that it never answers NaN."
            ) from None
        if served := isinstance(reply, dict) and reply.get("model_version"):
            self.served = self.served or str(served)
            if self.served != str(served):
                raise BlackBoxFailed(
                    "The model server now answers with another `model_version` than the one whose errors "
                    "were measured. Train a new version, or put the old one in `url`."
                )
        return outputs

    def close(self) -> None:
        pass

    def _call(self, body: bytes) -> bytes:
        """A failed reply's body is never shown: it may echo the secret, or a case."""
        spec = self.spec
        deadline = time.monotonic() + spec.timeout_seconds
        for pause in (*PAUSES, spec.timeout_seconds):
            try:
                headers = {"Authorization": f"Bearer {outbound.secret(spec.secret)}"} if spec.secret else {}
                seconds = deadline - time.monotonic()
                status, reply = outbound.post(
                    self.settings, spec.url, body, headers, seconds=seconds, most_bytes=REPLY_BYTES
                )
            except Invalid as error:  # the operator has since withdrawn the host or the secret
                raise BlackBoxFailed(str(error)) from None
            except outbound.CallTimedOut:
                raise BlackBoxTimedOut(
                    f"The black box did not answer in {spec.timeout_seconds:g} seconds. Retry, or raise "
                    "its `timeout_seconds`."
                ) from None
            except outbound.ReplyTooLarge as error:
                raise BlackBoxFailed(f"The black box {error}. Lower `batch_rows`.") from None
            except outbound.CallFailed as error:
                failure = f"The black box {error}. Check that its server is up."
            else:
                if status == 200:
                    return reply
                advice = ADVICE.get(status, "Its own log should say why.")
                failure = f"The black box answered with status {status}. {advice}"
                if status in REFUSING:
                    raise CannotAnswer(failure)
                if status not in PASSING:
                    break
            if time.monotonic() + pause >= deadline:
                break
            time.sleep(pause)
        raise BlackBoxFailed(failure)
