"""One set of responses, recorded in many ways, must always come back as it was."""

import gzip
import json
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import bayes_srt as bs
from bayes_srt.reading import archives
from tests.reading.test_layouts import for_r, save

rng = np.random.default_rng(5)
TRUE = pd.DataFrame(
    {
        "person": np.repeat(np.arange(1, 13), 5),
        "item": np.tile(np.arange(1, 6), 12),
        "correct": rng.integers(0, 2, 60),
        "rt": rng.uniform(2, 19, 60).round(2),
    }
)
LATE, UNSEEN = TRUE.index % 7 == 0, TRUE.index % 7 == 3
TIMED_OUT = TRUE.assign(correct=TRUE.correct.mask(LATE, 0), rt=TRUE.rt.mask(LATE, 20))
FORMS = ["long.csv", "wide.csv", "semicolons.csv", "wide.xlsx", "long.json", "wide.frame"]


@pytest.fixture(params=FORMS)
def read(request, tmp_path):
    def read(long, by=("person",), **options):
        form, frame = request.param, long
        if form.startswith("wide"):
            roles = [role for role in ("correct", "rt", "order", "key") if role in long]
            frame = long.pivot(index=list(by), columns="item", values=roles)
            frame = frame.set_axis([f"{role}_{item}" for role, item in frame], axis=1).reset_index()
            roles = {"correct", "rt"} | {role for role in roles if role in options}
            options |= {role: role + "_{item}" for role in roles}
        path = tmp_path / form
        if form == "semicolons.csv":
            frame.to_csv(path, sep=";", decimal=",", index=False)
        elif form == "long.json":
            frame.to_json(path, orient="records")
        else:
            path = frame if form == "wide.frame" else save(frame, path)
        return bs.read_responses(path, **options)

    return read


def assert_is(data, expected=TRUE):
    found = data.to_frame().sort_values(["person", "item"])[list(TRUE)]
    np.testing.assert_allclose(found, expected[list(TRUE)], rtol=1e-6)


@pytest.mark.parametrize(
    ("wrong", "right", "options"),
    [
        ("Incorrect", " CORRECT", {}),
        ("wrong", "right", {}),
        ("no", "yes", {}),
        (-1, 1, {}),
        ("falsch", "richtig", {"recode": {"falsch": 0, "Richtig": 1}}),
        (2, 1, {"recode": {2: 0}}),
        (1, 2, {"recode": {1: 0, 2: 1}}),
    ],
)
def test_scores_in_other_words(read, wrong, right, options):
    assert_is(read(TRUE.assign(correct=TRUE.correct.map({0: wrong, 1: right})), **options))


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("correct", [-1, 0, 1], r"missing=\{'correct': \[-1\]\}.*recode=\{-1: 0\}"),
        ("correct", [0, 1, 2], "partial credit"),
        ("correct", ["left", "right"], "`key`"),
        ("resp", ["yes", "no"], "`key`"),
        ("correct", [0, 1, 0.65, 0.4], "row of totals"),
    ],
)
def test_scores_that_could_mean_two_things(column, values, message):
    with pytest.raises(bs.DataError, match=message):
        bs.read_responses(TRUE.drop(columns="correct").assign(**{column: np.resize(values, 60)}))


@pytest.mark.parametrize("options", [list("ABCDE"), [1, 2, 3, 4, 5], [0.5, 1.5, 2.0, 10.0, 0.0]])
def test_options_with_a_key(read, options):
    options = np.array(options)
    chosen = TRUE.assign(correct=options[TRUE.item - 2 + TRUE.correct])
    assert_is(read(chosen, key=dict(enumerate(options, start=1))))
    assert_is(read(chosen.assign(key=options[TRUE.item - 1]), key="key"))


