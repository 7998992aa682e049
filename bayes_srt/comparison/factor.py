"""The Bayes factor between two models."""

from dataclasses import dataclass
from decimal import MAX_EMAX, Context, Decimal

import numpy as np

from bayes_srt.comparison.entries import Entry, evidence_of, title_of
from bayes_srt.evidence.result import Evidence, Judged
from bayes_srt.posterior.chains import warn

# Kass and Raftery (1995) grade 2 ln BF, with these limits between their words.
_LIMITS = (2, 6, 10)
_WORDS = ("not worth more than a bare mention", "positive", "strong", "very strong")


def _grade(log_bf: float) -> str:
    return _WORDS[np.searchsorted(_LIMITS, 2 * log_bf)]


def format_exp(log_value: float) -> str:
    """Write e to some power with three digits, however far it lies past a float's range.

    >>> format_exp(1000), format_exp(-1000), format_exp(2), format_exp(7)
    ('1.97e+434', '5.08e-435', '7.39', '1.10e+3')
    """
    return f"{Decimal(log_value).exp(Context(3, Emin=-MAX_EMAX, Emax=MAX_EMAX)):g}"


@dataclass(frozen=True, eq=False, repr=False)
class BayesFactor(Judged):
    """The evidence of a first model over that of a second. `bayes_factor` returns one.

    Attributes
    ----------
    log_bf : float
        In natural logs; positive if the data favour the first model.
    se : float
        Its Monte Carlo standard error, which holds only if it is `reliable`.
    problems : tuple of str
        A sentence for each check that either estimate failed.
    notes : tuple of str
        Those of both estimates.
    names : tuple of str
    """

    log_bf: float
    names: tuple[str, str]

    @property
    def bf(self) -> float:
        """The Bayes factor itself, which overflows to infinity past e^709."""
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bf))

    @property
    def favours(self) -> str:
        """The name of the model with the greater evidence, or "neither" within 2 SE of a tie."""
        return self.names[self.log_bf < 0] if abs(self.log_bf) > 2 * self.se else "neither"

    @property
    def strength(self) -> str:
        """Kass and Raftery's word for it, or two words if it is within 2 SE of their limit."""
        if not self.reliable:
            return "unknown"
        low, high = (_grade(abs(self.log_bf) + k * self.se) for k in (-2, 2))
        return low if low == high else f"{low} to {high}"

    def __repr__(self) -> str:
        figures = (
            f"Bayes factor of {self.names[0]} over {self.names[1]}: {format_exp(self.log_bf)} "
            f"(log {self.log_bf:z.3f}, SE {self.se:.2g})."
        )
        side = "either way" if self.favours == "neither" else f"for {self.favours}"
        wording = f" The evidence {side} is {self.strength}." * self.reliable
        return f"{figures}{wording} {self._verdict}"


def bayes_factor(first: Entry, second: Entry) -> BayesFactor:
    """Weigh the evidence for one model against that for another.

    Parameters
    ----------
    first, second : Fit or Evidence
        Of models that explain the same observations.

    Returns
    -------
    BayesFactor

    Raises
    ------
    DataError
        If the models explain different things.

    Warns
    -----
    ConvergenceWarning
        If either evidence is not reliable.
    """
    factor = factor_of(evidence_of(name_pair(first, second)))
    if not factor.reliable:
        warn(repr(factor))
    return factor


def name_pair[E: Entry](first: E, second: E) -> dict[str, E]:
    """Call two models by their titles if those tell them apart."""
    a, b = title_of(first), title_of(second)
    if not (a and b and a != b):
        a, b = "the first model", "the second model"
    return {a: first, b: second}


def factor_of(pair: dict[str, Evidence]) -> BayesFactor:
    """Divide two independent estimates."""
    (a, first), (b, second) = pair.items()
    problems = tuple(f"For {name}: {e.reason}" for name, e in pair.items() if not e.reliable)
    log_bf = first.log_evidence - second.log_evidence
    notes = tuple(f"For {name}: {' '.join(e.notes)}" for name, e in pair.items() if e.notes)
    return BayesFactor(float(np.hypot(first.se, second.se)), problems, notes, log_bf, (a, b))
