import json
from pkgutil import resolve_name
from types import SimpleNamespace

import pandas as pd
import pytest

from casetwin.case_bases.first_file import infer
from casetwin.case_bases.shapes import PreviewForm
from casetwin.files import reader
from casetwin.files.frames import as_json


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Reads bytes, text, or a dict of columns that gets a `price` in front. `.rows` are as stored."""
    path = tmp_path_factory.mktemp("files") / "upload"

    def read(content, **options):
        if isinstance(content, dict):
            frame = pd.DataFrame(content)
            frame.insert(0, "price", frame.index * 1.5)
            content = frame.to_csv(index=False)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        intake = infer(path, PreviewForm(**{"target": "price"} | options))
        rows = [list(json.loads(row).values()) for row in as_json(intake.frame, intake.columns)]
        return SimpleNamespace(**vars(intake), rows=rows)

    return read


@pytest.fixture
def unconfined(monkeypatch):
    """Packed files are read in this process, where lowered limits apply and no crash passes for a refusal."""
    monkeypatch.setattr(reader, "read_confined", lambda name, *arguments: resolve_name(name)(*arguments))
