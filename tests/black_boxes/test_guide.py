import os
import re
import subprocess
from pathlib import Path

import pandas as pd

import making
from servers import ok

GUIDE = (Path(__file__).parents[2] / "docs" / "black-boxes.md").read_text()


def test_the_examples_give_a_working_model_of_every_kind(start, peer, tmp_path, monkeypatch):
    server = start(allowed_hosts="127.0.0.1", secret_models="a-token")
    monkeypatch.chdir(tmp_path)
    # The last section needs libraries that casetwin does not install.
    text = GUIDE.partition("## LightGBM")[0].replace("https://models.example.com:8443/invocations", peer.url)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    model, row = names["model"], names["X"][1:2]
    peer.reply = lambda body: {"predictions": model.predict(pd.DataFrame(**body["dataframe_split"])).tolist()}
    script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL))
    environment = os.environ | {"CASETWIN_URL": server.url, "CASETWIN_KEY": server.key, "no_proxy": "*"}
    subprocess.run(["sh", "-ec", script], env=environment, check=True)

    answer = model.predict(row)[0]
    supplied = {
        "solution": answer,
        "probabilities": dict(zip(model.classes_, model.predict_proba(row)[0], strict=True)),
    }
    for kind in ("builtin", "supplied", "uploaded", "remote"):
        assert making.ended(server.api, f"wine-{kind}", 1)["error"] is None
        body = {"features": row.iloc[0].to_dict()} | (supplied if kind == "supplied" else {})
        assert ok(server.api.post(f"/v1/models/wine-{kind}/predict", json=body))["solution"] == answer