def test_a_key_with_two_right_options_codes_and_mistakes():
    def read(chosen, key, **options):
        return bs.ResponseData.from_arrays(chosen, key=key, **options).correct.tolist()

    assert read([["a", "B"], ["c", "A"], ["b", None]], {0: ["A", "C"], 1: "b"}) == [1, 1, 1, 0, 0]
    assert read([[1, 8], [9, 2]], {0: 1, 1: 2}, recode={8: 0}, missing={"correct": 9}) == [1, 0, 1]
    assert read([["0110"], ["110"]], {0: "0110"}) == read([["110"], ["0110"]], {0: 110}) == [1, 0]
    assert read([["1,3"], ["1,30"], ["1.3"]], {0: "1,3"}) == [1, 0, 0]
    assert read([["2,50"], ["2.5"], ["25"]], {0: 2.5}) == [1, 1, 0]
    assert read([["None", "None"]], {0: "none", 1: "all"}) == [1, 0]
    with pytest.warns(bs.DataWarning, match="Nobody chose the right option where the key is 'e'"):
        read([["A", "B"]] * 30, {0: "A", 1: "E"})
    with pytest.warns(bs.DataWarning, match="no score in `correct` is 0"):
        read([[1, 2]] * 30, None, recode={2: 1})
    for chosen, key, message in [
        ([[1, 9]], {0: 1, 1: 2}, "look like codes.*recode="),
        ([[1, 0]], {0: 1, 1: 2}, "look like codes"),
        ([["A", "not reached"]], {0: "A", 1: "B"}, "look like codes"),
        ([[1, 2]], {0: "A", 1: "B"}, "Write both in the same way"),
        ([[1, 2]], {0: 1}, "`key` must cover every item"),
        ([[1, 2]], {0: 1, 1: None}, "no right option"),
    ]:
        with pytest.raises(bs.DataError, match=message):
            read(chosen, key)


@pytest.mark.parametrize("code", [-1, 0, 9999, 99.9, "timeout", "NA"])
@pytest.mark.parametrize("score", [0, None, 9])
def test_a_timeout_as_a_code_for_the_time(read, code, score):
    frame = TRUE.astype({"correct": float, "rt": object if isinstance(code, str) else float})
    frame.loc[LATE, ["correct", "rt"]] = [np.nan if score is None else score, code]
    data = read(frame, deadline=20, timeout={"rt": code}, missing={"correct": [9]})
    assert_is(data, TIMED_OUT)
    assert data.summary()["codes for a timeout"] == LATE.sum()


def test_a_timeout_as_a_code_for_the_score(read):
    frame = TRUE.assign(correct=TRUE.correct.mask(LATE, -1), rt=TRUE.rt.mask(LATE))
    assert_is(read(frame, deadline=20, timeout={"correct": [-1]}), TIMED_OUT)


def test_a_blank_with_a_time_as_an_omitted_answer(read):
    frame = TRUE.assign(correct=TRUE.correct.mask(LATE | UNSEEN), rt=TRUE.rt.mask(UNSEEN))
    assert_is(read(frame, recode={"": 0}), TRUE.assign(correct=TIMED_OUT.correct)[~UNSEEN])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeout": {"rt": -1}}, "pass `deadline`"),
        ({"timeout": [-1], "deadline": 20}, "by column"),
        ({"timeout": {"time": -1}, "deadline": 20}, "`timeout` names 'time'"),
        ({"timeout": {"rt": -1}, "missing": {"rt": "-1.0"}, "deadline": 20}, "more than one of"),
        ({"recode": {8: 0}, "missing": {"correct": 8}}, "more than one of"),
        ({"recode": {8: None}}, "go in `missing`"),
        ({"recode": {8: 0}, "correct": None}, "are for scores"),
        ({"recode": {"": 0}, "rt": None}, "other than a blank"),
        ({"key": list("ABCDE")}, "`key` must be a mapping"),
        ({"where": "wave == 1"}, "`where` must"),
        ({"where": {"wave": 1}}, "no column 'wave'"),
    ],
)
def test_options_that_cannot_hold(options, message):
    with pytest.raises(bs.DataError, match=message):
        bs.read_responses(TRUE, **options)


@pytest.mark.parametrize(("unit", "size"), [("s", 1), ("ms", 0.001), ("min", 60)])
def test_every_unit_keeps_its_timeouts_when_rounded(read, unit, size):
    times = TIMED_OUT.rt / size
    for name, values in (unit, times.round(8)), (f"log {unit}", np.log(times).round(7)):
        data = read(TIMED_OUT.assign(rt=values), unit=name, deadline=20)
        assert_is(data, TIMED_OUT)
        assert data.n_timeouts == LATE.sum()


def test_logs_to_another_base_and_codes_among_logs():
    with pytest.raises(bs.DataError, match="another base"):
        bs.read_responses(TRUE.assign(log10_rt=np.log10(TRUE.rt)), rt="log10_rt", unit="log s")
    with pytest.raises(bs.DataError, match=r"too small for log times.*timeout=\{'rt': \[-9\]"):
        bs.read_responses(TRUE.assign(rt=np.log(TRUE.rt).mask(LATE, -9)), unit="log s")


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [("wave", 1, 2), ("Time Point", "T1", "T2"), ("test", "pre", "post")],
)
def test_waves_are_chosen_or_pooled_on_purpose(read, column, first, second):
    frame = TRUE.assign(**{column: np.where(TRUE.item < 4, first, second)})
    options = {"by": ["person", column], "repeated": "first"}
    with pytest.raises(bs.DataError, match=f"'{column}' has several values.*for 12 persons"):
        read(frame, **options)
    assert_is(read(frame, **options, where={column: first}), TRUE[TRUE.item < 4])
    assert_is(read(frame, **options, where={column: [first, second]}))


