"""What the reader does with codes, units, zeros, halves of responses and repeats."""

import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs

USUAL = [(1, 9.0), (0, 12.0), (1, 4.0), (0, 7.0)]


def read(*responses, rt="rt", **options):
    frame = pd.DataFrame([*USUAL, *responses], columns=["correct", rt])
    return bs.read_responses(frame.assign(person=frame.index, item=1), rt=rt, **options)


@pytest.mark.parametrize(
    ("response", "options", "kept", "counted"),
    [
        (
            (9, 10000),
            {"missing": {"correct": [9], "rt": [10000]}, "deadline": 30, "blank": "timeout"},
            [],
            ["missing codes among the scores", "missing codes among the times"],
        ),
        (
            (9, 5),
            {"missing": {"correct": 9}},
            [],
            ["missing codes among the scores", "times without a score, read as missing"],
        ),
        (
            (0, " Omit"),
            {"missing": {"rt": "omit"}},
            [],
            ["missing codes among the times", "scores without a time, read as missing"],
        ),
        ((1, 9999), {"missing": {"rt": []}}, [(1, 9999)], []),
        ((0, 100), {"deadline": 100}, [(0, 100)], []),
        ((1, None), {"incomplete": "missing"}, [], ["scores without a time, read as missing"]),
        ((None, 3), {"incomplete": "missing"}, [], ["times without a score, read as missing"]),
        ((0, 0), {}, [(0, 0)], ["times of zero"]),
        ((0, 0), {"zero": "missing"}, [], ["times of zero, read as missing"]),
        ((None, None), {}, [], ["blank rows, read as missing"]),
        (
            (None, None),
            {"deadline": 30, "blank": "timeout"},
            [(0, 30)],
            ["blank times, read as timeouts"],
        ),
        (
            (1, 31),
            {"deadline": 30},
            [(0, 30)],
            ["timeouts marked correct, scored wrong", "times past the deadline, set to it"],
        ),
    ],
)
def test_each_rule_is_counted_until_its_person_is_left_out(response, options, kept, counted):
    data = read(response, **options)
    assert list(zip(data.correct, data.rt, strict=True)) == USUAL + kept
    counted = counted + ["persons without responses"] * (not kept)
    assert data.summary()[5:].to_dict() == dict.fromkeys(counted, 1)
    assert len(data.select(persons=range(4)).summary()) == 5


@pytest.mark.parametrize(
    ("responses", "options", "message"),
    [
        ([(9, 5)], {}, r"not 0 or 1: 9.*missing=\{'correct': \[9\]\}"),
        ([(0, 10000)], {"deadline": 30}, r"look like a code.*'rt': \[10000\]"),
        ([(0, 998), (0, 999)], {}, r"look like a code.*'rt': \[998, 999\]"),
        ([(0, 600), *[(0, 999)] * 9], {}, "look like a code"),
        ([(0, 1204.3), *[(0, 888)] * 3], {"deadline": 30}, r"'rt': \[888\]"),
        ([(0, 999), (0, 9999)], {"missing": {"rt": 9999}}, r"'rt': \[999\]"),
        ([(0, 8412)], {"deadline": 30}, "over 50 times the deadline"),
        ([], {"deadline": 0.03}, "unit='ms'"),
        ([], {"unit": "ms"}, "under 50 ms.*Check unit='ms'"),
        ([], {"deadline": 30_000, "unit": "s"}, "Check unit='s'.*in seconds"),
        ([], {"rt": "log_RT"}, "may hold logarithms.*unit='log s'.*'log ms'.*'log min'.*base 10"),
        ([(1, 2500)], {"unit": "log"}, "too large for log times"),
        ([(1, "1,250")], {}, "may separate thousands"),
        ([], {"missing": [9]}, "by column"),
        ([], {"missing": {"score": [9]}}, "`missing` names 'score'"),
        ([], {"unit": "hours"}, "`unit` must be"),
    ],
)
def test_what_could_be_read_wrongly_is_asked_about(responses, options, message):
    with pytest.raises(bs.DataError, match=message):
        read(*responses, **options)


@pytest.mark.parametrize(("unit", "convert"), [("ms", lambda t: 1000 * t), ("log", np.log)])
def test_declared_units_become_seconds(unit, convert):
    seconds = np.array([[0.5, 15, 30]])
    data = bs.ResponseData.from_arrays(rt=convert(seconds), unit=unit, deadline=30)
    assert data.rt.tolist() == [0.5, 15, 30]
    assert (data.n_timeouts, data.summary()[f"times converted from {unit}"]) == (1, 3)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"repeated": "first"}, 2),
        ({"repeated": "last"}, 4),
        ({"repeated": "first", "order": "when"}, 3),
        ({"repeated": "last", "order": "when"}, 2),
    ],
)
def test_one_of_repeated_responses_is_kept(options, kept):
    frame = pd.DataFrame({"person": 1, "item": [1, 1, 1, 2], "correct": 1, "rt": [2, 3, 4, 5]})
    data = bs.read_responses(frame.assign(when=[9, 1, 5, 7]), **options)
    assert data.rt.tolist() == [kept, 5]
    assert data.summary()["repeated responses, left out"] == 2


@pytest.mark.parametrize("decimals", [2, 3, 4, 6, 15])
def test_rounding_loses_no_timeouts(decimals):
    times = np.array([[3.21, 7.1, 7.0, 1.37]])
    logs = bs.ResponseData.from_arrays(rt=np.log(times).round(decimals), unit="log", deadline=7.1)
    single = bs.ResponseData.from_arrays(rt=times.astype("float32"), deadline=7.1)
    assert logs.timeout.tolist() == single.timeout.tolist() == [False, True, False, False]


def test_a_mistyped_deadline_of_one_item():
    with pytest.raises(bs.DataError, match="most times of some items past their deadline"):
        bs.ResponseData.from_arrays(rt=np.full((12, 3), 8.5), deadline={0: 20, 1: 2, 2: 20})


def test_the_data_does_not_follow_later_changes_to_its_source():
    frame = pd.DataFrame({"person": [1, 2], "item": 1, "correct": 1, "rt": [2.0, 3.0], "k": 1.0})
    data = bs.read_responses(frame, order="k")
    frame.loc[0, ["rt", "k"]] = 7.0
    assert (data.rt.tolist(), data.order.tolist()) == ([2, 3], [1, 1])
