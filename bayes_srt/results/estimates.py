"""The tables that a posterior fit and a maximum likelihood fit have in common."""

from abc import abstractmethod
from functools import cached_property
from itertools import product
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
import pymc as pm

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.errors import caution, first_few, quote
from bayes_srt.data.linking import weak_link
from bayes_srt.display import Described
from bayes_srt.models.anchors import column_names
from bayes_srt.models.likelihood import Likelihood, Point
from bayes_srt.posterior.chains import warn
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.results.columns import described, tail_shares
from bayes_srt.results.diagnostics import ItemWarning
from bayes_srt.results.persons import affected_probability
from bayes_srt.results.rest_estimates import rest_estimates

NAMED = 10  # items in a message
_LISTED = 100  # values of a variable that `summary` still shows
FOR_PROBABILITIES = 4000  # draws


def name_items(reasons: pd.Series) -> list[str]:
    """Return a sentence on some odd items, if there are any."""
    named = [f"item {quote(item)} ({reason})" for item, reason in reasons.iloc[:NAMED].items()]
    listed = first_few(named, len(reasons), NAMED)
    return [f"Check the key of, or leave out, {listed}."] if named else []


class Estimates(Described):
    """Estimates of a model's parameters and of its persons.

    Attributes
    ----------
    model : pymc.Model
    data : ResponseData
    """

    _error_name: str  # of an item parameter's uncertainty

    def __init__(self, likelihood: Likelihood) -> None:
        self.model: pm.Model = likelihood.model
        self.data: ResponseData = likelihood.data
        self.likelihood, self.family = likelihood, likelihood.family

    @abstractmethod
    def moments(self, name: str) -> tuple[Floats, Floats]:
        """Return the estimate of a parameter or trait, and its uncertainty."""

    @abstractmethod
    def quantiles(self, name: str, shares: list[float]) -> Floats:
        """Return the limits of its interval, stacked on a first axis."""

    @abstractmethod
    def _estimated(self) -> list[str]:
        """List the model's variables that have an estimate."""

    @abstractmethod
    def points(self, count: int) -> list[Point]:
        """Return up to ``count`` draws of the free variables, or their one estimate."""

    def trait_draws(self) -> Floats | None:
        """Return any draws (trait, point, person) that go with all of the points."""
        return None

    @abstractmethod
    def status(self) -> list[str]:
        """Return lines that say how the fit went."""

    def _describe(self, name: str, prob: float) -> tuple[Floats, Floats, Floats]:
        return *self.moments(name), self.quantiles(name, tail_shares(prob))

    @property
    def parameters(self) -> dict[str, Floats]:
        """Estimates of the item and population parameters, in the form that `simulate` takes."""
        declared = self.likelihood.graph.description.parameters
        return {p.name: self.moments(p.name)[0] for p in declared}

    @property
    def fingerprint(self) -> int:
        """A number that follows from the estimates, to know a fit by and to seed what it draws."""
        return crc32(np.concatenate([[], *self.parameters.values()], axis=None).astype(np.float32))

    @property
    def rho(self) -> float | None:
        """The estimated correlation of ability and speed, or None in a model without one."""
        return float(self.moments("rho")[0]) if self.family.population.has_rho else None

    def persons(self, prob: float = 0.95) -> pd.DataFrame:
        """Tabulate the persons' abilities and speeds.

        Parameters
        ----------
        prob : float
            The probability inside the equal-tailed intervals.

        Returns
        -------
        DataFrame
            By person: ``ability`` (the posterior mean), ``ability_sd``, ``ability_lower``,
            ``ability_upper``, the same for ``speed`` or any other trait that the model has, and
            ``n_responses``. A model with an affected group adds the ``probability`` of being in it.
        """
        columns: dict[str, Floats] = {}
        for trait in self.family.traits:
            columns |= described(trait, *self._describe(trait, prob))
        if self.family.population.classes:
            columns["probability"] = self._own_affected
        return pd.DataFrame(columns, self.data.persons).assign(
            n_responses=self.data.responses_per_person
        )

    @cached_property
    def _own_affected(self) -> Floats:
        return self.class_probability(self.data)

    def class_probability(self, data: ResponseData) -> Floats:
        """Give the fitted persons' probabilities of being affected, had they responded thus."""
        graph = self.likelihood.graph
        likelihood = Likelihood(self.model, graph.on(data, graph.description.covariates))
        points = self.points(FOR_PROBABILITIES)
        with serial_blas():
            return affected_probability(likelihood, points, count_cores(None))

    def items(self, prob: float = 0.95) -> pd.DataFrame:
        """Tabulate the item parameters.

        Parameters
        ----------
        prob : float
            The probability inside the equal-tailed intervals.

        Returns
        -------
        DataFrame
            By item: each parameter with its ``_sd`` (``_se`` for maximum likelihood),
            ``_lower`` and ``_upper``, and ``n_responses``. The intercept of score 2 is
            ``intercept_2``. A parameter that all items share is repeated. A 2PL also has its
            ``difficulty``, which is -intercept / ability_slope.
        """
        columns: dict[str, Floats] = {}
        names = {p.name: column_names(self.family, p) for p in self.family.item_parameters}
        names |= {name: [name] for name in self.family.derived(self.likelihood.graph.values)}
        for name, own in names.items():
            whole = self._describe(name, prob)
            for k, column in enumerate(own):
                estimate, error, limits = (v if column == name else v[..., k] for v in whole)
                columns |= described(column, estimate, error, limits, self._error_name)
        table = pd.DataFrame(
            columns | {"n_responses": self.data.responses_per_item}, self.data.items
        )
        table.attrs = {"calibration": self.family.calibrated_for(self.data)}  # checked by `fixed`
        return table

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Tabulate the parameters that belong to no single item or person, such as ρ or an effect.

        Parameters
        ----------
        prob : float
            The probability inside the equal-tailed intervals.

        Returns
        -------
        DataFrame
            By parameter: ``estimate``, ``sd`` (``se`` for maximum likelihood), ``lower``
            and ``upper``.
        """
        labels, rows = [], []
        for name in self._general_names():
            estimate, error, limits = self._describe(name, prob)
            labels += self._elements(name, np.shape(estimate))
            rows += np.reshape([estimate, error, *limits], (4, -1)).T.tolist()
        columns = ["estimate", self._error_name, "lower", "upper"]
        return pd.DataFrame(np.reshape(rows, (-1, 4)), pd.Index(labels, name="parameter"), columns)

    def _general_names(self) -> list[str]:
        """List the estimated variables that go neither by item nor by person."""
        dims = self.model.named_vars_to_dims
        return [
            name
            for name in self._estimated()
            if not any(str(dim).endswith(("item", "person")) for dim in dims.get(name, ()))
            and np.size(self.moments(name)[0]) <= _LISTED
        ]

    def _elements(self, name: str, shape: tuple[int, ...]) -> list[str]:
        dims = self.model.named_vars_to_dims.get(name) or [None] * len(shape)
        axes = [self.model.coords.get(dim) or range(n) for dim, n in zip(dims, shape, strict=True)]
        return [f"{name}[{', '.join(map(str, at))}]" if at else name for at in product(*axes)]

    def reliability(self) -> pd.Series:
        """Compute the EAP reliability of each trait, over the persons with responses.

        Returns
        -------
        Series
            V / (V + M) by trait, where V is the variance of the posterior means and M the
            mean posterior variance. A wrong model can show the higher reliability.
        """
        answered, values = self.data.responses_per_person > 0, {}
        for trait in self.family.traits:
            mean, sd = (pd.Series(moment[answered]) for moment in self.moments(trait))
            values[trait] = mean.var() / (mean.var() + (sd**2).mean())
        return pd.Series(values, name="reliability").rename_axis("trait")

    @cached_property
    def odd_items(self) -> pd.Series:
        """The items that measure nothing or work in reverse, each with its reason."""

        def estimate(chosen: Any) -> dict[str, Floats]:
            mean, sd = np.stack([self.moments(trait) for trait in self.family.traits], axis=-1)
            return rest_estimates(
                self.likelihood.graph.description, self.parameters, mean, sd, chosen
            )

        odd = pd.Series(
            self.family.outcome.odd_items(self.data, estimate), name="reason", dtype=str
        )
        return odd.sort_index().set_axis(self.data.items[sorted(odd.index)])

    def item_notes(self) -> list[str]:
        """Return a sentence on the odd items, if there are any."""
        return name_items(self.odd_items)

    @cached_property
    def _linking(self) -> str:
        """Describe forms that neither the design nor fixed items put firmly on one scale."""
        data, known = self.data, self.likelihood.graph.description.known
        locating = [p.name for p in self.family.item_parameters if p.locates]
        if not (data.linking and {*locating} <= {*known}):
            return data.linking
        blank = [np.isnan(known[name]).reshape(data.n_items, -1).any(axis=1) for name in locating]
        anchors = ~np.any(blank, axis=0)
        return weak_link(data.persons, data.items, data.person_index, data.item_index, anchors)

    def notes(self) -> list[str]:
        """Return the sentences on weak links and odd items."""
        return [self._linking] * bool(self._linking) + self.item_notes()

    def _warn_of_data(self) -> None:
        if self._linking:
            caution(self._linking)
        for note in self.item_notes():
            warn(note, ItemWarning)

    def _lines(self) -> list[str]:
        size = f"{self.data.n_persons:,} × {self.data.n_items:,} (persons × items)"
        reliability = ", ".join(f"{trait} {r:.3f}" for trait, r in self.reliability().items())
        title = f"{type(self).__name__} of {self.family.title}, {size}"
        return [title, *self.status(), *self.notes(), f"Reliability: {reliability}."]

    def _table(self) -> pd.DataFrame:
        return self.summary()
