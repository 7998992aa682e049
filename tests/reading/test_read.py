import gzip
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs

CLEAN = "person,item,correct,rt\nann,1,1,2.5\nann,2,0,12\nbo,1,,\nbo,10,1,19.999\ncy,2,1,20\n"


@pytest.fixture
def read(tmp_path):
    def read(text, saved_as="utf-8", **options):
        path = tmp_path / "responses.csv"
        path.write_bytes(text.encode(saved_as))
        return bs.read_responses(path, **{"deadline": 20} | options)

    return read


def rows(data):
    return data.to_frame().to_numpy().tolist()


def test_a_clean_file(read):
    data = read(CLEAN)
    assert rows(data) == [
        ["ann", 1, 1, 2.5, False],
        ["ann", 2, 0, 12, False],
        ["bo", 10, 1, 19.999, False],
        ["cy", 2, 0, 20, True],
    ]
    assert data.summary().to_dict() == {
        "persons": 3,
        "items": 3,
        "responses": 4,
        "missing responses": 5,
        "timeouts": 1,
        "blank rows, read as missing": 1,
        "timeouts marked correct, scored wrong": 1,
    }


@pytest.mark.parametrize("row", ["bo,1,,", "bo,1,0,", "bo,1,,20", "bo,1,0,20.3"])
def test_timeouts_as_they_are_recorded(read, row):
    data = read(CLEAN.replace("bo,1,,", row), blank="timeout")
    assert rows(data)[2] == ["bo", 1, 0, 20, True]
    assert (data.n_timeouts, data.n_missing) == (2, 4)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n").replace("rt,", "rt"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("person,item,correct,rt", "Person,ITEM,Correct,RT"),
        "Results, spring term\n\n" + CLEAN.replace("\nbo", "\n\n,,,\nbo") + "\n\n",
        CLEAN.replace("1,1,2.5", "1,TRUE,2.5").replace("2,0,12", "2,false,12"),
        CLEAN.replace(",,", ",NA,NaN"),
        CLEAN.replace("\nbo", "\n , , , \n  \nbo"),
        re.sub(r"(?m)^(\w+,\d+)", r"\1.0", CLEAN),
        "".join(f'"{k or ""}",{line}\n' for k, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_files_as_people_save_them(read, text):
    assert rows(read(text)) == rows(read(CLEAN))


def test_compressed_files_and_frames(read, tmp_path):
    path = tmp_path / "responses.csv.gz"
    path.write_bytes(gzip.compress(CLEAN.encode()))
    frame = pd.read_csv(path)
    before = frame.copy()
    for source in (path, frame, frame.convert_dtypes()):
        assert rows(bs.read_responses(source, deadline=20)) == rows(read(CLEAN))
    pd.testing.assert_frame_equal(frame, before)


def test_labels_stay_as_typed_and_sort_naturally(read):
    data = read("person,item,correct,rt\nNA,q10,1,5\n007,q2,1,5\n7,q2,0,5\nnull,q1,0,5\n")
    assert list(data.persons) == ["007", "7", "NA", "null"]
    assert list(data.items) == ["q1", "q2", "q10"]
    assert rows(data.select(persons=7)) == [["7", "q2", 0, 5, False]]


def test_labels_that_all_look_like_numbers_keep_their_spelling(read):
    data = read("person,item,correct,rt\n007,1.1,1,5\n7,1.10,0,5\n")
    assert (list(data.persons), list(data.items)) == (["007", "7"], ["1.1", "1.10"])


def test_an_accent_coded_in_two_ways_makes_one_person(read):
    assert list(read("person,item,correct,rt\nZo\xeb,1,1,5\nZoe\u0308,2,0,5\n").persons) == ["Zoë"]


def test_a_categorical_column_keeps_its_order():
    item = pd.Categorical(["easy", "hard"], ["unused", "hard", "easy"])
    frame = pd.DataFrame({"person": 1, "item": item, "correct": [1, 0], "rt": 2})
    data = bs.read_responses(frame)
    assert list(data.items) == ["hard", "easy"]
    assert rows(data) == [[1, "easy", 1, 2, False], [1, "hard", 0, 2, False]]


def test_another_encoding_is_named_not_guessed(read):
    text = CLEAN.replace("ann", "Zoë")
    with pytest.raises(bs.DataError, match="encoding='cp1252'"):
        read(text, "cp1252")
    assert "Zoë" in read(text, "cp1252", encoding="cp1252").persons


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0,12", "0,-12", r"'rt' has negative.*'-12' in line 3 \(person 'ann', item 2\)\. If"),
        ("0,12", "0,inf", "'rt' has negative or infinite.*line 3"),
        ("0,12", "9,12", r"'correct' has scores that are not 0 or 1: '9' in line 3.*missing="),
        ("0,12", "no,12", "'correct' has scores that are not 0 or 1: 'no' in line 3"),
        ("0,12", "0,12 s", "'rt' has times that are not numbers: '12 s' in line 3"),
        ("0,12", "0,", "'rt' has no time.*line 3.*blank='timeout'"),
        ("0,12", ",12", "'correct' has no score.*line 3"),
        ("0,12", "0,12,5", "Line 3 .* more values than the header"),
        ("0,12", "0,12,5,5", "cannot be read as a table.*line 3"),
        ("1,2.5", "1,2,5,5", "Line 2 .* more values than the header"),
        ("1,2.5", "1,2,5", "Line 2 .* more values than the header"),
        ("ann,2", ",2", "'person' has rows without a label: blank in line 3"),
        ("ann,2", "ann,1", "more than once.*line 2.*line 3.*repeated='first'"),
        ("ann,2", "ann,2.0", "'item' has labels that are one number.*'2.0', '2'"),
        (",rt", ",time", "no column 'rt'.*'time'.*rt="),
        (",rt", ",rt,rt", "2 columns are called 'rt'"),
        (CLEAN, "", "empty"),
        (CLEAN, "person,item,correct,rt\n", "no responses"),
    ],
)
def test_bad_files_name_the_column_the_rows_and_the_remedy(read, old, new, message):
    with pytest.raises(bs.DataError, match=message):
        read(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deadline": 0.02}, "past the deadline.*same unit"),
        ({"deadline": 20 * 60}, "under 2% of the deadline.*same unit"),
        ({"deadline": -1}, "positive number"),
        ({"deadline": "20"}, "positive number"),
        ({"deadline": {1: 20, 2: 20}}, "must cover every item"),
        ({"deadline": None, "blank": "timeout"}, "pass `deadline`"),
        ({"blank": "wrong"}, "'missing' or 'timeout'"),
        ({"item": "person"}, "different columns"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(bs.DataError, match=message):
        read(CLEAN, **options)


def test_a_point_that_may_separate_thousands_is_not_guessed(read):
    with pytest.raises(bs.DataError, match=r"may separate thousands.*'2\.500' in line 2"):
        read("person;item;correct;rt\na;1;1;2.500\na;2;1;950\n", deadline=20_000)


def test_only_the_first_few_bad_rows_are_shown():
    frame = pd.DataFrame({"person": range(100), "item": 1, "correct": 2, "rt": 3})
    with pytest.raises(bs.DataError, match=r"in row 4 \(person 4, item 1\) and 95 more"):
        bs.read_responses(frame)


def test_a_deadline_per_item(read):
    data = read(CLEAN, deadline={"10": 15, 2: 30, 1: 20})
    assert data.timeout.tolist() == [False, False, True, False]


def test_memory_follows_the_responses():
    n = 20_000  # persons by items would be 100 million cells
    person = np.repeat(np.arange(n), 3)
    item = (person + np.tile([0, 1, 2], n)) % 5000
    frame = pd.DataFrame({"person": person, "item": item, "correct": person % 2, "rt": item % 19})
    tracemalloc.start()
    bs.models.srt_2d(bs.read_responses(frame, deadline=20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(("absent", "present"), [("correct", "rt"), ("rt", "correct")])
def test_times_or_scores_alone(tmp_path, absent, present):
    path = tmp_path / "one.csv"
    path.write_text(f"person,item,{present}\na,1,1\na,2,\nb,2,0\n")
    with pytest.raises(bs.DataError, match=f"pass {absent}=None"):
        bs.read_responses(path)
    data = bs.read_responses(path, **{absent: None})
    assert getattr(data, absent) is None
    assert data.summary()["blank rows, read as missing"] == 1
    expected = [["b", 2, 0, False]]
    assert data.select(persons="b").to_frame().values.tolist() == expected
    arrays = {present: [[1, None], [None, 0]], "persons": ["a", "b"], "items": [1, 2]}
    assert bs.ResponseData.from_arrays(**arrays).to_frame().equals(data.to_frame())


def test_timeouts_among_times_alone():
    data = bs.ResponseData.from_arrays(rt=[[3, None], [12, 4]], deadline=10, blank="timeout")
    assert data.rt.tolist() == [3, 10, 10, 4]
    with pytest.raises(bs.DataError, match="takes no `deadline`"):
        bs.ResponseData.from_arrays([[1, 0]], deadline=10)
