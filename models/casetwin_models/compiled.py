"""How kernels are compiled, and how fitted parts are stored."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, Self, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np

from casetwin_models.cases import State

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile once for all processes, and run without the interpreter's lock.

    Sums may be reordered for SIMD, but infinities and NaN keep their meaning. The cache notices
    changes only to a kernel's own file, so a kernel calls none from another, and a change to a constant
    that kernels import needs `__pycache__` cleared.
    """
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract", "nsz"})(function))


def row_kernel(function: Function) -> Function:
    """A kernel whose arithmetic stays in order. SIMD across rows would make a row depend on its batch."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


class Stored:
    """A dataclass whose state is its constructor's arguments: JSON values, arrays and other such parts."""

    def state(self) -> State:
        assert is_dataclass(self)
        values = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        return {name: value.state() if isinstance(value, Stored) else value for name, value in values.items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        hints = get_type_hints(cls)
        return cls(**{name: _restore(value, hints[name]) for name, value in state.items()})


def _restore(value: Any, hint: Any) -> Any:
    if isinstance(value, np.ndarray):  # a read-only or strided array would make every kernel compile anew
        return np.require(value, requirements=["C", "A", "W"])
    for kind in (hint, *get_args(hint)):
        if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Stored):
            return kind.from_state(value)
    return value
