"""Where a plot's marks and ticks go. `parts/plots.html` draws them, and the style sheet colours them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from casetwin.console import wording

WIDTH, HEIGHT = 440, 250
LEFT, RIGHT, TOP, BOTTOM = 52, 422, 12, 206


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float
    end: float
    ticks: list[tuple[float, str]]

    def at(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)


def _axis(values: Iterable[float], start: float, end: float, label: Callable[[float], str]) -> Axis:
    """An axis that holds the values, with about five round ticks."""
    values = list(values)
    low, high = min(values), max(values)
    if math.isclose(low, high, rel_tol=1e-12, abs_tol=1e-200):
        high = low + (abs(low) or 1)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * times for times in (1, 2, 5, 10, 20) if 5 * power * times >= (high - low) * 0.999)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = [(number * step, label(number * step)) for number in range(first, last + 1)]
    return Axis(first * step, last * step, start, end, ticks)


def _percent(share: float) -> str:
    return f"{100 * share:z.4g}%"


def shares(values: Iterable[float | None], across: bool = False) -> Axis:
    """An axis of percentages: upright, unless it runs across. It is never narrower than five points."""
    known = [value for value in values if value is not None] or [0, 1]
    low = min(*known, 0.95)
    return _axis([low, low + 0.05, *known], *((LEFT, RIGHT) if across else (BOTTOM, TOP)), _percent)


def amounts(values: Iterable[float | None]) -> Axis:
    return _axis([0, 5, *filter(None, values)], BOTTOM, TOP, _short)


def _short(amount: float) -> str:
    size, suffix = next(unit for unit in ((1e6, "M"), (1e3, "k"), (0, "")) if amount >= unit[0])
    return f"{amount / (size or 1):g}{suffix}"


def times(starts: Sequence[datetime]) -> Axis:
    """An axis with a place for each period, of which up to four are named."""
    timed, dated = any(start.hour or start.minute for start in starts), len({s.date() for s in starts}) > 1
    style = "%d %b %H:%M" if timed and dated else "%H:%M" if timed else "%d %b"
    every = max(math.ceil(len(starts) / 4), 1)
    named = range(every // 2, len(starts) - every // 3, every)
    return Axis(-0.5, len(starts) - 0.5, LEFT, RIGHT, [(at, f"{starts[at]:{style}}") for at in named])


def tenths() -> Axis:
    """An axis with a place for each tenth from 0 to 1."""
    return Axis(-0.5, 9.5, LEFT, RIGHT, [(edge - 0.5, _percent(edge / 10)) for edge in range(0, 11, 2)])


def scale(values: Iterable[float]) -> Axis:
    """An axis of solutions, in per cent of its width. It ends near them, and not at a round tick."""
    values = list(values)
    rounded = _axis(values, 4, 96, lambda tick: wording.figure(tick, 8))
    margin = (rounded.high - rounded.low) / 12
    low, high = min(values) - margin, max(values) + margin
    return Axis(low, high, 3, 97, [tick for tick in rounded.ticks if low <= tick[0] <= high])


def line(x: Axis, y: Axis, xs: Iterable[float], ys: Iterable[float | None]) -> str:
    """A path that breaks where a value is unknown. A lone point has no length, and shows by its round cap."""
    points = [None if up is None else f"{x.at(along)} {y.at(up)}" for along, up in zip(xs, ys, strict=True)]
    return "".join(f"M{'L'.join(filter(None, run))}h0" for known, run in groupby(points, bool) if known)
