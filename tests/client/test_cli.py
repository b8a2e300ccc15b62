import io
import json
import pickle
import re
import socket
from pathlib import Path

import joblib
import pandas as pd
import pytest
import sklearn.base
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from sklearn.linear_model import LinearRegression

import making
from casetwin.cli import screen
from casetwin.cli.failures import Misuse
from casetwin.cli.frame import local_key
from servers import Process, free_port

HOUSE = "area=120", "age=30", "district=north"
STYLES = re.compile(r"\x1b\[[0-9;]*m")


def write(name, rows):
    Path(name).write_bytes(making.as_csv(rows))
    return name


def test_one_command_goes_from_a_file_to_a_model_and_its_report(cli, name):
    file = write(f"{name} 2024.csv", making.houses())
    assert "Did you mean `price`" in cli("train", file, "-t", "prize", code=1).stderr
    assert "by_label" in cli("train", file, "-t", "price", "--label", "a=0.9", code=1).stderr
    printed = cli("train", file, "-t", "price", "--algorithm", "linear", "--tolerance", "10%").stdout
    name = f"{name}-2024"
    for words in (f"Read 300 cases into the case base {name}.", "±10%", "Sent to review", f"{name} is live"):
        assert words in printed
    assert cli("report", name, "--json")["tolerance"] == {"relative": 0.1}

    assert cli("models", "train", name, "--min-confidence", 0.7, "--json")["version"]["live"] is False
    assert cli("models", "promote", name, 2, "--json")["policy"] == {"min_confidence": 0.7}
    assert cli("models", "change", name, "--audit-rate", 0, "--json")["audit_rate"] == 0
    assert "1 case" in cli("erase", "case", name, 5, "--yes").stdout
    assert [version["version"] for version in cli("models", "show", name, "--json")["versions"]] == [2, 1]

    assert "--yes" in cli("models", "delete", name, code=2).stderr
    cli("models", "delete", name, "--yes")
    cli("case-bases", "delete", name, "--yes")
    assert name not in cli("case-bases", "list").stdout


def test_a_query_is_the_same_as_words_or_as_json(cli, houses):
    answer = cli("predict", houses, *HOUSE, "--json")
    query = json.dumps({"area": 120, "age": 30, "district": "north"})
    assert cli("predict", houses, "--input", "-", "--json", input=query)["solution"] == answer["solution"]
    assert cli("predict", houses, "--input", query, "area=", "--json")["decision"] == "review"
    cli("outcomes", "record", answer["id"], "312000.5")
    shown = cli("predictions", "show", answer["id"]).stdout
    assert answer["explanation"]["summary"] in shown
    assert re.search(r"Outcome +312000\.5", shown)


def test_a_supplied_number_can_be_given_as_a_word(cli, name):
    file = write("past.csv", [row | {"said": row["price"] + 100 * row["age"]} for row in making.houses()])
    options = "train", file, "-t", "price", "--name", name, "--solution-column", "said"
    assert "--trained-on" in cli(*options, code=2).stderr
    cli(*options, "--trained-on", "none")
    assert cli("predict", name, *HOUSE, "--solution", "310000", "--json")["solution"] == 310_000


def test_scoring_replaces_no_file_unasked_and_tells_of_bad_rows(cli, houses):
    file = write("new.csv", [*making.houses(3), making.houses(1)[0] | {"area": "large"}])
    assert cli("score", houses, file, "--json", code=4)["bad_rows"] == 1
    assert len(Path("new-scored.csv").read_text().splitlines()) == 5
    assert "--overwrite" in cli("score", houses, file, code=2).stderr
    assert "would replace" in cli("score", houses, file, "-o", file, "--overwrite", code=2).stderr


def test_findings_and_comparisons_are_printed(cli, houses):
    assert "mislabelled" in cli("case-bases", "health", houses).stdout
    assert "weighted_average" in cli("models", "compare", houses).stdout
    assert "compare" in cli("jobs", "list").stdout


def test_a_webhook_and_a_key_are_made_and_ended(cli, houses, name):
    address = f"http://127.0.0.1:{free_port()}/hook"
    assert address in cli("webhooks", "set", houses, address, "--secret", "webhook").stdout
    assert cli("webhooks", "retry", houses, "--json") == {"messages": 0}
    cli("webhooks", "delete", houses, "--yes")

    secret = cli("keys", "create", name, "--role", "predict", "--model", houses).stdout.strip()
    assert [model["name"] for model in cli("models", "list", "--json", "--key", secret)] == [houses]
    [key] = [key for key in cli("keys", "list", "--json") if key["name"] == name]
    cli("keys", "revoke", key["id"])
    cli("models", "list", "--key", secret, code=1)


def test_a_joblib_model_is_converted_on_this_machine(cli, name):
    frame = pd.DataFrame(making.houses(seed=1))
    model = LinearRegression().fit(frame[["area", "age"]], frame["price"])
    joblib.dump(model, "model.joblib")
    file = write(f"{name}.csv", making.houses())
    cli("train", file, "-t", "price", "--black-box", "model.joblib", "--trained-on", "none")
    expected = model.predict(pd.DataFrame({"area": [120], "age": [30]}))[0]
    assert cli("predict", name, "area=120", "age=30", "--json")["solution"] == pytest.approx(expected)
    assert re.search(f"{name} +skops", cli("black-boxes", "list").stdout)


def test_a_pickle_is_run_only_under_its_own_name_and_release(cli, name, monkeypatch):
    class Leaves:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    Path("model.onnx").write_bytes(pickle.dumps(Leaves()))
    assert "pickle" in cli("black-boxes", "upload", name, "model.onnx", code=1).stderr
    assert not Path("ran").exists()
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "0.24.2")
        joblib.dump(LinearRegression(), "old.pkl")
    assert "0.24.2" in cli("black-boxes", "upload", name, "old.pkl", code=1).stderr


