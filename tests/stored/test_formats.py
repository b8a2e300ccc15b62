import json
import lzma
from pathlib import Path

import pytest

import making
from casetwin.settings import Settings
from casetwin.storage.backup import restore
from servers import ok

HERE = Path(__file__).parent


def assert_same(found, recorded):
    """Later releases may add fields, and another processor may round the last digits differently."""
    if isinstance(recorded, dict):
        for name, value in recorded.items():
            assert_same(found[name], value)
    elif isinstance(recorded, list):
        for own, value in zip(found, recorded, strict=True):
            assert_same(own, value)
    else:
        assert found == (pytest.approx(recorded, rel=2e-3) if isinstance(recorded, float) else recorded)


@pytest.mark.parametrize("name", ["format-1"])
def test_stored_data_opens_and_gives_the_recorded_answers(name, database_url, tmp_path, start):
    backup = tmp_path / "backup.db"
    backup.write_bytes(lzma.decompress((HERE / f"{name}.db.xz").read_bytes()))
    assert restore(Settings(database_url=database_url), backup)["cases"] == 180
    api = start("--no-jobs").api
    for recorded in json.loads((HERE / f"{name}.json").read_text()):
        assert_same(ok(api.get(f"/v1/predictions/{recorded['id']}")), recorded)
        again = making.predict(api, recorded["model"], recorded["features"])
        assert_same(again, {field: recorded[field] for field in again.keys() & recorded.keys() - {"id"}})
        for page in ("versions/1/report", "monitoring"):
            ok(api.get(f"/v1/models/{recorded['model']}/{page}"))
