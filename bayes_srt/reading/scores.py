"""Scores as they are recorded (numbers, words, signs, or options with a key) to right and wrong."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, caution, name_labels
from bayes_srt.reading.column import (
    BLANK_TEXT,
    DECLARED_MISSING,
    SCORE_WORDS,
    Column,
    Mask,
    canonical,
    literal,
)
from bayes_srt.reading.rules import Rules

_MISSING, _TIMEOUT, _BLANK, _UNKNOWN = range(2, 6)  # what else than 0 or 1 a value may mean
_LIKE_A_CODE = r"-\d+|9+|88+|77+|9+[5-8]"
_WORDED_CODE = (
    r"-+|\?|omit.*|skip.*|not.(reached|presented)|timed?.?out|missing|no.(answer|response)"
)
_NO_OPTION = [word for word in BLANK_TEXT if word != "none"]
_ENOUGH = 30  # answers, of which some should be right
_OPTIONS = 12  # more distinct answers than this are no multiple choice


class Scores(NamedTuple):
    """By row: right answers, blanks, codes for a missing response, and codes for a timeout."""

    right: Mask
    blank: Mask
    missing: Mask
    timeout: Mask


def read_scores(correct: Column, key: Column | None, rules: Rules) -> Scores:
    """Find what each value means. The user's codes come first."""
    at, found = correct.distinct[0], canonical(correct.distinct[1])
    given = dict.fromkeys([DECLARED_MISSING, *rules.codes("correct")], _MISSING)
    given |= dict.fromkeys(rules.timeouts("correct"), _TIMEOUT) | dict(rules.recode or {})
    coded = dict(zip(canonical(given), given.values(), strict=True))
    meanings = dict.fromkeys(BLANK_TEXT if key is None else _NO_OPTION, _BLANK)
    if key is None:
        meanings |= SCORE_WORDS | _pair({*found} - {*coded, *meanings}, correct)
    meanings |= coded | {"": _BLANK}  # whether a blank is an answer depends on its time
    meaning = found.map(meanings).fillna(_UNKNOWN).to_numpy(np.int8)[at]
    if key is not None:
        meaning = _by_key(correct, key, meaning)
    if (unknown := meaning == _UNKNOWN).any():
        correct.refuse(unknown, "scores that are not 0 or 1", _remedy(correct, unknown))
    if rules.recode and np.isin(meaning, (0, 1)).sum() >= _ENOUGH:
        for score in {0, 1} - {*pd.unique(meaning)}:
            caution(f"Under `recode`, no score in {correct.name} is {score}. Check its entries.")
    return Scores(*(meaning == k for k in (1, _BLANK, _MISSING, _TIMEOUT)))


def _pair(values: set[str], correct: Column) -> dict[str, int]:
    """Read two values that mean right and wrong only where there is no third."""
    # Under another name, yes and no may be the answers themselves.
    if values == {"yes", "no"} and re.search(
        r"(?i)correct|score|(?<![a-z])acc(uracy)?(?![a-z])", correct.name
    ):
        return {"yes": 1, "no": 0}
    return {"-1": 0} if values == {"1", "-1"} else {}


def _by_key(chosen: Column, key: Column, meaning: np.ndarray) -> np.ndarray:
    """Score the answers that are no code. A key of several right options is a tuple."""
    at, found = chosen.distinct
    which, keys = pd.factorize(key.values, use_na_sentinel=False)
    options = pd.Series(list(keys), dtype=object).explode()
    options = pd.Series(literal(options).to_numpy(), options.index)
    options = options[~options.isin([*_NO_OPTION, *literal([DECLARED_MISSING])])]
    answered = meaning == _UNKNOWN
    key.refuse(
        answered & ~np.isin(range(len(keys)), options.index)[which],
        "no right option",
        "Fill it in.",
    )
    # The answer 2,50 is the key 2.5. But 1,3 and 0110 may be lists, and must match as they are.
    as_number = found.mask(~found.str.match(r"0\d"), canonical(found))
    pair, seen = pd.factorize(which * len(found) + at % len(found))
    accepted, spellings = {*options.items()}, list(zip(found, as_number, strict=True))
    right = np.array(
        [
            any((k, s) in accepted for s in spellings[a])
            for k, a in zip(*divmod(seen, len(found)), strict=True)
        ],
        bool,
    )[pair]

    is_option = found.isin(options) | as_number.isin(options)
    if answered.any() and not is_option.any():
        raise DataError(
            f"No answer in {chosen.name} ({name_labels(found[found != ''].unique())}) is an option "
            f"of the key ({name_labels(options.unique())}). Write both in the same way."
        )
    digits = _LIKE_A_CODE + "|[078]" * ("6" not in {*found})
    odd = found.str.fullmatch(_WORDED_CODE) | (
        found.str.fullmatch(digits) & (len(found) <= _OPTIONS)
    )
    if (coded := answered & (odd & ~is_option).to_numpy()[at]).any():
        remedy = f"{_if_codes(chosen, coded)} If it is a real answer, `recode` it to 0 as well."
        chosen.refuse(coded, "answers that look like codes", remedy)
    unused = (np.bincount(which, answered) >= _ENOUGH) & (np.bincount(which, right) == 0)
    if len(never := options[unused[options.index]].unique()):
        caution(f"Nobody chose the right option where the key is {name_labels(never)}. Check it.")
    return np.where(answered, right, meaning)


def _remedy(correct: Column, unknown: Mask) -> str:
    """Offer every reading of the values, since the wrong one would pass unnoticed."""
    if not {SCORE_WORDS.get(value) for value in canonical(correct.distinct[1])} >= {0, 1}:
        return (
            "If these are the options chosen, pass the right ones as `key`. If they are scores, "
            f"say which are 1 (right) and 0 (wrong) in `recode`. {_if_codes(correct, unknown)}"
        )
    credit = "If it is partial credit, score such items 0 or 1 first, or choose others in `items`."
    if canonical(correct.distinct[1]).str.fullmatch(r"0\.\d+").sum() > 1:
        return f"If they are a row of totals or means, take it out. {credit}"
    return _if_codes(correct, unknown) + f" {credit}" * bool({*correct.distinct[1]} & {"2", "0.5"})


def _if_codes(correct: Column, rows: Mask) -> str:
    at, found = correct.distinct
    code = found.iloc[at[rows.argmax()]]
    code = code if re.fullmatch(r"-?\d+(\.\d+)?", code) else repr(code)
    return (
        f"If {code} is a code, say what it means: missing={{'correct': [{code}]}} for an item that "
        f"was not presented, recode={{{code}: 0}} for an omitted answer that counts as wrong, or "
        f"timeout={{'correct': [{code}]}} if the time ran out."
    )
