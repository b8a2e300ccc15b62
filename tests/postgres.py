"""A throwaway Postgres server. As a script, it runs a command with CASETWIN_TEST_POSTGRES pointing at one."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from servers import free_port


def find_programs():
    """The folder of the server's programs, or None."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].parent if found else None


class Postgres:
    def __enter__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="postgres-")), free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash(check=False)
        shutil.rmtree(self.folder)

    def run(self, program, *arguments, check=True):
        command = [find_programs() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c max_connections=300"
        self.run("pg_ctl", "start", "--wait", "-l", self.folder / "log", "-o", options)

    def crash(self, check=True):
        self.run("pg_ctl", "stop", "--mode=immediate", check=check)


if __name__ == "__main__":
    with Postgres() as postgres:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"CASETWIN_TEST_POSTGRES": postgres.url}))
