"""The two-bin SRT likelihood by dense sums over (θ1, θ2). It shares no code with the package."""

import numpy as np
from scipy.special import log_softmax, logsumexp
from scipy.stats import multivariate_normal

C1, C2 = np.array([0, 1, 2, 3]), np.array([1, 0, 0, 1])


class PersonPosterior:
    """One person's posterior on a grid that is zoomed in on their mass."""

    def __init__(self, scores, ability_slope, speed_slope, intercept, rho, points=91):
        self.seen = scores >= 0
        self.chosen = np.eye(4)[scores[self.seen]]
        self.a1, self.a2 = ability_slope[self.seen], speed_slope[self.seen]
        self.beta, self.rho = np.pad(intercept[self.seen], ((0, 0), (1, 0))), rho
        low, high = np.full(2, -25.0), np.full(2, 25.0)
        for n in (51, 31, points):
            axes = np.linspace(low, high, n).T
            step = (high - low) / (n - 1)
            self.theta = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
            log_joint = self._log_joint()
            inside = self.theta[log_joint > log_joint.max() - 32]
            low, high = inside.min(axis=0) - step, inside.max(axis=0) + step
        self.log_likelihood = logsumexp(log_joint) + np.log(step.prod())
        self.weight = np.exp(log_joint - logsumexp(log_joint))
        self.axes = axes

    def _log_joint(self):
        t1, t2 = self.theta.T[:, :, None, None]
        logits = C1 * self.a1[:, None] * t1 + C2 * self.a2[:, None] * t2 + self.beta
        self.log_p = log_softmax(logits, axis=-1)
        prior = multivariate_normal([0, 0], [[1, self.rho], [self.rho, 1]]).logpdf(self.theta)
        return prior + np.einsum("qis,is->q", self.log_p, self.chosen)

    def gradient(self):
        """The posterior mean of the complete-data score."""
        residual = (self.chosen - np.exp(self.log_p)) * self.weight[:, None, None]
        (t1, t2), r, n = self.theta.T, self.rho, len(self.seen)
        out = {
            "ability_slope": np.zeros(n),
            "speed_slope": np.zeros(n),
            "intercept": np.zeros((n, 3)),
        }
        out["ability_slope"][self.seen] = t1 @ (residual @ C1)
        out["speed_slope"][self.seen] = t2 @ (residual @ C2)
        out["intercept"][self.seen] = residual.sum(axis=0)[:, 1:]
        square = t1**2 - 2 * r * t1 * t2 + t2**2
        out["rho"] = self.weight @ ((r + t1 * t2) / (1 - r**2) - r * square / (1 - r**2) ** 2)
        return out

    def moments(self):
        mean = self.weight @ self.theta
        return mean, (self.theta - mean).T * self.weight @ (self.theta - mean)

    def cdf(self, axis):
        grid, n = self.axes[axis], len(self.axes[axis])
        marginal = self.weight.reshape(n, n).sum(axis=1 - axis)
        return lambda x: np.interp(x, grid + (grid[1] - grid[0]) / 2, marginal.cumsum())
