import subprocess

import pytest
from sqlalchemy import create_engine, inspect, text

import making
from servers import PROGRAM, Process, Server, free_port, ok


def run(folder, url, *arguments):
    env = Process(folder, url, *arguments).env
    return subprocess.run([PROGRAM, *arguments], env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    """A backup made while a server on SQLite runs, and an answer that the server gave."""
    folder = tmp_path_factory.mktemp("original")
    server = Server(folder, None)
    try:
        making.model(server.start().api, "houses", making.houses(100))
        answer = making.predict(server.api, "houses", making.houses(1, seed=1)[0])
        made = run(folder, None, "backup", str(folder / "backup.db"))
        assert made.returncode == 0, made.stderr
    finally:
        server.kill()
    return folder / "backup.db", answer


def test_a_backup_restores_to_either_database_and_back(backed_up, database_url, tmp_path, start):
    backup, answer = backed_up
    assert run(tmp_path, database_url, "restore", str(backup)).returncode == 0
    again = run(tmp_path, database_url, "restore", str(backup))
    assert again.returncode and "empty" in again.stderr

    def check(api):
        stored = ok(api.get(f"/v1/predictions/{answer['id']}"))
        assert {name: stored[name] for name in answer} == answer
        assert making.predict(api, "houses", stored["features"]) | {"id": answer["id"]} == answer

    api = start().api
    check(api)
    making.model(api, "more", making.loans(50))
    assert run(tmp_path, database_url, "backup", str(tmp_path / "second.db")).returncode == 0
    copy = f"sqlite:///{tmp_path / 'copy.db'}"
    assert run(tmp_path, copy, "restore", str(tmp_path / "second.db")).returncode == 0
    server = Server(tmp_path, copy, "--no-jobs")
    try:
        check(server.start().api)
    finally:
        server.kill()


def test_a_file_is_never_overwritten_and_only_a_backup_restores(backed_up, tmp_path):
    backup, _ = backed_up
    assert "exists" in run(backup.parent, None, "backup", str(backup)).stderr
    (tmp_path / "cases.csv").write_bytes(making.as_csv(making.loans()))
    assert "not a casetwin backup" in run(tmp_path, None, "restore", str(tmp_path / "cases.csv")).stderr


def test_a_database_from_a_newer_release_is_refused_untouched(database_url, tmp_path):
    engine = create_engine(database_url)
    with engine.begin() as db:
        db.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
        db.execute(text("INSERT INTO alembic_version VALUES ('9999')"))
    for command in (["serve", "--port", str(free_port())], ["worker"]):
        refusal = run(tmp_path, database_url, *command)
        assert refusal.returncode and "newer release" in refusal.stderr and "Traceback" not in refusal.stderr
    assert inspect(engine).get_table_names() == ["alembic_version"]
    engine.dispose()