def test_waves_of_other_persons_sessions_and_waves_in_the_items_names(read):
    assert_is(read(TRUE.assign(wave=TRUE.person % 2), by=["person", "wave"]))
    assert_is(bs.read_responses(TRUE.assign(condition=np.resize(["baseline", "cued"], 60))))
    with pytest.warns(bs.DataWarning, match="'session' has several values"):
        bs.read_responses(TRUE.assign(session=TRUE.item % 2))
    named = TRUE.assign(item=np.resize(["q1_pre", "q2_pre", "q3_pre", "q1_post", "q2_post"], 60))
    with pytest.warns(bs.DataWarning, match="seem to name waves"):
        read(named)
    assert read(named, items=named.item[:5]).n_items == 5


def test_where_in_a_pair_and_among_unlabelled_persons(tmp_path):
    scores, times = (TRUE.pivot(index="person", columns="item", values=v) for v in TRUE.columns[2:])
    scores["Finished"] = scores.index % 3 > 0
    data = bs.read_responses((scores, times[::-1]), where={"finished": True})
    assert_is(data, TRUE[TRUE.person % 3 > 0])
    path = save(scores.add_prefix("Y"), tmp_path / "a.csv")
    data = bs.read_responses(
        path, correct="Y{item}", rt=None, items=[1], where={"YFinished": "false"}
    )
    assert list(data.persons) == [3, 6, 9, 12]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_survey_s_further_header_rows(tmp_path, suffix, n_rows):
    wide = bs.read_responses(TRUE).to_wide().reset_index()
    texts = [[f"What is\nthis, {c}?" for c in wide], [json.dumps({"ImportId": c}) for c in wide]]
    frame = pd.concat([pd.DataFrame(texts[:n_rows], columns=wide.columns), wide])
    path = save(frame, tmp_path / f"survey{suffix}")
    assert_is(bs.read_responses(path, correct="correct_{item}", rt="rt_{item}"))


def test_a_first_response_in_words_is_no_header():
    frame = TRUE.astype(str).assign(person=lambda f: "p" + f.person, item=lambda f: "q" + f.item)
    frame.loc[0, ["correct", "rt"]] = "skipped", "none given"
    with pytest.raises(bs.DataError, match="'skipped' in row 0"):
        bs.read_responses(frame)


@pytest.mark.parametrize("blank", ["NULL", "NA", "", "."])
def test_rows_without_an_item_or_a_response(tmp_path, blank):
    practice = pd.DataFrame({"person": [1, 1, 2], "item": blank, "correct": blank, "rt": blank})
    data = bs.read_responses(save(pd.concat([practice, TRUE]), tmp_path / "lab.tsv"))
    assert_is(data)
    assert list(data.items) == [1, 2, 3, 4, 5]


def test_codes_that_spss_declares_missing_can_be_claimed(tmp_path):
    frame = TRUE.assign(
        correct=TRUE.correct.mask(LATE, 8).mask(UNSEEN, 9), rt=TRUE.rt.mask(UNSEEN), kind=3
    )
    about = {
        "missing_ranges": {"correct": [{"lo": 8, "hi": 9}]},
        "variable_value_labels": {"kind": {3: "response"}, "correct": {8: "Omitted", 1: "Credit"}},
    }
    pyreadstat.write_sav(frame, path := tmp_path / "a.sav", **about)
    assert_is(bs.read_responses(path, where={"kind": "response"}), TRUE[~(LATE | UNSEEN)])
    omitted = TRUE.assign(correct=TIMED_OUT.correct)[~UNSEEN]
    assert_is(bs.read_responses(path, recode={8: 0}), omitted)
    assert_is(bs.read_responses(path, recode={"omitted": 0}), omitted)


@pytest.mark.parametrize("labels", [("correct", "incorrect"), ("wrong", "right"), (1, 0)])
def test_scores_follow_their_value_labels(tmp_path, labels):
    words = sorted(labels, key=lambda label: label in ("correct", "right", 1))
    scores = pd.Categorical(np.array(words)[TRUE.correct], labels).rename_categories(str)
    TRUE.assign(correct=scores).to_stata(path := tmp_path / "a.dta")
    assert_is(bs.read_responses(path))


