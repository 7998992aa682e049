import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs
from bayes_srt.data.bins import time_bins

CORRECT = [[1, 0, np.nan], [np.nan, np.nan, np.nan], [0, 1, 0]]
RT = [[3, 12, np.nan], [np.nan, np.nan, np.nan], [20, 7, 9]]
from_arrays = bs.ResponseData.from_arrays


@pytest.fixture
def data():
    return from_arrays(CORRECT, RT, deadline=20, persons=["z", "y", "x"], items=["9", 10.0, "011"])


def test_arrays_keep_their_order_and_their_empty_persons(data):
    assert list(data.persons) == ["z", "y", "x"]
    assert data.to_frame().to_numpy().tolist() == [
        ["z", "9", 1, 3, False],
        ["z", 10.0, 0, 12, False],
        ["x", "9", 0, 20, True],
        ["x", 10.0, 1, 7, False],
        ["x", "011", 0, 9, False],
    ]
    assert data.summary()["persons without responses"] == 1


def test_the_summary_is_shown_as_text_and_html(data):
    assert "missing responses 4 timeouts 1" in " ".join(repr(data).split())
    assert "<th>timeouts</th> <td>1</td>" in " ".join(data._repr_html_().split())


def test_blank_cells_as_timeouts():
    assert from_arrays(CORRECT, RT, deadline=20, blank="timeout").n_timeouts == 5


def test_masked_cells_are_missing():
    mask = [[False, True]]
    data = from_arrays(np.ma.array([[1, 0]], mask=mask), np.ma.array([[3, 4]], mask=mask))
    assert data.rt.tolist() == [3]


def test_two_frames_are_matched_by_label():
    correct = pd.DataFrame(CORRECT, list("abc"), list("uvw"))
    rt = pd.DataFrame(RT, list("abc"), list("uvw"))
    expected = from_arrays(correct, rt).to_frame()
    for other in (rt.iloc[::-1, ::-1], rt.add_prefix("rt_")):
        pd.testing.assert_frame_equal(from_arrays(correct, other).to_frame(), expected)
    with pytest.raises(bs.DataError, match="differ in their index"):
        from_arrays(correct, rt.rename(index={"c": "d"}))


def test_frames_with_other_labels_are_never_paired_wrongly():
    correct, rt = pd.DataFrame(CORRECT).add_prefix("Y"), pd.DataFrame(RT).add_prefix("RT")
    as_text = from_arrays(correct, rt.rename(index=str).iloc[::-1])
    pd.testing.assert_frame_equal(as_text.to_frame(), from_arrays(correct, rt).to_frame())
    with pytest.raises(bs.DataError, match="differ in their index"):
        from_arrays(correct, rt.set_axis(list("abc")))
    with pytest.raises(bs.DataError, match="differ in their columns"):
        from_arrays(correct, rt.set_axis(["b2", "a1", "c0"], axis=1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"correct": [1, 0]}, "tables of persons by items"),
        ({"rt": [[1, 2]]}, "must agree"),
        ({"items": [1, 2]}, "2 item labels for 3 items"),
        ({"persons": [1, 2, 1]}, "more than once: 1"),
        ({"rt": -np.array(RT)}, r"`rt` has negative.*-3.0 \(person 0, item 0\)"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(bs.DataError, match=message):
        from_arrays(**{"correct": CORRECT, "rt": RT} | arguments)


def test_select_finds_labels_however_a_number_is_spelled(data):
    part = data.select(persons=["x", "z"], items=["10", 9])
    assert (list(part.persons), list(part.items)) == (["x", "z"], [10.0, "9"])
    assert part.to_frame().set_index(["person", "item"]).rt.to_dict() == {
        ("z", "9"): 3,
        ("z", 10.0): 12,
        ("x", "9"): 20,
        ("x", 10.0): 7,
    }


def test_select_by_mask(data):
    assert list(data.select(persons=data.responses_per_person > 0).persons) == ["z", "x"]
    by_label = pd.Series({"x": True, "y": False, "z": False})
    assert list(data.select(persons=by_label).persons) == ["x"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"items": [11]}, "no item 11.*'011'"),
        ({"items": [9, "9"]}, "more than once"),
        ({"items": []}, "no items"),
        ({"persons": [True]}, "needs 3 values"),
        ({"persons": "y"}, "no responses"),
    ],
)
def test_bad_selections(data, selection, message):
    with pytest.raises(bs.DataError, match=message):
        data.select(**selection)


@pytest.mark.parametrize("unit", [1, 1000, 0.01, 1 / 60])
def test_a_time_on_a_boundary_goes_to_the_slower_bin(unit):
    rt = np.array([[0, 9.999, 10, 20, 29.999, 30, 45]] * 2) * unit
    data = from_arrays([[0] * 7, [1] * 7], rt, deadline=30 * unit)
    assert time_bins(3, None).score(data).tolist() == [0, 0, 1, 2, 2, 2, 2, 5, 5, 4, 3, 3, 2, 2]


def test_a_mask_without_a_verdict_for_some_selects_only_those_marked():
    data = bs.ResponseData.from_arrays(rt=np.ones((3, 2)), persons=list("abc"))
    flagged = pd.Series([True, None, False], data.persons, dtype="boolean")
    assert list(data.select(persons=flagged).persons) == ["a"]
