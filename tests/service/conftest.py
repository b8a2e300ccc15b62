import pytest

import making


@pytest.fixture(scope="session")
def houses(api):
    """A regression model that tests may ask, but not change."""
    return making.model(api, "shared-houses", making.houses(), black_box={"algorithm": "gradient_boosting"})


@pytest.fixture(scope="session")
def loans(api):
    return making.model(api, "shared-loans", making.loans())
