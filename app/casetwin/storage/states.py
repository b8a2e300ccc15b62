"""The stored form of a fitted thing: a zip of JSON, arrays and bytes under a format number. No pickle."""

import tempfile
import zipfile
from typing import IO, Any

import numpy as np
import orjson

from casetwin.problems import Misconfigured
from casetwin.storage import blobs
from casetwin.storage.database import Database
from casetwin_models.cases import State

FORMAT = 1


def dump(state: State, file: IO[bytes]) -> None:
    """`state.json` holds the JSON values, and the place in them of every other member."""
    places: list[tuple[list[str | int], str]] = []

    def plain(value: Any, place: list[str | int]) -> Any:
        if isinstance(value, dict):
            return {name: plain(item, [*place, name]) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item, [*place, position]) for position, item in enumerate(value)]
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, bytes):
            places.append((place, f"{len(places)}.bytes"))
            archive.writestr(places[-1][1], value)
        elif isinstance(value, np.ndarray) or (isinstance(value, float) and not np.isfinite(value)):
            # JSON has no NaN or infinity, so such a number is kept as an array too.
            places.append((place, f"{len(places)}.{'float' if isinstance(value, float) else 'npy'}"))
            with archive.open(places[-1][1], "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
        else:
            return value
        return None

    with zipfile.ZipFile(file, "w") as archive:
        values = plain(state, [])
        archive.writestr("state.json", orjson.dumps({"format": FORMAT, "values": values, "places": places}))


def load(file: IO[bytes]) -> State:
    with zipfile.ZipFile(file) as archive:
        stored = orjson.loads(archive.read("state.json"))
        if stored["format"] > FORMAT:
            raise Misconfigured(f"This model was stored in format {stored['format']}. Upgrade casetwin.")
        state: State = stored["values"]
        for (*path, last), name in stored["places"]:
            holder: Any = state
            for step in path:
                holder = holder[step]
            with archive.open(name) as member:
                value = member.read() if name.endswith(".bytes") else np.lib.format.read_array(member)
            holder[last] = float(value) if name.endswith(".float") else value
    return state


def save(database: Database, state: State) -> tuple[str, int]:
    """Store a state, and give its blob's id and size."""
    with tempfile.TemporaryFile() as file:
        dump(state, file)
        size = file.tell()
        file.seek(0)
        return blobs.put(database, file), size


def fetch(database: Database, blob_id: str) -> State:
    with tempfile.TemporaryFile() as file:
        file.writelines(blobs.stream(database, blob_id))
        return load(file)
