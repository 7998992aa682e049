"""Wide tables, pairs of tables, and the formats that they come in."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import bayes_srt as bs
from bayes_srt.reading import archives

WIDE = "id,Year,Y1,Y2,Y10,RT1,RT2,RT10\n007,2020,1,0,,2.5,12,\nNA,2021,0,,1,9,,3\n"
ROWS = [["007", 1, 1, 2.5], ["007", 2, 0, 12], ["NA", 1, 0, 9], ["NA", 10, 1, 3]]
PATTERNS = {"correct": "Y{item}", "rt": "RT{item}"}


def rows(data):
    frame = data.to_frame().drop(columns="timeout")
    return frame.sort_values(["person", "item"]).to_numpy().tolist()


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        WIDE.replace(",", ";").replace(".", ","),
        WIDE.replace(",", "\t").replace(".", ","),
        WIDE.replace("2.5", '"2,5"'),
        "Spring term,,,,,,,\n\n" + WIDE.replace("\nNA", "\n,,,,,,,\n\nNA") + ",,,,,,,\n",
        WIDE.replace("Y1,Y2", " y 1,y2 ").replace("id", "ID").replace("RT", "rt"),
        WIDE.replace(",,", ",NA,").replace(",\n", ",NA\n"),
        WIDE.replace(",\n", "\n"),
        WIDE.replace("id", '""'),
        '"Year" "Y1" "Y2" "Y10" "RT1" "RT2" "RT10"\n'
        '"007" 1 1 0 NA 2.5 12 NA\n"NA" 1 0 NA 1 9 NA 3\n',
    ],
)
def test_wide_files_as_people_save_them(write, text):
    data = bs.read_responses(write(text), **PATTERNS)
    assert rows(data) == ROWS
    assert list(data.summary()) == [2, 3, 4, 2, 0]


def test_a_bare_pattern_takes_the_columns_that_have_a_partner(write):
    path = write("school,a1,b2,a1_S,b2_S,age\n5,1,0,3,4,11\n5,0,1,5,6,12\n")
    data = bs.read_responses(path, correct="{item}", rt="{item}_S")
    assert rows(data) == [[1, "a1", 1, 3], [1, "b2", 0, 4], [2, "a1", 0, 5], [2, "b2", 1, 6]]


def test_an_empty_row_keeps_its_number(write):
    data = bs.read_responses(write("Y1,RT1\n1,3\n,\n0,4\n\n"), **PATTERNS)
    assert list(data.persons) == [1, 2, 3]
    assert rows(data) == [[1, 1, 1, 3], [3, 1, 0, 4]]


def test_chosen_items_are_the_only_ones_checked(write):
    wide = write(WIDE.replace("0,,1,9", "0,,7,9"))
    assert rows(bs.read_responses(wide, **PATTERNS, items=range(1, 3))) == ROWS[:3]
    long = pd.DataFrame(ROWS, columns=["id", "item", "resp", "rt"]).assign(resp=[1, 0, 0, 7])
    assert rows(bs.read_responses(long, items=["2", 1])) == ROWS[:3]


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("RT2", "RTwo", {}, "Column 'Y2' follows.*lacks a column"),
        ("Y2", "Y1", {}, "Two columns are called 'Y1'"),
        ("NA,", "007,", {}, "more than one row.*line 2.*line 3"),
        ("NA,", ",", {}, "without a label: blank in line 3"),
        ("1,0,,", "1,9,,", {}, r"'Y\{item\}' has scores.*'9' \(person '007', item 2\)"),
        ("", "", {"rt": "T{item}"}, r"no column 'T\{item\}'"),
        ("", "", {"rt": "RT1"}, "must be a pattern"),
        ("", "", {"rt": None}, "unclear whether 'ear' is an item"),
        ("", "", {"rt": "Y{item}"}, "claim the same columns"),
        ("", "", {"person": "subject"}, "no column 'subject'"),
        ("", "", {"items": [3]}, "no item 3"),
        ("", "", {"covariates": "age"}, "no column 'age'"),
    ],
)
def test_bad_wide_tables(write, old, new, options, message):
    with pytest.raises(bs.DataError, match=message):
        bs.read_responses(write(WIDE.replace(old, new)), **PATTERNS | options)


def test_a_pair_of_tables_is_matched_by_label(write):
    scores = write("id,1,2,10,age\n007,1,0,,11\nNA,0,,1,12\n", "scores.csv")
    times = write("id;10;1;2\nNA;3;9;\n007;;2,5;12\n", "times.csv")
    data = bs.read_responses((scores, times), covariates="age")
    assert rows(data) == ROWS
    assert data.covariates["age"].to_dict() == {"007": 11, "NA": 12}
    with pytest.raises(bs.DataError, match="Column 'age'.*lacks a column"):
        bs.read_responses((scores, times))
    with pytest.raises(bs.DataError, match="differ in their persons: 'NA', 'bo'"):
        bs.read_responses((scores, write("id,1,2,10\n007,1,1,\nbo,1,,1\n")), covariates="age")


@pytest.mark.parametrize(
    ("scores", "times", "expected"),
    [
        (["Y1", "Y2"], ["RT2", "RT1"], [4, 3]),
        (["add", "sub"], ["sub_rt", "add_rt"], [4, 3]),
        (["a", "b"], ["first", "second"], [3, 4]),
    ],
)
def test_a_pair_with_other_column_names(scores, times, expected):
    pair = pd.DataFrame([[1, 0]], columns=scores), pd.DataFrame([[3, 4]], columns=times)
    assert bs.read_responses(pair).rt.tolist() == expected
    assert bs.ResponseData.from_arrays(*pair).rt.tolist() == expected


def test_a_pair_is_not_matched_by_row_past_its_labels():
    scores = pd.DataFrame({"subject": [1, 2], "Y1": [1, 0]})
    times = pd.DataFrame({"subject": [2, 1], "RT1": [9, 2]})
    with pytest.raises(bs.DataError, match="Pass person='subject'"):
        bs.read_responses((scores, times), **PATTERNS)
    assert bs.read_responses((scores, times), person="subject").rt.tolist() == [2, 9]


def test_covariates_come_typed_and_follow_a_selection(write):
    path = write(
        "id;item;resp;rt;cov_age;cov_zip;cov_sex\n"
        "b;1;1;2;11,5;0123;f\nb;2;1;2;;0123;f\na;1;1;2;-99;4567;m\nc;1;0;2;9;4567;NA\n"
    )
    data = bs.read_responses(path, covariates="cov_*", missing={"cov_age": [-99]})
    assert data.covariates.astype(object).fillna("?").to_numpy().tolist() == [
        ["?", "4567", "m"],
        [11.5, "0123", "f"],
        [9, "4567", "?"],
    ]
    assert data.select(persons=["c", "b"]).covariates["cov_age"].to_dict() == {"c": 9, "b": 11.5}
    with pytest.raises(bs.DataError, match="'item' has several values for one person.*line 2"):
        bs.read_responses(path, covariates="item")


def for_r(frame):
    return frame.astype({name: object if v.dtype == "str" else float for name, v in frame.items()})


def save(frame, path):
    match path.suffix:
        case ".xlsx":
            frame.to_excel(path, index=False, startrow=2)
        case ".parquet":
            frame.to_parquet(path)
        case ".sav":
            pyreadstat.write_sav(frame, path)
        case ".rds":
            rdata.write_rds(path, for_r(frame))
        case ".RData":
            rdata.write_rda(path, {"table": for_r(frame), "n": 3})
        case _:
            frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name else ",")
    return path


SUFFIXES = [".csv", ".tsv.gz", ".csv.zip", ".csv.xz", ".xlsx", ".parquet", ".sav", ".rds", ".RData"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_to_wide_and_back_in_every_format(tmp_path, suffix, seed):
    rng = np.random.default_rng(seed)
    persons = [["007", "7", "NA", "Zoë", "a,b", 'x"y'], [3, 10, 200, 41], ["p2", "p10", "p1"]][seed]
    items = [[1, 2, 10], ["a", "B1", "c_2"], ["01", "02", "10", "11"]][seed]
    long = pd.DataFrame([(p, i) for p in persons for i in items], columns=["person", "item"])
    long = long.sample(len(long) - 2, random_state=rng, ignore_index=True)
    n = len(long)
    long = long.assign(
        correct=rng.integers(0, 2, n), rt=rng.uniform(0.5, 19, n).round(3), order=rng.permutation(n)
    )
    expected = long.sort_values(["person", "item"]).to_numpy().tolist()

    data = bs.read_responses(save(long, tmp_path / f"long{suffix}"), order="order", deadline=20)
    assert rows(data) == expected
    path = save(data.to_wide().reset_index(), tmp_path / f"wide{suffix}")
    patterns = {role: role + "_{item}" for role in ("correct", "rt", "order")}
    wide = bs.read_responses(path, **patterns, deadline=20)
    assert rows(wide) == expected
    assert wide.to_wide().equals(data.to_wide())


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_a_file_cut_short_is_named(tmp_path, suffix):
    frame = pd.DataFrame({"person": range(300), "item": 1, "correct": 1, "rt": 2.5})
    path = save(frame, tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(bs.DataError, match=f"cut{suffix} cannot be read"):
        bs.read_responses(path)


def test_sheets_are_found_or_asked_for(tmp_path):
    long, path = (
        pd.DataFrame(ROWS, columns=["person", "item", "correct", "rt"]),
        tmp_path / "a.xlsx",
    )
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="notes")
        long.to_excel(book, sheet_name="spring")
        for name in "correct", "rt":
            long.pivot(index="person", columns="item", values=name).to_excel(book, sheet_name=name)
    assert rows(bs.read_responses(path)) == ROWS
    assert rows(bs.read_responses((path, path), table=("correct", "rt"))) == ROWS
    with pd.ExcelWriter(path, mode="a") as book:
        long[:1].to_excel(book, sheet_name="autumn")
    with pytest.raises(bs.DataError, match="'spring'.*'autumn'.*table="):
        bs.read_responses(path)
    assert rows(bs.read_responses(path, table="autumn")) == ROWS[:1]


def test_spss_files_bring_their_missing_codes_and_value_labels(tmp_path):
    frame = pd.DataFrame({"id": [1, 2], "Y1": [9, 1], "RT1": [4, 9], "sex": [2, 1]})
    about = {"missing_ranges": {"Y1": [9]}, "variable_value_labels": {"sex": {1: "m", 2: "f"}}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", **about)
    options = {"covariates": "sex", "deadline": 20, "blank": "timeout"}
    data = bs.read_responses(tmp_path / "a.sav", **PATTERNS, **options)
    assert rows(data) == [[2, 1, 1, 9]]
    assert data.summary()["missing codes among the scores"] == 1
    assert list(data.covariates["sex"]) == ["f", "m"]


def test_what_r_says_about_its_columns():
    """classes.rds is from R 4.5, by the code in classes.R."""
    path = Path(__file__).with_name("classes.rds")
    data = bs.read_responses(path, correct="Y.{item}", rt="RT{item}", covariates="group")
    assert rows(data) == [[1, 1, 1, 30], [1, 2, 0, 4], [2, 1, 0, 90]]
    assert data.summary()["missing codes among the times"] == 1
    assert list(data.covariates["group"]) == ["b", "a"]


def test_r_matrices_count_from_one(tmp_path):
    path = tmp_path / "both.rds"
    rdata.write_rds(path, {"Y": np.array([[1.0, 0]]), "RT": np.array([[3.0, 4]])})
    assert rows(bs.read_responses((path, path), table=("Y", "RT"))) == [[1, 1, 1, 3], [1, 2, 0, 4]]


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.xlsx", "python_calamine", "excel"), ("a.sav", "pyreadstat", "spss")],
)
def test_a_missing_library_names_its_extra(write, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install '\.\[{extra}\]'"):
        bs.read_responses(write("", name))


def test_an_unclosed_quote_swallows_no_lines(write):
    text = 'person,item,correct,rt,note\na,1,1,2,"so\nb,1,1,2,\nc,1,1,2,\n'
    with pytest.raises(bs.DataError, match="cannot be read as a table"):
        bs.read_responses(write(text))
    with pytest.raises(bs.DataError, match="opens in line 2 takes in the lines below"):
        bs.read_responses(write(text.replace("c,1,1,2,", 'c,1,1,2,5 inch"')))
    assert bs.read_responses(write(text.replace('"so', '"so\nlong"'))).n_responses == 3


def test_limits(write, monkeypatch):
    frame = pd.DataFrame({"who": range(10_001), "what": 1, "correct": 1, "rt": 2})
    with pytest.raises(bs.DataError, match="10,001 items.*limit is 10,000.*not the persons"):
        bs.read_responses(frame, person="what", item="who")
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    with pytest.raises(bs.DataError, match="the limit is"):
        bs.read_responses(write(WIDE))


@pytest.mark.parametrize("fit", [bs.sample, bs.maximize])
def test_swapped_columns_start_no_fit(fit):
    frame = pd.DataFrame({"who": range(4000), "what": 1, "correct": 1, "rt": [1, 4] * 2000})
    model = bs.models.srt_2d(bs.read_responses(frame, person="what", item="who", deadline=5))
    with pytest.raises(bs.DataError, match="20,000 item parameters.*swapped"):
        fit(model)
