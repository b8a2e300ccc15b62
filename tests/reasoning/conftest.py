import pytest

from reasoning import worlds


@pytest.fixture(scope="session")
def of_numbers():
    world = worlds.numbers(800)
    return world, world.fit()


@pytest.fixture(scope="session")
def of_classes():
    world = worlds.classes(800)
    return world, world.fit()


@pytest.fixture(params=["of_numbers", "of_classes"])
def of_either(request):
    return request.getfixturevalue(request.param)
