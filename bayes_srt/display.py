"""How results show themselves, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

_THREE_DECIMALS = "{:.3f}".format


class Described(ABC):
    """A result that prints as a few lines, of which the first is its title, and any table."""

    @abstractmethod
    def _lines(self) -> list[str]:
        """Return the lines as plain text."""

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame()

    def __repr__(self) -> str:
        table = self._table().rename_axis(None)
        shown = [] if table.empty else [table.to_string(float_format=_THREE_DECIMALS)]
        return "\n".join([*self._lines(), *shown])

    def _repr_html_(self) -> str:
        title, *lines = map(escape, self._lines())
        table = self._table().rename_axis(None)
        shown = "" if table.empty else table.to_html(float_format=_THREE_DECIMALS)
        return as_text(f"<p><strong>{title}</strong><br>{'<br>'.join(lines)}</p>{shown}")


def as_text(html: str) -> str:
    """Keep a notebook from reading a label such as $x$ as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