def test_where_tells_labels_apart_that_are_one_number():
    frame = TRUE.assign(form=np.where(TRUE.person < 5, "1.10", "1.1"))
    assert_is(bs.read_responses(frame, where={"form": "1.10"}), TRUE[TRUE.person < 5])
    assert_is(bs.read_responses(frame, where={"form": 1.1}), TRUE[TRUE.person >= 5])


def test_text_codes_in_a_wide_spss_file_and_stata_s_letters_are_no_timeouts(tmp_path):
    options = {"deadline": 20, "blank": "timeout"}
    wide = pd.DataFrame({"Y1": ["1", "X", ""], "RT1": ["4", "-", ""], "sex": ["f", "?", "m"]})
    ranges = {"Y1": ["X"], "RT1": ["-"], "sex": ["?"]}
    pyreadstat.write_sav(wide, path := tmp_path / "a.sav", missing_ranges=ranges)
    data = bs.read_responses(path, correct="Y{item}", rt="RT{item}", covariates="sex", **options)
    assert data.to_frame().to_numpy().tolist() == [[1, 1, 1, 4, False], [3, 1, 0, 20, True]]
    assert data.covariates["sex"].isna().tolist() == [False, True, False]

    frame = TRUE.assign(rt=TRUE.rt.mask(LATE).astype(object).mask(UNSEEN, "a"))
    frame["correct"] = TRUE.correct.mask(LATE | UNSEEN)
    pyreadstat.write_dta(frame, path := tmp_path / "a.dta", missing_user_values={"rt": ["a"]})
    assert_is(bs.read_responses(path, **options), TIMED_OUT[~UNSEEN])
    assert bs.read_responses(path, **options, timeout={"rt": ".a"}).n_responses == 60


WRITERS = {
    "a.feather": lambda frame, path: frame.to_feather(path),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.json": lambda frame, path: frame.to_json(path),
    "b.json": lambda frame, path: path.write_text(
        f'{{"study": "x", "trials": {frame.to_json(orient="records")}}}'
    ),
    "a.ndjson": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.dta": lambda frame, path: frame.to_stata(path),
    "a.por": pyreadstat.write_por,
    "a.xpt": pyreadstat.write_xport,
    "a.sav": pyreadstat.write_sav,
    "a.xlsx": lambda frame, path: frame.to_excel(path),
    "a.rds": lambda frame, path: rdata.write_rds(path, [1, for_r(frame)]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_plain_and_compressed(tmp_path, name):
    WRITERS[name](TRUE, path := tmp_path / name)
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    with ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(path, f"study/{name}")
        archive.writestr(f"__MACOSX/study/._{name}", b"\0\5")
        archive.writestr("study/.DS_Store", b"\0\1")
    for source in name, f"{name}.gz", "all.zip":
        assert_is(bs.read_responses(tmp_path / source))


def test_an_archive_of_several_files_or_of_too_much(tmp_path, monkeypatch):
    with ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("a.csv", TRUE.to_csv())
        archive.writestr("b.csv", TRUE[:5].to_csv())
        records = TRUE.to_json(orient="records")
        archive.writestr("c.json", f'{{"pilot": {records}, "main": {records}}}')
    assert_is(bs.read_responses(path, table="c.json$main"))
    with pytest.raises(bs.DataError, match="'a.csv', 'b.csv'.*`table`"):
        bs.read_responses(path)
    assert_is(bs.read_responses(path, table="b.csv"), TRUE[:5])
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,1,1,1\n" * 1000))
    with pytest.raises(bs.DataError, match="the limit is"):
        bs.read_responses(path)


def test_r_lists_without_names(tmp_path):
    rdata.write_rda(path := tmp_path / "a.RData", {"all": [for_r(TRUE[:5]), for_r(TRUE)]})
    with pytest.raises(bs.DataError, match=r"'all\[\[1\]\]', 'all\[\[2\]\]'"):
        bs.read_responses(path)
    assert_is(bs.read_responses(path, table="all[[2]]"))


def test_r_names_that_collide(tmp_path):
    def write(content):  # no Python dict has a name twice
        rdata.write_rds(path := tmp_path / "a.rds", content, compression=None)
        path.write_bytes(path.read_bytes().replace(b"twin2", b"twin1"))
        return path

    path = write({"twin1": for_r(TRUE), "twin2": for_r(TRUE[:5])})
    with pytest.raises(bs.DataError, match="table="):
        bs.read_responses(path)
    assert_is(bs.read_responses(path, table="[[1]]"))
    assert_is(bs.read_responses(path := write(for_r(TRUE.assign(twin1=1, twin2=2)))))
    with pytest.raises(bs.DataError, match="2 columns are called 'twin1'"):
        bs.read_responses(path, covariates="twin*")


@pytest.mark.parametrize("name", ["a.feather", "a.parquet", "a.ndjson", "a.csv"])
def test_long_ids_beside_a_null_stay_exact(tmp_path, name):
    frame = TRUE.assign(person=TRUE.person + 2**60).convert_dtypes().reindex(range(61))
    WRITERS[name](frame, tmp_path / name)
    assert (bs.read_responses(tmp_path / name).persons - 2**60).tolist() == list(range(1, 13))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("a.sav", TRUE.person + 2.0**53),
        ("a.parquet", (TRUE.person + 2**24).astype("float32")),
        ("a.xlsx", TRUE.person + 10**17),
        ("a.csv", (TRUE.person + 10**11).map("{:.5E}".format)),
    ],
)
def test_ids_that_have_lost_digits_are_refused(tmp_path, name, labels):
    WRITERS[name](TRUE.assign(person=labels), tmp_path / name)
    with pytest.raises(bs.DataError, match="may have become the same"):
        bs.read_responses(tmp_path / name, repeated="first")


