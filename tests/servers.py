"""Real casetwin processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx2

PROGRAM = str(Path(sys.executable).with_name("casetwin"))
ADMIN_KEY = "the-admin-key-of-the-test-suite"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def until(check, seconds=120):
    """The first true value of `check()`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def ok(reply, status=None):
    """The JSON of a reply that must have succeeded."""
    assert reply.status_code == status if status else reply.is_success, reply.text
    return reply.json() if reply.content else None


def refused(reply, status, *words):
    """Check for a problem document whose detail has all the words."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    detail = reply.json()["detail"]
    assert all(word in detail for word in words), detail


class Process:
    """`casetwin ARGUMENTS` in a process group of its own. Settings are named without their prefix."""

    def __init__(self, folder, database_url, *arguments, **settings):
        settings = {"data_dir": folder, "database_url": database_url, "admin_key": ADMIN_KEY} | settings
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CASETWIN_")}
        self.env |= {f"CASETWIN_{name.upper()}": str(value) for name, value in settings.items() if value}
        self.folder, self.database_url, self.arguments = folder, database_url, arguments
        self.log = folder / f"{arguments[0]}-{time.monotonic_ns()}.log"

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [PROGRAM, *self.arguments], env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Server(Process):
    def __init__(self, folder, database_url, *arguments, **settings):
        port = free_port()
        super().__init__(folder, database_url, "serve", "--port", str(port), *arguments, **settings)
        self.url, self.key = f"http://127.0.0.1:{port}", ADMIN_KEY
        self.api = self.client(ADMIN_KEY)

    def start(self):
        super().start()
        until(self.is_ready, 300)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx2.TransportError):
            return self.api.get("/health/ready").status_code == 200

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A connection left idle for less than the server allows is never found closed.
        limits = httpx2.Limits(keepalive_expiry=2)
        return httpx2.Client(base_url=self.url, headers=headers, timeout=120, limits=limits, trust_env=False)

    def client_with(self, role, **limits):
        """A client that holds a new key."""
        return self.client(ok(self.api.post("/v1/keys", json={"name": role, "role": role, **limits}))["key"])
