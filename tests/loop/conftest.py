import pytest

import making


@pytest.fixture(scope="session")
def loan_cases(api):
    return making.register(api, "loop-loans", making.loans())["name"]


@pytest.fixture(scope="session")
def house_cases(api):
    return making.register(api, "loop-houses", making.houses())["name"]


@pytest.fixture
def doubting(api, name, loan_cases):
    """A classifier of the test's own that sends every answer to review."""
    making.train(
        api, name, case_base=loan_cases, black_box={"algorithm": "linear"}, policy={"min_confidence": 1.0}
    )
    return name


@pytest.fixture(scope="session")
def pricing(api, house_cases):
    """A regression model that sends every answer to review. Tests touch only their own predictions."""
    settings = {"black_box": {"algorithm": "linear"}, "policy": {"min_confidence": 1.0}}
    making.train(api, "loop-pricing", case_base=house_cases, tolerance={"absolute": 10_000}, **settings)
    return "loop-pricing"
