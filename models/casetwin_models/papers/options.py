"""Checking the options that a user gives, and finding the others by hill climbing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from casetwin_models.cases import Unsuitable

Settings = dict[str, float]


def check_number(name: str, value: Any, least: float, most: float, whole: bool = False) -> None:
    if type(value) not in ((int,) if whole else (int, float)) or not least <= value <= most:
        kind = "a whole number" if whole else "a number"
        raise Unsuitable(f"Option '{name}' is {value!r:.40}. Give {kind} from {least} to {most}.")


def climb(
    loss: Callable[[Settings], float], start: Settings, steps: Mapping[str, Sequence[float]]
) -> Settings:
    """Move one setting to its next step up or down, the best such move first, until none lowers the loss.

    A setting without `steps` stays as it starts.
    """
    losses: dict[tuple[float, ...], float] = {}

    def remembered(settings: Settings) -> float:
        if (key := tuple(settings.values())) not in losses:
            losses[key] = loss(settings)
        return losses[key]

    current = start
    while steps:
        moves = [
            current | {name: values[at + way]}
            for name, values in steps.items()
            for at in [values.index(current[name])]
            for way in (-1, 1)
            if 0 <= at + way < len(values)
        ]
        best = min([current, *moves], key=remembered)
        if best is current:
            break
        current = best
    return current
