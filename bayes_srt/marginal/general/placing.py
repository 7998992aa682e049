"""Placing nodes that serve a whole posterior, and drawing persons from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.marginal.general.nodes import Nodes
from bayes_srt.marginal.general.weighing import MAX_NODES
from bayes_srt.marginal.lattice import ROUGH, Lattice
from bayes_srt.marginal.mixture import Mixture, choose
from bayes_srt.marginal.simd import LANES

_NARROWER = 0.8  # the fewest nodes do best if less of them go to the tails


class Survey(NamedTuple):
    """Where the persons' posteriors lie at some parameter values, by (group, person)."""

    mixtures: Sequence[Mixture]
    lattice: Lattice
    log_integrals: Floats  # (point, group, person)
    center: Floats
    covariance: Floats

    @classmethod
    def of(cls, mixtures: Sequence[Mixture], lattice: Lattice = ROUGH) -> "Survey":
        """Integrate with nodes that place themselves."""
        found = [[group.integrate(lattice) for group in mixture.groups] for mixture in mixtures]
        log_integrals, centers, scales = (
            np.array([[getattr(own, name) for own in groups] for groups in found])
            for name in ("log_integral", "center", "scale")
        )
        away = centers - centers.mean(axis=0)
        covariance = scales @ scales.swapaxes(-1, -2) + away[..., None] * away[..., None, :]
        return cls(mixtures, lattice, log_integrals, centers.mean(axis=0), covariance.mean(axis=0))

    def nodes(self, count: int, width: float = 1.0) -> Nodes:
        """Give each person as many nodes, under shifts that are always the same."""
        nodes = Nodes.unplaced(self.lattice, *self.center.shape).shifted(np.random.default_rng(0))
        nodes.count[:], nodes.center[:] = count, self.center
        nodes.scale[:] = width * np.linalg.cholesky(self.covariance + 1e-14 * np.eye(nodes.n_axes))
        return nodes

    def _errors(self, nodes: Sequence[Nodes]) -> Floats:
        pairs = zip(self.mixtures, nodes, strict=True)
        estimates = np.array([[group.by_person(own) for group in m.groups] for m, own in pairs])
        return np.nan_to_num(estimates - self.log_integrals)

    def for_shifting(self, tolerance: float, rng: np.random.Generator) -> Nodes:
        """Give each person enough nodes for an RMS error in their log integral, under any shift."""
        nodes = self.nodes(LANES, _NARROWER if tolerance > 0.05 else 1.0)
        while True:
            tries = range(max(4 // len(self.mixtures), 1))
            shifted = ([nodes.shifted(rng) for _ in self.mixtures] for _ in tries)
            errors = np.concatenate([*map(self._errors, shifted)])
            if not _double(nodes, np.sqrt((errors**2).mean(axis=0)) > tolerance):
                return nodes

    def for_keeping(self, tolerance: float) -> Nodes:
        """Do likewise under one shift, where only the error's SD counts, as its mean is known."""
        nodes = self.nodes(2 * LANES)
        while True:
            errors = self._errors([nodes] * len(self.mixtures))
            if not _double(nodes, errors.std(axis=0) > tolerance):
                nodes.correction[:] = -errors.mean(axis=0)
                return nodes

    def beyond(self, nodes: Nodes) -> float:
        """Measure the widest posterior, around the center of some nodes and in their scale."""
        away, inverse = self.center - nodes.center, np.linalg.inv(nodes.scale)
        square = self.covariance + away[..., None] * away[..., None, :]
        return float(np.sqrt(np.linalg.eigvalsh(inverse @ square @ inverse.swapaxes(-1, -2)).max()))


def _double(nodes: Nodes, short: np.ndarray) -> bool:
    short &= nodes.count < MAX_NODES // 8  # past that, the survey itself is less accurate
    nodes.count[short] *= 2
    return bool(short.any())


class Drawn(NamedTuple):
    """Some nodes, each person's log-likelihood under them, and the traits of one of them."""

    nodes: Nodes
    log_likelihood: Floats
    traits: Floats


def draw_from(mixture: Mixture, nodes: Nodes, rng: np.random.Generator) -> Drawn:
    """Integrate, and draw a node by its weight. The nodes get new numbers for that draw."""
    nodes.uniform[..., 0] = rng.random(nodes.count.shape)
    log_joint, drawn = zip(*(group.draws(nodes, 1) for group in mixture.groups), strict=True)
    if len(drawn) == 1:
        return Drawn(nodes, log_joint[0], drawn[0][0])
    log_likelihood = np.logaddexp.reduce(log_joint)
    shares = np.exp(log_joint - log_likelihood)
    return Drawn(nodes, log_likelihood, choose(shares, np.concatenate(drawn), rng))


def renew(mixture: Mixture, old: Drawn, rng: np.random.Generator) -> Drawn:
    """Offer each person a new shift, by a Metropolis step.

    The estimate of a likelihood is unbiased. So a chain that treats the shifts as parameters has
    the exact posterior, of the traits too, however few the nodes (Andrieu and Roberts 2009).
    """
    new = draw_from(mixture, old.nodes.shifted(rng), rng)
    gain = new.log_likelihood - old.log_likelihood
    refused = np.flatnonzero(~(gain > -rng.standard_exponential(len(gain))))
    new.nodes.uniform[:, refused] = old.nodes.uniform[:, refused]
    new.log_likelihood[refused], new.traits[refused] = (own[refused] for own in old[1:])
    return new
