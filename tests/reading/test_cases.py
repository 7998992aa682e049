"""Made-up files in the shapes that platforms, labs and other programs write."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import bayes_srt as bs
from bayes_srt.cli.inputs import read_data
from bayes_srt.cli.main import in_shell_words
from bayes_srt.cli.parser import build_parser

FOLDER = Path(__file__).with_name("cases")
# The options, and the persons, items, responses, right answers, timeouts and median seconds that
# the files were generated with.
CASES = {
    "01a_log_minutes.csv": ({"rt": "log_rt", "unit": "log min"}, [40, 8, 320, 186, 0, 41.28]),
    "01b_log_milliseconds.csv": ({"rt": "logRT", "unit": "log ms"}, [30, 10, 300, 150, 0, 0.8455]),
    "03_timeout_code.csv": (
        {"deadline": 20, "timeout": {"rt": [-999]}},
        [36, 10, 360, 154, 62, 10.645],
    ),
    "04_platform_screens.csv": (
        {
            "person": "Participant",
            "item": "Puzzle",
            "correct": "Correct",
            "rt": "Reaction Time",
            "unit": "ms",
            "where": {"Zone Type": "response_button"},
        },
        [16, 8, 128, 71, 0, 4.8205],
    ),
    "05a_two_studies.RData": ({"table": "main$trials"}, [30, 8, 240, 143, 0, 9.1]),
    "06_text_missing.sav": ({"deadline": 25, "blank": "timeout"}, [32, 9, 250, 120, 24, 12.225]),
    "07_big_ids.parquet": ({}, [34, 17, 136, 63, 0, 8.32]),
    "08b_age_semicolons.csv": ({"covariates": ["age"]}, [30, 6, 180, 88, 0, 11.885]),
    "09_float32_code.parquet": ({"missing": {"rt": [999.9]}}, [35, 8, 261, 131, 0, 14.23]),
    "10_waves.csv": ({"where": {"wave": 1}}, [30, 6, 180, 93, 0, 11.4]),
    "11a_text_scores.csv": ({}, [25, 8, 200, 118, 0, 8.605]),
    "11b_signed_scores.csv": ({}, [25, 8, 200, 90, 0, 9.335]),
    "11c_choices_and_key.csv": ({"correct": "choice", "key": "key"}, [28, 7, 196, 107, 0, 16.005]),
    "11d_omitted_code.csv": (
        {"correct": "Y{item}", "rt": "RT{item}", "missing": {"correct": [9]}, "recode": {8: 0}},
        [30, 9, 257, 94, 0, 17.75],
    ),
    "12a_survey_three_headers.csv": (
        {"person": "ResponseId", "correct": "Q{item}", "rt": "Q{item}_time_Page Submit"},
        [26, 6, 156, 84, 0, 13.6875],
    ),
    "12b_lab_export_null.txt": (
        {
            "person": "Subject",
            "item": "Probe",
            "correct": "Target.ACC",
            "rt": "Target.RT",
            "unit": "ms",
        },
        [14, 12, 168, 106, 0, 1.433],
    ),
    "13a_trials.json": (
        {
            "person": "subject",
            "item": "stimulus",
            "unit": "ms",
            "deadline": 6,
            "blank": "timeout",
            "where": {"task": "response"},
        },
        [12, 9, 108, 40, 20, 4.067],
    ),
    "13b_trials.jsonl": ({}, [22, 8, 176, 88, 0, 7.32]),
    "14a_stata.dta": ({}, [27, 8, 203, 96, 0, 12.55]),
    "14b_sas_transport.xpt": ({}, [24, 9, 216, 78, 0, 15.63]),
    "14c_table.feather": ({}, [29, 7, 203, 93, 0, 6.23]),
    "14d_mac_archive.csv.zip": ({}, [23, 10, 230, 116, 0, 10.59]),
    "15a_tied_timestamps.csv": ({"order": "timestamp"}, [20, 10, 200, 106, 0, 1.025]),
    "15b_factor_na_level.rds": ({}, [26, 7, 182, 95, 0, 9.45]),
}


def read(start, **changes):
    [name] = [path.name for path in FOLDER.glob(f"{start}_*")]
    return bs.read_responses(FOLDER / name, **CASES.get(name, [{}])[0] | changes)


def figures(data):
    counts = data.n_persons, data.n_items, data.n_responses, data.correct.sum(), data.n_timeouts
    return pytest.approx([*counts, np.median(data.rt)], abs=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_each_file_gives_its_right_result(name):
    options, right = CASES[name]
    assert figures(bs.read_responses(FOLDER / name, **options)) == right


@pytest.mark.parametrize("name", CASES)
def test_the_command_line_takes_each_option_as_its_messages_spell_it(name):
    options, right = CASES[name]
    words = []
    for option, value in options.items():
        if isinstance(value, dict):
            words += shlex.split(in_shell_words(f"{option}={value!r}"))
        else:
            words += [f"--{option}", *map(str, np.atleast_1d(value))]
    arguments = build_parser().parse_args(["report", str(FOLDER / name), *words])
    assert figures(read_data(arguments)) == right


@pytest.mark.parametrize(
    ("start", "changes", "message"),
    [
        ("01a", {"unit": None}, "unit='log s' for seconds, unit='log ms' or unit='log min'"),
        ("03", {"timeout": None}, r"ran out, pass timeout=\{'rt': \[-999\]\}.*lost, pass missing="),
        ("04", {"where": None}, r"'Zone Type' tells them apart.*'response_button'.*where=\{'Zone"),
        ("04", {"where": None, "repeated": "first"}, "keeps no right answer.*'Zone Type'"),
        ("04", {"where": None, "repeated": "last"}, "keeps no right answer.*'Zone Type'"),
        ("04", {"where": {"Zone Type": "button"}}, "has no 'button'.*'response_button'"),
        ("05a", {"table": None}, r"'main\$trials', 'pilot\$trials'.*table="),
        ("05a", {"table": "trials"}, r"'main\$trials', 'pilot\$trials'.*table="),
        ("05c", {}, "2 columns are called 'rt'"),
        ("09", {"missing": None}, r"look like a code.*\[999\.9\]"),
        ("10", {"where": None}, r"'wave' has several values.*pooled.*where=\{'wave': \['1', '2'"),
        ("11c", {"key": None}, "options chosen.*`key`"),
        ("11d", {"recode": None}, r"not presented, recode=\{8: 0\} for an omitted answer"),
        ("13a", {"where": None}, "rows without a label.*`where`"),
    ],
)
def test_what_is_unclear_is_refused_with_advice_that_leads_to_the_right_result(
    start, changes, message
):
    with pytest.raises(bs.DataError, match=message):
        read(start, **changes)


@pytest.mark.parametrize(
    ("start", "changes", "message"),
    [
        ("01a", {"unit": "log"}, "0.688 s. With unit='log min' it is 41.3 s"),
        ("01b", {"unit": "log"}, "846 s. With unit='log ms' it is 0.846 s"),
        ("03", {"timeout": None, "missing": {"rt": [-999]}}, "from `missing` to `timeout`"),
        ("04", {"where": None, "repeated": "first", "correct": None}, "'Zone Type' is 'fixation'"),
    ],
)
def test_an_option_that_looks_mistaken_is_questioned(start, changes, message):
    with pytest.warns(bs.DataWarning, match=message):
        read(start, **changes)


def test_the_median_time_is_printed_in_seconds_where_the_unit_is_known():
    assert "median time 41.28 s" in " ".join(repr(read("01a")).split())
    assert "median time 8.605 deadline" in " ".join(repr(read("11a")).split())


def test_forms_with_nothing_in_common():
    with pytest.warns(bs.DataWarning, match="not linked: 130 persons.*no item or person in common"):
        data = read("02")
    assert figures(data) == [260, 16, 2080, 1100, 0, 11.89]
    assert "not linked" in repr(data)
    assert "not linked" in data._repr_html_()


def test_the_other_study_and_both_waves():
    assert figures(read("05a", table="pilot$trials")) == [12, 5, 60, 28, 0, 15.145]
    assert figures(read("10", where={"wave": [1, 2]})) == [30, 12, 360, 206, 0, 10.49]


def test_labels_covariates_and_order():
    assert read("07").persons[[0, -1]].tolist() == [9007199254741992, 9007199254742025]
    assert read("08b").covariates["age"].mean() == pytest.approx(8.7667, abs=1e-4)
    assert "NULL" not in read("12b").items
    first = read("15a").select(persons=1).to_frame().sort_values("order")
    assert first["item"].tolist() == [f"q{k}" for k in (9, 2, 1, 4, 7, 10, 3, 6, 8, 5)]
    assert read("15b", covariates="school").covariates["school"].hasnans
