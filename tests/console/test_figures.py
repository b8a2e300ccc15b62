import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin.console import evidence, plots, wording
from casetwin.models.shapes import Tolerance
from casetwin.predictions.shapes import Case
from casetwin.reviews.shapes import Evidence
from casetwin_models.table import Feature

NUMBERS = st.floats(-1e30, 1e30)


@given(st.floats(0, 1, exclude_min=True, exclude_max=True), st.integers(0, 1))
def test_no_rounding_shows_a_doubtful_share_as_certain(share, decimals):
    assert wording.percent(share, decimals) not in ("0%", "0.0%", "100%", "100.0%")


@given(NUMBERS)
def test_a_figure_is_near_its_number(number):
    assert float(wording.figure(number).replace(",", "")) == pytest.approx(number, rel=1e-3)


@given(st.lists(NUMBERS, min_size=1, max_size=6))
def test_a_scale_holds_its_values_in_order(values):
    axis = plots.scale(values)
    places = [axis.at(value) for value in sorted(values)]
    assert places == sorted(places) and axis.low <= min(values) <= max(values) <= axis.high
    assert len(axis.ticks) <= 8


def test_a_line_breaks_where_a_value_is_unknown():
    x = plots.shares([0, 1], across=True)
    assert plots.line(x, plots.shares([0, 1]), [0, 0.2, 0.5, 1], [0, 0.1, None, 1]).count("M") == 2


def test_a_relative_tolerance_is_a_share_of_the_true_value():
    assert evidence.right_between(-90, Tolerance(relative=0.1)) == pytest.approx([-100, -90 / 1.1])


def test_a_value_sent_as_text_is_no_difference():
    features = {"rooms": 3, "garden": True, "area": 80.0, "floor": None}
    case = Case(id="1", features=features, solution=1, similarity=0.9, agrees=True, differences=["area"])
    columns = [Feature(name, "category" if name == "garden" else "number") for name in features]
    query = {"rooms": "3.0", "garden": "true", "area": "95", "floor": 2}
    layout = evidence.lay_out(
        columns, query, Evidence(summary="", cases=[case], bracketing={"supporting": case})
    )
    groups = [[line.name for line in lines] for lines in (layout.greatest, layout.other, layout.same)]
    assert groups == [["area"], ["floor"], ["rooms", "garden"]]
    assert [cell.gap for cell in layout.greatest[0].cells] == ["\N{MINUS SIGN}15"]
