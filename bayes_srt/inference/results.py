"""The tables that a posterior fit and a maximum likelihood fit have in common."""

from abc import ABC, abstractmethod
from html import escape

import numpy as np
import pandas as pd
import pymc as pm

from bayes_srt.data import ResponseData
from bayes_srt.marginal.lattice import Floats
from bayes_srt.models.build import parts_of


class Result(ABC):
    """Estimates of a model's parameters and of its persons.

    Attributes
    ----------
    model : pymc.Model
    data : ResponseData
    """

    _error_name: str  # of an item parameter's uncertainty

    def __init__(self, model: pm.Model) -> None:
        parts = parts_of(model)
        self.model = model
        self.data: ResponseData = parts.data
        self._family = parts.family

    @abstractmethod
    def _moments(self, name: str) -> tuple[Floats, Floats]:
        """Return the estimate of a parameter or trait, and its uncertainty."""

    @abstractmethod
    def _quantiles(self, name: str, shares: list[float]) -> Floats:
        """Return the limits of its interval, stacked on a first axis."""

    @abstractmethod
    def _scalar_names(self) -> list[str]:
        """List the estimated parameters that have one value."""

    @abstractmethod
    def _status(self) -> list[str]:
        """Return lines that say how the fit went."""

    def _describe(self, name: str, prob: float, error_name: str) -> dict[str, Floats]:
        if not 0 < prob < 1:
            raise ValueError(f"`prob` must lie between 0 and 1, such as 0.95; got {prob!r}.")
        estimate, error = self._moments(name)
        lower, upper = self._quantiles(name, [(1 - prob) / 2, (1 + prob) / 2])
        return {"": estimate, f"_{error_name}": error, "_lower": lower, "_upper": upper}

    @property
    def parameters(self) -> dict[str, Floats]:
        """Estimates of the item parameters and ρ, in the form that `simulate` takes."""
        return {p.name: self._moments(p.name)[0] for p in self._family.parameters}

    @property
    def rho(self) -> float | None:
        """The estimated correlation of ability and speed, or None in a model without one."""
        return float(self._moments("rho")[0]) if len(self._family.traits) == 2 else None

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
            ``ability_upper``, the same for ``speed`` if the model has it, and ``n_responses``.
        """
        columns = {
            trait + suffix: values
            for trait in self._family.traits
            for suffix, values in self._describe(trait, prob, "sd").items()
        }
        return pd.DataFrame(columns, self.data.persons).assign(
            n_responses=self.data.responses_per_person
        )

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
            ``intercept_2``. A parameter that all items share is repeated.
        """
        columns: dict[str, Floats] = {}
        for parameter in self._family.item_parameters:
            name, described = parameter.name, self._describe(parameter.name, prob, self._error_name)
            if len(parameter.dims) < 2:
                columns |= {name + suffix: values for suffix, values in described.items()}
                continue
            for k, label in enumerate(self.model.coords[parameter.dims[1]]):
                columns |= {f"{name}_{label}{end}": v[:, k] for end, v in described.items()}
        return pd.DataFrame(columns, self.data.items).assign(
            n_responses=self.data.responses_per_item
        )

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """Tabulate the parameters that belong to no single item or person, such as ρ.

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
        names = self._scalar_names()
        rows = [list(self._describe(name, prob, self._error_name).values()) for name in names]
        columns = ["estimate", self._error_name, "lower", "upper"]
        return pd.DataFrame(np.reshape(rows, (-1, 4)), pd.Index(names, name="parameter"), columns)

    def reliability(self) -> pd.Series:
        """Compute the EAP reliability of each trait, over the persons with responses.

        Returns
        -------
        Series
            V / (V + M) by trait, where V is the variance of the posterior means and M the
            mean posterior variance. A wrong model can show the higher reliability.
        """
        answered, values = self.data.responses_per_person > 0, {}
        for trait in self._family.traits:
            mean, sd = (pd.Series(moment[answered]) for moment in self._moments(trait))
            values[trait] = mean.var() / (mean.var() + (sd**2).mean())
        return pd.Series(values, name="reliability").rename_axis("trait")

    def _lines(self) -> list[str]:
        size = f"{self.data.n_persons:,} × {self.data.n_items:,} (persons × items)"
        reliability = ", ".join(f"{trait} {r:.3f}" for trait, r in self.reliability().items())
        title = f"{type(self).__name__} of {self._family.title}, {size}"
        return [title, *self._status(), f"Reliability: {reliability}."]

    def __repr__(self) -> str:
        table = self.summary().rename_axis(None)
        shown = [] if table.empty else [table.to_string(float_format="{:.3f}".format)]
        return "\n".join(self._lines() + shown)

    def _repr_html_(self) -> str:
        title, *lines = map(escape, self._lines())
        table = self.summary().rename_axis(None)
        shown = "" if table.empty else table.to_html(float_format="{:.3f}".format)
        return f"<p><strong>{title}</strong><br>{'<br>'.join(lines)}</p>{shown}"
