"""Whether a person's ability under a 2PL is higher on the suspect items."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import chdtrc, expit, log_expit, logsumexp, ndtr

from bayes_srt.arrays import Floats
from bayes_srt.detection.items import Known
from bayes_srt.detection.roots import maxima

_BOUND = 4.0  # of an ability estimate, which is otherwise infinite for a perfect score
_STEP = 0.05
_GRID = np.arange(-7, 11, _STEP)  # for an ability, and an ability plus a gain
_CHUNK = 5000  # persons


def score_statistics(known: Known, listed: NDArray[np.bool_], slr: Floats) -> dict[str, Floats]:
    """Compute the likelihood ratio statistics L_S and L_ST, with their p-values."""
    person, count = known.data.person_index.astype(np.intp), known.data.n_persons
    overall, together = _abilities(known, person, count)
    ability, apart = (v.reshape(-1, 2).T for v in _abilities(known, 2 * person + listed, 2 * count))
    l_s = np.sign(ability[1] - ability[0]) * np.sqrt(2 * (apart.sum(axis=0) - together).clip(0))
    l_st = l_s.clip(0) ** 2 + slr.clip(0) ** 2
    return {
        "l_s": l_s,
        "l_s_p_value": ndtr(-l_s),
        "l_st": l_st,
        "l_st_p_value": chdtrc(2, l_st) / 4 + chdtrc(1, l_st) / 2 + (l_st == 0) / 4,
        "ability_secure": ability[0],
        "ability_suspect": ability[1],
        "ability_all": overall,
    }


def _abilities(known: Known, cell: NDArray[np.intp], count: int) -> tuple[Floats, Floats]:
    """Return the maximum likelihood ability and the log-likelihood of each set of responses."""
    sign, item = 2.0 * known.data.scores - 1, known.data.item_index
    slope, intercept = (sign * known.items[name][item] for name in ("ability_slope", "intercept"))

    def logit(ability: Floats) -> Floats:
        return slope * ability[cell] + intercept

    ability = maxima(lambda at: np.bincount(cell, slope * expit(-logit(at)), count), count, _BOUND)
    return ability, np.bincount(cell, log_expit(logit(ability)), count)


def gain_log_bf(known: Known, listed: NDArray[np.bool_]) -> Floats:
    """Weigh a half-normal gain of scale 1 against none, for a standard normal ability."""
    data = known.data
    logit = np.outer(known.items["ability_slope"], _GRID) + known.items["intercept"][:, None]
    by_outcome = log_expit(np.concatenate([-logit, logit]))
    cells = (
        2 * data.person_index.astype(np.intp) + listed,
        data.item_index + data.n_items * data.scores.astype(np.intp),
    )
    responses = csr_array(
        (np.ones(data.n_responses), cells), (2 * data.n_persons, 2 * data.n_items)
    )

    # The prior's weights from one grid point to each later one, by Gregory's rule at its edge.
    gains = _STEP * np.arange(len(_GRID))
    weight = _STEP * np.sqrt(2 / np.pi) * np.exp(-(gains**2) / 2)
    weight[:3] *= [3 / 8, 7 / 6, 23 / 24]
    steps = np.arange(len(_GRID)) - np.arange(len(_GRID))[:, None]
    forward = np.where(steps > 0, weight[abs(steps)], 0)

    parts = []
    for first in range(0, responses.shape[0], 2 * _CHUNK):
        log_likelihood = responses[first : first + 2 * _CHUNK] @ by_outcome
        secure, suspect = log_likelihood[::2] - _GRID**2 / 2, log_likelihood[1::2]
        secure, suspect = (v - v.max(axis=1, keepdims=True) for v in (secure, suspect))
        with np.errstate(divide="ignore"):  # a large loss underflows, and leaves the weight of none
            gained = np.log((np.exp(secure) @ forward * np.exp(suspect)).sum(axis=1))
        parts.append(np.logaddexp(np.log(weight[0]), gained - logsumexp(secure + suspect, axis=1)))
    return np.concatenate(parts)
