import json
import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest
from typer.testing import CliRunner

import making
from casetwin.cli import app
from casetwin.client import Client
from servers import PROGRAM, Process, free_port, until

LINEAR = {"algorithm": "linear"}


@pytest.fixture(scope="session")
def client(server):
    with Client(server.url, server.key) as client:
        yield client


@pytest.fixture(scope="session")
def houses(client):
    name = f"houses-{uuid.uuid4().hex[:8]}"
    return client.train(name, making.houses(), "price", black_box=LINEAR, tolerance={"absolute": 20_000}).name


@pytest.fixture
def cli(server, tmp_path, monkeypatch):
    """Runs a command against the shared server, in a folder of its own, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, input=None, **env):
        env = {"CASETWIN_URL": server.url, "CASETWIN_KEY": server.key, "FORCE_COLOR": None} | env
        result = CliRunner().invoke(app, list(map(str, arguments)), input, env, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments and result.stdout else result

    return run


class Demo(Process):
    """Its environment names another folder, database and key, none of which it may use."""

    def __init__(self, folder):
        self.data, self.real, port = folder / "demo", folder / "real", free_port()
        arguments = "demo", "--port", str(port), "--data-dir", str(self.data)
        super().__init__(folder, f"sqlite:///{self.real / 'real.db'}", *arguments, data_dir=self.real)
        self.url = f"http://127.0.0.1:{port}"

    def ready(self):
        def has_spoken():
            assert self.process.poll() is None, self.log.read_text()
            return "report diabetes" in self.log.read_text()

        until(has_spoken, 600)
        self.key = re.search(r"^Key: +(\S+)", self.log.read_text(), re.MULTILINE)[1]
        return self

    def examples(self, page, language):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()
        return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))

    def run(self, folder, *command):
        """What a command prints, in a shell that has had the demo's `export` line."""
        path = f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"CASETWIN_URL": self.url, "CASETWIN_KEY": self.key, "PATH": path}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def again(self):
        self.kill()
        self.log.unlink()
        return self.start()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A demo whose first start was killed once it had ordered a training."""
    demo = Demo(tmp_path_factory.mktemp("demo"))
    demo.env["CASETWIN_JOB_LEASE_SECONDS"] = "3"
    try:
        demo.start()
        until(lambda: "Training" in demo.log.read_text() or demo.process.poll(), 600)
        with Client(demo.url, (demo.data / "admin.key").read_text()) as client:
            until(lambda: list(client.models.list()), 600)
        yield demo.again().ready()
    finally:
        demo.kill()
