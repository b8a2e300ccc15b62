"""The demo, and the two guides, whose examples run against it."""

import json
import sys

from casetwin.client import Client
from servers import Process, free_port


def test_an_interrupted_demo_ends_up_whole_with_nothing_twice(demo):
    with Client(demo.url, demo.key) as client:
        for name, target in [("diabetes", "progression"), ("breast-cancer", "diagnosis")]:
            assert client.case_bases.get(name).target == target
            assert client.models.get(name).live == 1
            assert len(list(client.predictions.list(name, reference="patient-1"))) == 1
            assert client.reviews.counts(name)[0].pending >= 10
            assert client.models.monitor(name).total.outcome_share > 0.5
        assert set(client.models.version("breast-cancer").facts["labels"]) == {"benign", "malignant"}


def test_the_demo_leaves_the_real_data_alone(demo):
    assert not demo.real.exists()
    assert demo.key != demo.env["CASETWIN_ADMIN_KEY"]


def test_the_printed_curl_line_works(demo, tmp_path):
    [line] = [line for line in demo.log.read_text().splitlines() if line.startswith("curl ")]
    assert json.loads(demo.run(tmp_path, "sh", "-c", line))["model"] == "diabetes"


def test_the_demo_refuses_a_folder_with_another_database(tmp_path):
    (tmp_path / "casetwin.db").write_text("mine")
    demo = Process(tmp_path, None, "demo", "--port", str(free_port()), "--data-dir", str(tmp_path)).start()
    try:
        assert demo.process.wait(120) == 1
    finally:
        demo.kill()
    assert "not the demo's" in demo.log.read_text()
    assert (tmp_path / "casetwin.db").read_text() == "mine"


def test_the_client_guide_runs(demo, tmp_path):
    printed = demo.run(tmp_path, sys.executable, "-c", demo.examples("client.md", "python"))
    assert "122 0" in printed
    assert "422 `agee`" in printed


def test_the_command_line_guide_runs(demo, tmp_path):
    printed = demo.run(tmp_path, "sh", "-ec", demo.examples("cli.md", "sh"))
    assert "patients is live, at version 1." in printed
    assert "Erased 0 cases and 1 prediction" in printed


def test_the_demo_stops_cleanly_and_starts_again_as_it_was_left(demo):
    with Client(demo.url, demo.key) as client:
        before = client.reviews.counts()
        demo.process.terminate()
        assert demo.process.wait(120) == 0
        assert "Traceback" not in demo.log.read_text()
        demo.again().ready()
        assert "Training" not in demo.log.read_text()
        assert client.reviews.counts() == before
