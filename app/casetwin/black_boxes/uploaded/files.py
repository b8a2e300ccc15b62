"""Telling what a file is from its outside, without opening the model."""

import io
import zipfile
from typing import Literal

from casetwin.limits import MB
from casetwin.problems import Invalid, TooLarge

FILE_BYTES = 512 * MB
"""For the file, and for what a skops file unpacks to."""
MOST_MEMBERS = 100_000

PICKLES = (b"\x80", b"\x78", b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x5d\x00", b"\x04\x22\x4d\x18", b"ZF")
"""How a pickle starts, bare or in one of joblib's compressions."""
CONVERT = (
    "On a machine where you trust the file, load it and save it with `skops.io.dump(model, 'model.skops')`, "
    "or export it to ONNX; then upload that."
)
NOT_A_MODEL = f"This is neither an ONNX nor a skops file. {CONVERT}"


def recognise(file: bytes) -> Literal["onnx", "skops"]:
    if len(file) > FILE_BYTES:
        raise TooLarge(
            f"A model file may have {FILE_BYTES // MB} MB. Serve a larger one as a remote black box."
        )
    if file.startswith(PICKLES):
        raise Invalid(f"This looks like a pickle or joblib file, which runs code when opened. {CONVERT}")
    if not file.startswith(b"PK"):
        return "onnx"
    if file.count(b"PK\x01\x02") > MOST_MEMBERS:  # counted before the archive's list of them is built
        raise TooLarge(f"A skops file may hold {MOST_MEMBERS:,} arrays. Export the model to ONNX.")
    try:
        members = zipfile.ZipFile(io.BytesIO(file)).infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Invalid(NOT_A_MODEL) from None
    if not any(member.filename == "schema.json" for member in members):
        raise Invalid(NOT_A_MODEL)
    if sum(member.file_size for member in members) > FILE_BYTES:
        raise TooLarge(f"This file unpacks to more than {FILE_BYTES // MB} MB. Use a smaller model.")
    return "skops"
