"""What every casetwin process does first, and children that end with their parent."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any

from casetwin import logs
from casetwin.settings import Settings

SPAWN = multiprocessing.get_context("spawn")
WATCH_SECONDS = 2


def prepare() -> Settings:
    """Call before numpy is imported. Work is spread over folds and processes, not inside BLAS."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    settings = Settings()
    logs.configure(settings.log_level)
    return settings


def start(target: Callable[..., None], *arguments: Any) -> BaseProcess:
    process = SPAWN.Process(target=_bound, args=(target, *arguments))
    process.start()
    return process


@contextmanager
def kept_running(target: Callable[[], None]) -> Iterator[None]:
    """A child that is started again whenever it dies, and is asked to stop when the block ends."""
    stopping = threading.Event()

    def keep() -> None:
        while not stopping.is_set():
            child = start(target)
            while not stopping.wait(WATCH_SECONDS) and child.is_alive():
                pass
            child.terminate()
            child.join()

    keeper = threading.Thread(target=keep)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _bound(target: Callable[..., None], *arguments: Any) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    target(*arguments)