@pytest.mark.parametrize("name", ["a.feather", "a.dta", "a.sav"])
def test_codes_and_deadlines_survive_32_bits(tmp_path, name):
    frame = TIMED_OUT.assign(rt=TRUE.rt.mask(LATE, 19.3).mask(UNSEEN, 99.9).astype("float32"))
    WRITERS[name](frame, tmp_path / name)
    data = bs.read_responses(tmp_path / name, missing={"rt": 99.9}, deadline=19.3)
    assert_is(data, frame[~UNSEEN])
    assert data.n_timeouts == LATE.sum()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["07.5", "10.0", "08.5"], [7.5, 10, 8.5]),
        (["07,5", "10", "NULL"], [7.5, 10, np.nan]),
        (["−1.5", "+2", " 0.5"], [-1.5, 2, 0.5]),
        (["1E1", "1E2", "2E1"], ["1E1", "1E2", "2E1"]),
        (["007", "010", "7"], ["007", "010", "7"]),
        (["Zo\xeb", "Zoe\u0308", "b"], ["Zoë", "Zoë", "b"]),
    ],
)
def test_covariates_get_their_type(read, written, expected):
    frame = TRUE.assign(age=np.array(written)[(TRUE.person - 1) % 3])
    found = read(frame, by=["person", "age"], covariates="age").covariates["age"]
    pd.testing.assert_series_equal(
        found[:3].reset_index(drop=True), pd.Series(expected, name="age")
    )


MOMENTS = pd.Series(pd.to_datetime("2026-03-11 11:00") + (5 - TRUE.item) * pd.Timedelta("9D 1h"))


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d",
        "%Y.%m.%d %H:%M",
        "%d %b %Y",
        "%B %d, %Y %I:%M %p",
        "%d-%b-%Y %H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y",
        "%d%b%Y:%H:%M:%S",
        "%Y-%m-%d_%Hh%M.%S.000",
        "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)",
    ],
)
def test_dates_that_can_be_read_in_one_way(read, form):
    data = read(TRUE.assign(order=MOMENTS.dt.strftime(form)), order="order")
    assert data.select(persons=2).to_frame().sort_values("order").item.tolist() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["01/02/2026", "02/01/2026"], "day or the month could come first"),
        (["13/02/2026", "02/14/2026"], "no dates"),
        (["2026-02-01", "soon"], "no dates: 'soon'"),
    ],
)
def test_dates_that_cannot(dates, message):
    with pytest.raises(bs.DataError, match=message):
        bs.read_responses(TRUE[:2].assign(when=dates), order="when")


def test_ties_go_by_row_only_where_the_rows_can_tell():
    data = bs.read_responses(TRUE[:5].assign(k=[1, 1, 1, 1, 2]), order="k")
    assert data.order.tolist() == [1, 2, 3, 4, 5]
    assert data.summary()["tied positions, ordered by row"] == 4
    data = bs.read_responses(TRUE[:5].assign(k=[9, 4, 4, 2, 7]), order="k")
    assert data.order.tolist() == [5, 2, 3, 1, 4]
    with pytest.raises(bs.DataError, match="rows that do not show the order"):
        bs.read_responses(TRUE[:5].assign(k=[1, 2, 1, 1, 1]), order="k")
