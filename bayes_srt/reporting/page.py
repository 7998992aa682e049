"""The blocks of which a report is made, and the page that holds them. All text is escaped."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from html import escape
from importlib.resources import files
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jinja2
import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from bayes_srt.storage.atomic import check_target, replacing

# The browser sets the text, so that labels in any script can be read.
_LOOK: Any = ["default", {"svg.fonttype": "none", "svg.hashsalt": "same", "font.size": 11}]
_PROSE = 26  # characters, beyond which a cell wraps


class Block(NamedTuple):
    """A part of a section other than a paragraph, which is a plain string."""

    kind: Literal["verdict", "heading", "list", "alert", "table", "figures", "folded", "code"]
    content: Any
    title: str = ""


type Blocks = list[Block | str]


def listed(kind: Literal["list", "alert"], title: str, lines: Iterable[str]) -> Blocks:
    """Make a list, if there is anything to put in it."""
    content = list(lines)
    return [Block(kind, content, title)] if content else []


def table(
    frame: pd.DataFrame, formats: Mapping[str, str] | None = None, verbatim: bool = False
) -> Block:
    """Make a table, whose floats have two decimals unless a column has a format.

    Underscores in the header become spaces, unless it is ``verbatim``.
    """
    columns = [[(str(frame.index.name or ""), ""), *((str(label), "") for label in frame.index)]]
    for name, values in frame.items():
        kind = "number" if values.dtype.kind in "iuf" else ""
        form = (formats or {}).get(name, "z,.2f" if values.dtype.kind == "f" else "," * bool(kind))
        cells = [_cell(value, form, kind) for value in values]
        columns.append([(str(name) if verbatim else str(name).replace("_", " "), kind), *cells])
    return Block("table", list(zip(*columns, strict=True)))


def _cell(value: Any, form: str, kind: str) -> tuple[str, str]:
    if pd.api.types.is_bool(value):
        return ("yes" if value else "no"), ""
    text = "" if pd.isna(value) else format(value, form)
    return text, "bad" if text.endswith("FAILED") or text == "NO" else kind or "prose" * (
        len(text) > _PROSE
    )


def figures(plots: Iterable[tuple[str, Callable[[], Figure]]]) -> Block:
    """Draw some plots, given as a caption and a function, in a look that no user's style alters."""
    content = []
    with plt.style.context(_LOOK), plt.ioff(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        for caption, draw in plots:
            figure = draw()
            figure.savefig(picture := BytesIO(), format="svg", dpi=150, metadata={"Date": None})
            plt.close(figure)
            source = f"data:image/svg+xml;base64,{b64encode(picture.getvalue()).decode()}"
            content.append((source, figure.get_figwidth(), caption))
    return Block("figures", content)


@cache
def _template() -> jinja2.Template:
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Environment(autoescape=True).from_string(source)


def page_path(path: str | PathLike[str]) -> Path:
    """Check where a page is to go."""
    target = Path(path).expanduser().resolve()
    if target.suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"A report is a web page, so its name must end in .html; got {target.name}."
        )
    check_target(target, "web page", True)
    return target


class Report:
    """A self-contained web page, which a notebook shows in a frame. `report` returns one.

    Attributes
    ----------
    html : str
    conclusion : str
        Its first section, as plain text.
    """

    def __init__(self, title: str, sections: Mapping[str, Blocks]) -> None:
        self.html: str = _template().render(title=title, sections=sections)
        lines = []
        for block in next(iter(sections.values())):
            if isinstance(block, str) or block.kind == "verdict":
                lines.append(block if isinstance(block, str) else block.content)
            else:
                lines += [block.title, *(f"- {line}" for line in block.content)]
        self.conclusion = "\n".join(filter(None, lines))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page, in place of any earlier one of that name."""
        with replacing(page_path(path)) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def __repr__(self) -> str:
        return self.conclusion

    def _repr_html_(self) -> str:
        look = "width: 100%; height: 42rem; border: 1px solid #ccc"
        return (
            f'<iframe sandbox title="Report" style="{look}" srcdoc="{escape(self.html)}"></iframe>'
        )
