"""Prediction ids: UUIDs of version 7 (RFC 9562), which sort by time."""

from random import getrandbits


def id_at(moment: float) -> str:
    """Text that sorts before every id made from this millisecond on, and after every earlier one."""
    milliseconds = f"{max(int(moment * 1000), 0):012x}"
    return f"{milliseconds[:8]}-{milliseconds[8:]}"


def new_ids(now: float, count: int) -> list[str]:
    """Up to 65,536 ids, which end in a counter and so keep their order."""
    random, fraction = f"{getrandbits(44):011x}", int(now * 1000 % 1 * 4096)
    start = f"{id_at(now)}-7{fraction:03x}-8{random[:3]}-{random[3:]}"
    return [f"{start}{number:04x}" for number in range(count)]
