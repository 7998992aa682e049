"""How results show themselves, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from html import escape


class Described(ABC):
    """A result that prints as a few lines, of which the first is its title."""

    @abstractmethod
    def _lines(self) -> list[str]:
        """Return the lines as plain text."""

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _repr_html_(self) -> str:
        title, *lines = map(escape, self._lines())
        return f"<p><strong>{title}</strong><br>{'<br>'.join(lines)}</p>"
