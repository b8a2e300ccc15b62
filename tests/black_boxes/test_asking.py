import asyncio

import pytest

from casetwin.predictions.asking import Asker
from casetwin.problems import BlackBoxFailed
from making import houses

POISON = 666


def twice_the_area(body):
    areas = [row[0] for row in body["dataframe_split"]["data"]]
    return (400, {}) if POISON in areas else {"predictions": [2 * area for area in areas]}


@pytest.fixture
def ask_at_once(fit, peer):
    """Gives the solutions, or the error, for each request's areas; and the rows of each call."""
    peer.reply = twice_the_area
    trained = fit(houses(50), {"kind": "remote", "protocol": "mlflow", "url": peer.url, "trained_on": "none"})
    peer.calls.clear()

    async def ask(asker, areas):
        table = trained.table([{"area": area, "age": 1, "district": "north"} for area in areas])
        return (await asker.ask(table)).solutions.tolist()

    async def ask_all(requests):
        asker = Asker(trained.black_box, serial=True)
        results = await asyncio.gather(*(ask(asker, areas) for areas in requests), return_exceptions=True)
        return results, sorted(len(body["dataframe_split"]["data"]) for _, body in peer.calls)

    return lambda *requests: asyncio.run(ask_all(requests))


def test_small_requests_share_a_call_and_each_gets_its_own_answers(ask_at_once):
    results, calls = ask_at_once([1], [2, 3, 4], [5] * 40, [6])
    assert results == [[2], [4, 6, 8], [10] * 40, [12]]
    assert calls == [5, 40]


def test_a_request_that_the_black_box_refuses_fails_alone(ask_at_once):
    (first, failure, last), _ = ask_at_once([1], [POISON], [2, 3])
    assert (first, last) == ([2], [4, 6]) and isinstance(failure, BlackBoxFailed)


def test_a_lone_request_that_fails_is_not_asked_twice(ask_at_once):
    [failure], calls = ask_at_once([POISON])
    assert isinstance(failure, BlackBoxFailed) and calls == [1]