def test_a_reviewer_works_through_labels_that_stay_text(cli, client, name):
    markup, escape = "[red]good[/] :smile:", "b\x1b]0;title\x07a\x9b2Jd"
    rows = making.loans(labels=(markup, escape))
    client.train(name, rows, "repaid", black_box={"algorithm": "linear"}, policy={"min_confidence": 1})
    client.predict_batch(name, rows[:4])
    terminal = {"FORCE_COLOR": "1", "COLUMNS": "400", "TERM": "xterm"}
    # A slip is asked about again. Then one is confirmed, one not told, one skipped and one left.
    worked = cli("reviews", "work", name, input="n\nnonsense\ny\nc\ns\nq\n", **terminal)
    assert "new_label" in worked.stderr
    assert [verdict.verdict for verdict in client.reviews.verdicts(name)] == ["confirm", "cannot_tell"]
    assert client.reviews.counts(name)[0].pending == 2

    for printed in (worked.output, cli("report", name, **terminal).output):
        assert markup in printed
        assert ascii(escape)[1:-1] in printed
        assert not re.search("[\x1b\x07\x9b]", STYLES.sub("", printed))
    assert escape in [each["label"] for each in cli("report", name, "--json")["classes"]]


@given(st.text(st.characters(max_codepoint=0xFF) | st.sampled_from("\u202e\u2066\ud800")))
def test_no_text_can_command_a_terminal(words):
    terminal = Console(file=io.StringIO(), force_terminal=True, width=10_000)
    terminal.print(screen.text(words), end="")
    assert all(each.isprintable() or each in "\xa0\xad" for each in terminal.file.getvalue())


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["report", "no-such-model"], 1, "There is no model"),
        (["models", "list", "--key", "wrong"], 1, "key"),
        (["models", "list", "--url", "127.0.0.1"], 1, "http://"),
        (["predict", "m", "area"], 2, "NAME=VALUE"),
        (["predict", "m", "a=1", "a=2"], 2, "twice"),
        (["predict", "m", "--input", "{"], 2, "not valid JSON"),
        (["predict", "m", "--input", "absent.json"], 1, "absent.json: No such file"),
        (["models", "train", "m", "--tolerance", "wide"], 2, "--tolerance"),
        (["models", "train", "m", "--settings", '{"progress": 1}'], 2, "progress"),
        (["models", "policy", "m", "--label", "a=0.9"], 1, "needs one of"),
    ],
)
def test_a_failure_is_one_line_and_an_exit_code(cli, arguments, code, words):
    result = cli(*arguments, code=code)
    [line] = result.stderr.splitlines()
    assert words in line
    assert not result.stdout


def test_a_service_that_is_down_has_its_own_exit_code(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "service is running" in cli("models", "list", "--url", url, code=3).stderr


def test_the_local_admin_key_serves_this_machine_only(cli, server, tmp_path, monkeypatch):
    for variable in ("CASETWIN_ADMIN_KEY", "CASETWIN_DATABASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("CASETWIN_DATA_DIR", str(tmp_path))
    assert "no key" in cli("models", "list", CASETWIN_KEY=None, code=2).stderr
    assert not (tmp_path / "admin.key").exists()
    (tmp_path / "admin.key").write_text(server.key)
    cli("models", "list", CASETWIN_KEY=None)
    assert local_key("http://localhost:1") == local_key("http://[::1]:1") == server.key
    for url in ("https://casetwin.invalid", "http://127.0.0.1.invalid", "http://localhost.invalid"):
        with pytest.raises(Misuse, match="not on this machine"):
            local_key(url)


def finished(folder, database_url, *arguments, **settings):
    process = Process(folder, database_url, *map(str, arguments), **settings).start()
    try:
        return process.process.wait(120), process.log.read_text()
    finally:
        process.kill()


def test_a_backup_is_restored_by_command(server, houses, tmp_path):
    code, saved = finished(tmp_path, server.database_url, "backup", tmp_path / "backup", "--json")
    assert (code, json.loads(saved)["cases"] >= 300) == (0, True)
    code, restored = finished(tmp_path, None, "restore", tmp_path / "backup")
    assert (code, f"Restored {sum(json.loads(saved).values()):,} rows" in restored) == (0, True)
    assert finished(tmp_path, None, "restore", tmp_path / "backup")[0] == 1


@pytest.mark.parametrize(
    ("command", "settings", "code", "words"),
    [
        ("worker", {"job_slots": "hush"}, 1, "CASETWIN_JOB_SLOTS"),
        ("worker", {"database_url": "hush"}, 1, "CASETWIN_DATABASE_URL"),
        ("worker", {"database_url": "postgresql://me:hush@127.0.0.1:port/db"}, 1, "CASETWIN_DATABASE_URL"),
        (
            "worker",
            {"database_url": "postgresql://me:hush@127.0.0.1:{port}/db"},
            3,
            "database cannot be used",
        ),
        ("serve --port {port}", {}, 1, "Cannot listen"),
    ],
)
def test_a_local_failure_is_one_line_without_secrets(tmp_path, command, settings, code, words):
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        port = taken.getsockname()[1]
        settings = {"database_url": None} | {
            name: value.format(port=port) for name, value in settings.items()
        }
        exited, printed = finished(
            tmp_path, settings.pop("database_url"), *command.format(port=port).split(), **settings
        )
    [line] = printed.splitlines()
    assert exited == code
    assert words in line
    assert "hush" not in line
