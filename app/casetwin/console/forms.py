"""What a browser sent, as the values that the API's shapes take."""

import math
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import UploadFile

from casetwin.problems import Invalid

_is_grouped = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?").fullmatch


class Form:
    """A posted form or a query string. A blank field is an absent one."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = fields

    def typed(self, name: str, default: object = None) -> object:
        """What to put back in a field."""
        value = self.fields.get(name)
        return value if isinstance(value, str) else "" if default is None else default

    def text(self, name: str) -> str | None:
        return str(self.typed(name)).strip() or None

    def texts(self, *names: str) -> dict[str, Any]:
        """Those of the fields that were filled in."""
        return {name: text for name in names if (text := self.text(name))}

    def each(self, prefix: str) -> dict[str, str | None]:
        """The fields `PREFIX.NAME` by NAME, which is percent-encoded since browsers alter line breaks."""
        own = [name for name in self.fields if name.startswith(f"{prefix}.")]
        return {unquote(name.removeprefix(f"{prefix}.")): self.text(name) for name in own}

    def number(self, name: str, unit: float = 1) -> float | None:
        return number(self.text(name), name, unit)

    def share(self, name: str) -> float | None:
        return share(self.text(name), name)

    def solution(self) -> str | None:
        """Commas are thousands where the page wrote the answer with them. Elsewhere 1,250 may be 1.25."""
        text = self.text("solution")
        return text.replace(",", "") if text and self.text("grouped") and _is_grouped(text) else text

    def file(self, name: str) -> UploadFile:
        upload = self.fields.get(name)
        if not isinstance(upload, UploadFile) or not upload.filename:
            raise Invalid("Choose a file first.")
        return upload


def name_of(filename: str) -> str:
    """A name that the API takes, for what a file holds."""
    return re.sub(r"[^a-z0-9]+", "-", PurePath(filename).stem.lower()).strip("-")[:100]


def number(text: str | None, name: str, unit: float = 1) -> float | None:
    if text is None:
        return None
    try:
        # Rounded, or else 7 per cent would be 0.07000000000000001.
        value = float(f"{float(text) * unit:.15g}")
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise Invalid(f"`{name}` must be a number, such as 12.5.")
    return value


def share(text: str | None, name: str) -> float | None:
    """A percentage, as a share from 0 to 1."""
    value = number(text, name, 0.01)
    if value is not None and not 0 <= value <= 1:
        raise Invalid(f"`{name}` must be a percentage from 0 to 100.")
    return value
