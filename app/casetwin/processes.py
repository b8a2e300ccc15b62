"""What every casetwin process does first, and children that end with their parent."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

from casetwin import logs
from casetwin.settings import Settings

SPAWN = multiprocessing.get_context("spawn")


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


def _bound(target: Callable[..., None], *arguments: Any) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    target(*arguments)
