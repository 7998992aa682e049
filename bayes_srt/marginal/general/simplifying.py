"""Moving work out of the loop over nodes, in the scalar graph of one response's log density.

PyMC guards a density with switches and divides by scales. On 16 nodes at once those cost more
than its exponentials, though most depend on the item alone or on the response alone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Constant, Variable
from pytensor.graph.traversal import toposort

from bayes_srt.graphs import Variables


class Sources:
    """Tells which of the traits (0), the item (1) and the response (2) a variable depends on."""

    def __init__(self, *groups: Variables) -> None:
        self._known = {v: frozenset([k]) for k, group in enumerate(groups) for v in group}

    def __call__(self, variable: Variable) -> frozenset[int]:
        """Give their numbers."""
        for node in toposort([variable], blockers=self._known):
            own = frozenset[int]().union(*(self._known.get(v, ()) for v in node.inputs))
            self._known |= dict.fromkeys(node.outputs, own)
        return self._known.get(variable, frozenset())

    def known_ahead(self, variable: Variable) -> bool:
        """Say whether it can be worked out before the loop."""
        return self(variable) in ({1}, {2})


def parsed(variable: Any) -> tuple[str, Any]:
    """Give the name of the scalar Op that makes a variable, and its arguments."""
    node = variable.owner
    return (type(node.op.scalar_op).__name__, node.inputs) if node else ("", ())


def _is(variable: Variable, number: float) -> bool:
    return isinstance(variable, Constant) and variable.data == number


def negated(variable: Variable) -> Variable | None:
    """Give x if the variable is -x."""
    match parsed(variable):
        case "Neg", [x]:
            return x
        case "Mul", [sign, x] if _is(sign, -1):
            return x
    return None


def _switch(condition: Any, a: Any, b: Any) -> Any:
    """Choose as early as possible, so that what two branches share is done once."""
    if isinstance(condition, Constant):
        return a if condition.data else b
    if (x := negated(a)) is not None and (y := negated(b)) is not None:
        return -_switch(condition, x, y)
    if a is negated(b) or b is negated(a):
        return a * pt.where(condition, 1.0, -1.0)
    match parsed(a), parsed(b):
        case (first, [x]), (second, [y]) if first == second != "Cast":
            return a.owner.op(_switch(condition, x, y))
    return pt.where(condition, a, b)


def _cheaper(variable: Any, sources: Sources) -> Any:
    match parsed(variable):
        case "Switch", [condition, a, b]:
            return _switch(condition, a, b).astype(variable.dtype)
        case "TrueDiv", [a, b] if sources.known_ahead(b) and not sources.known_ahead(variable):
            return a * pt.reciprocal(b.astype("float64"))
        case "LE", [p, one] if parsed(p)[0] == "Sigmoid" and _is(one, 1):
            return pt.constant(np.array(True))
    return variable


def terms(total: Any) -> Iterator[Any]:
    """Split a log density into what adds up to it.

    A guard becomes a term of 0 or -inf. The sum may then be NaN, which counts as impossible too.
    """
    match parsed(total):
        case "Add", addends:
            for addend in addends:
                yield from terms(addend)
        case "Sub", [a, b]:
            yield from terms(a)
            yield from (-own for own in (parsed(b)[1] if parsed(b)[0] == "Add" else [b]))
        case "Switch", [condition, a, b] if _is(a, -np.inf) != _is(b, -np.inf):
            yield pt.where(condition, *(own if _is(own, -np.inf) else 0.0 for own in (a, b)))
            yield from terms(b if _is(a, -np.inf) else a)
        case _:
            yield total


def simplified(density: Variable, sources: Sources) -> Variable:
    """Rewrite a log density, with one term for the item alone and one for the response alone."""
    new: dict[Variable, Variable] = {}
    for node in toposort([density]):
        given = [new.get(variable, variable) for variable in node.inputs]
        outputs = node.outputs if given == node.inputs else node.op.make_node(*given).outputs
        new |= {old: _cheaper(v, sources) for old, v in zip(node.outputs, outputs, strict=True)}
    groups: dict[Any, list[Any]] = {}
    for term in terms(new.get(density, density)):
        groups.setdefault(sources(term) if sources.known_ahead(term) else term, []).append(term)
    return pt.add(np.float64(0), *(pt.add(*own) if own[1:] else own[0] for own in groups.values()))
