"""The process that holds an uploaded model. It may crash or hang, and take only itself down."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pkgutil import resolve_name
from typing import Any

from casetwin.black_boxes.interface import CannotAnswer
from casetwin.limits import MB
from casetwin.problems import BlackBoxFailed, BlackBoxTimedOut, Problem, Unavailable

MEMORY_BYTES = 4096 * MB
OPEN_SECONDS = 120
MODELS = {
    "onnx": "casetwin.black_boxes.uploaded.onnx_model:OnnxModel",
    "skops": "casetwin.black_boxes.uploaded.skops_model:SkopsModel",
}


class Child:
    """Calls the model's methods, one at a time. After a crash or a hang, the next call starts it anew."""

    def __init__(self, form: str, file: bytes, on_start: Callable[["Child"], None] | None = None) -> None:
        self._opening, self._on_start = (form, file), on_start
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, seconds: int, method: str, *arguments: Any) -> Any:
        if not self._lock.acquire(timeout=seconds):
            raise Unavailable("The black box is busy with earlier requests. Retry shortly.")
        try:
            self.start()
            return self._exchange(seconds, method, arguments)
        finally:
            self._lock.release()

    def start(self) -> None:
        with self._lock:
            if self._process is not None and self._process.poll() is None:
                return
            self.close()
            self._pipe, theirs = Pipe()
            environment = {
                name: value for name, value in os.environ.items() if not name.startswith("CASETWIN_")
            }
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                    pass_fds=[theirs.fileno()],
                    env=environment | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,  # a library's warnings quote values
                )
            try:
                self._exchange(OPEN_SECONDS, "open", self._opening)
                if self._on_start:
                    self._on_start(self)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.kill()
                self._process.wait()
                self._pipe.close()
                self._process = None

    def _exchange(self, seconds: int, method: str, arguments: tuple[Any, ...]) -> Any:
        try:
            self._pipe.send((seconds, method, arguments))
            if not self._pipe.poll(seconds):
                raise TimeoutError
            result = self._pipe.recv()
        except TimeoutError:
            self.close()
            raise BlackBoxTimedOut(
                f"The black box took more than {seconds} seconds, and was stopped. Use a quicker model."
            ) from None
        except (EOFError, OSError):
            self.close()
            raise BlackBoxFailed(
                f"The black box crashed. It may need over {MEMORY_BYTES // MB:,} MB."
            ) from None
        if isinstance(result, Problem):
            raise result
        return result


def _serve(pipe: "Connection[Any, Any]") -> None:
    """Ends when its parent's end of the pipe closes or, if it is stuck by then, at the alarm."""
    import resource

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    model = None
    while True:
        seconds, method, arguments = pipe.recv()
        signal.alarm(seconds + 5)
        try:
            if method == "open":
                model, result = resolve_name(MODELS[arguments[0]])(arguments[1]), None
            else:
                result = getattr(model, method)(*arguments)
        except Problem as problem:
            result = problem
        except MemoryError:
            result = BlackBoxFailed(f"The black box needs over {MEMORY_BYTES // MB:,} MB. Use a smaller one.")
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".splitlines()[0][:300].rstrip(".")
            result = CannotAnswer(f"The black box failed with {cause}.")
        signal.alarm(0)
        pipe.send(result)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
