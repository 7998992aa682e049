"""The evidence that each item leaked, be it on the list or not.

Who is affected is settled by the list, and only then are the items asked whether those persons
were faster on them. A mixture with a free shift per item would find whatever grouping explains
most of the ordinary differences between people.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit
from scipy.stats import norm

from bayes_srt.arrays import Floats
from bayes_srt.detection.contrast import Contrast
from bayes_srt.detection.shift import Prior
from bayes_srt.detection.speeds import Sums


def leak_evidence(
    contrast: Contrast, usual: Prior, prevalence: float, mean_shift: float
) -> dict[str, Floats]:
    """Estimate by item how much faster the affected are, and weigh `mean_shift` against 0.

    The means of ``usual``, the prior of the unaffected, go by response or are shared.
    """
    data = contrast.speeds.data
    probability, residual = _without_own(contrast, usual, prevalence, mean_shift)
    # E[residual | the other responses] = constant + the item's shift × probability
    x, y = (v - data.mean_by_item(v)[data.item_index] for v in (probability, residual))
    spread, count = data.mean_by_item(x**2), data.responses_per_item
    spread = np.where((spread > 1e-24) & (count > 2), spread, np.nan)
    shift = data.mean_by_item(x * y) / spread
    noise = data.mean_by_item((y - shift[data.item_index] * x) ** 2)
    # A few responses can lie on a line by chance, but are no more precise than the item.
    se = np.sqrt(np.maximum(noise, 1 / data.mean_by_item(contrast.speeds.weight)) / spread / count)

    def log_densities(scatter: float) -> Floats:
        return norm.logpdf(shift, [[0], [mean_shift]], np.hypot(se, scatter))

    # Clean items scatter about 0, and leaked ones about the mean shift, by more than their SEs.
    def loss(scatter: float) -> float:
        return -np.logaddexp(*log_densities(scatter)[:, np.isfinite(se)]).sum()

    clean, leaked = log_densities(minimize_scalar(loss, bounds=(0, 2)).x)
    return {"leak_log_bf": leaked - clean, "affected_shift": shift, "affected_shift_se": se}


def _without_own(
    contrast: Contrast, usual: Prior, prevalence: float, mean_shift: float
) -> tuple[Floats, Floats]:
    """Judge each response by its person's others, so that it cannot count as its own evidence.

    Return the probability that the person is affected, and how much faster the response was
    than it would be on a clean item.
    """
    speeds, listed, person = contrast.speeds, contrast.listed, contrast.speeds.data.person_index
    own = Sums(speeds.weight, speeds.weight * speeds.value)
    secure, suspect = (
        Sums(sums.weight[person], sums.total[person]).plus(own, -1.0 * inside)
        for sums, inside in ((contrast.secure, ~listed), (contrast.suspect, listed))
    )
    log_evidence, expected = [], []
    for added in 0, mean_shift:
        prior = replace(usual, shift_mean=usual.shift_mean + added)
        posterior = prior.update(secure, suspect)
        shift = posterior.z * posterior.sd
        log_evidence.append(posterior.log_odds() - prior.shift.log_odds())
        expected.append(prior.speed(secure, suspect, shift) + listed * (shift - added))
    probability = expit(logit(prevalence) + log_evidence[1] - log_evidence[0])
    return probability, speeds.value - (1 - probability) * expected[0] - probability * expected[1]
