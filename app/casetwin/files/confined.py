"""Reading a packed file in a child process with limits of its own.

A few kilobytes of xlsx or Parquet can unpack to any size, whatever the file says of itself, and the native
readers abort their process when memory runs out.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pkgutil import resolve_name

from casetwin.files import limits
from casetwin.files.cells import Cells
from casetwin.problems import Problem, TooLarge

# Each thread's stack and buffers count against the memory limit.
THREADS = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def read_confined(reader: str, *arguments: object) -> Iterator[Cells]:
    """The chunks of the function that `reader` names. The pipe keeps the child one chunk ahead."""
    with tempfile.TemporaryFile() as order:
        pickle.dump((limits.READER_BYTES, reader, arguments), order)
        order.seek(0)
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env={name: value for name, value in os.environ.items() if not name.startswith("CASETWIN_")}
            | THREADS,
            stdin=order,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A library's warnings quote values.
            start_new_session=True,  # Ctrl-C is for the server, which lets its requests finish.
        )
    with child:
        assert child.stdout is not None
        try:
            while (message := pickle.load(child.stdout)) is not None:
                if isinstance(message, Problem):
                    raise message
                yield message
        except (EOFError, pickle.UnpicklingError):
            raise TooLarge(
                f"The file is damaged, or takes over {limits.READER_BYTES >> 20:,} MB or "
                f"{limits.READER_SECONDS} seconds to unpack. Send it as CSV, or in parts."
            ) from None
        finally:
            child.kill()


def _serve() -> None:
    import resource

    def send(message: Cells | Problem | None) -> None:
        pickle.dump(message, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    memory, reader, arguments = pickle.load(sys.stdin.buffer)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limits.READER_SECONDS, limits.READER_SECONDS))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    try:
        for chunk in resolve_name(reader)(*arguments):
            send(chunk)
        send(None)
    except Problem as problem:
        send(problem)


if __name__ == "__main__":
    _serve()
