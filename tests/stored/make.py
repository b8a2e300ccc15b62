"""Record the stored data of a new format: python tests/stored/make.py NAME

It writes NAME.db.xz, a backup with one model of each kind, and NAME.json, the answers that they gave.
"""

import json
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
import making
from servers import PROGRAM, Server, ok

HOUSES, LOANS = making.houses(60), making.loans(60)
MODELS = {
    "boosted": (HOUSES, {"black_box": {"algorithm": "gradient_boosting"}}),
    "network": (LOANS, {"black_box": {"algorithm": "mlp"}}),
    "papers": (HOUSES, {"method": "weighted_average", "twin": {"reasoner": "confcbr"}}),
}


def record(server):
    answers = []
    for name, (rows, settings) in MODELS.items():
        making.model(server.api, name, rows, **settings)
        asked = (making.houses if rows is HOUSES else making.loans)(3, seed=1)
        given = making.predict_all(server.api, name, asked)
        solution = asked[0].get("price") or asked[0]["repaid"]
        ok(server.api.post(f"/v1/predictions/{given[0]['id']}/outcome", json={"solution": solution}))
        answers += [ok(server.api.get(f"/v1/predictions/{answer['id']}")) for answer in given]
    return answers


if __name__ == "__main__":
    target = Path(__file__).with_name(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        server, backup = Server(Path(folder), None), Path(folder, "backup.db")
        try:
            target.with_suffix(".json").write_text(json.dumps(record(server.start())) + "\n")
            subprocess.run([PROGRAM, "backup", backup], env=server.env, check=True)
        finally:
            server.kill()
        target.with_suffix(".db.xz").write_bytes(lzma.compress(backup.read_bytes()))
