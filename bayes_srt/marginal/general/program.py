"""From the graph of one response's log density to a loop over a person's responses.

What depends on the item alone, or on the response alone, is worked out before the loop. The
rest is evaluated at 16 nodes at once, with its gradient. PyTensor's own back ends take several
times as long, as they evaluate exp and log one number at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor
import pytensor.scalar as ps
import pytensor.tensor as pt
from numba.core.errors import NumbaError
from pytensor.graph import Apply, Constant, Variable, clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from pytensor.tensor import TensorVariable

from bayes_srt.graphs import Variables
from bayes_srt.marginal import simd
from bayes_srt.marginal.general import functions
from bayes_srt.marginal.general.elementwise import unroll
from bayes_srt.marginal.general.functions import EXPRESSIONS, ON_TRUTH_VALUES, WHERE_POSITIVE
from bayes_srt.marginal.general.simplifying import Sources, negated, parsed, simplified, terms
from bayes_srt.marginal.general.weighing import SWEEP
from bayes_srt.marginal.jit import SOURCE_HASH, publish


@dataclass(frozen=True)
class Program:
    """The source of a `SWEEP`, and the scalar Ops that it applies lane by lane."""

    source: str
    by_lane: tuple[Apply, ...] = field(compare=False, repr=False)

    def __repr__(self) -> str:
        return f"bayes_srt_sweep_{sha256(self.source.encode()).hexdigest()[:16]}"


@cache
def compiled(program: Program) -> tuple[Any, int]:
    """Compile a program, and publish it under its repr. Return it with its address."""
    names = vars(simd) | vars(functions) | {"np": np, "__name__": __name__}
    try:
        for k, node in enumerate(program.by_lane):
            names[f"by_lane_{k}"] = numba_funcify_and_cache_key(node.op, node=node)[0]
        key = f"{program!r}_{SOURCE_HASH}"
        function = compile_numba_function_src(program.source, "sweep", names, cache_key=key)
        kept = pytensor.config.numba__cache and not program.by_lane
        sweep = numba.njit(SWEEP, nogil=True, error_model="numpy", cache=kept)(function)
    except NumbaError as error:
        slow = ", ".join(str(node.op) for node in program.by_lane)
        raise NotImplementedError(f"Numba cannot compile one of these: {slow}.") from error
    return sweep, publish(sweep, SWEEP, repr(program))


class Translation(NamedTuple):
    """A program, and the columns that it reads, as graphs in scalar variables."""

    program: Program
    of_item: Variables  # the scalars that stand for an item's values
    of_response: Variables
    item_columns: Variables
    response_columns: Variables

    def table(self, values: Sequence[TensorVariable], n_items: Any) -> TensorVariable:
        """Build the table (item, column), given what the item's scalars stand for."""
        return _stack(self.item_columns, self.of_item, values, pt.zeros((n_items,)))

    def data(self, values: Sequence[TensorVariable], case: TensorVariable) -> TensorVariable:
        """Build (person, slot, column) likewise, after a column for which density applies."""
        columns = _stack(self.response_columns, self.of_response, values, pt.zeros(case.shape))
        return pt.concatenate([pt.cast(case, "float64")[..., None], columns], axis=-1)


def _stack(columns: Variables, scalars: Variables, values: Variables, zeros: Any) -> TensorVariable:
    filled = vectorize_graph(list(columns), dict(zip(scalars, values, strict=True)))
    return pt.stack([zeros + column for column in filled] or [zeros], axis=-1)


@pytensor.config.change_flags(cxx="")  # folding a constant would otherwise compile C
def translate(
    cases: Variables, traits: Variables, of_item: Variables, of_response: Variables
) -> Translation:
    """Write the program for the log densities of one response, in each case that can arise.

    All variables have static shapes. Each of their elements becomes a scalar, in C order.
    """
    scalars: dict[Variable, Any] = {}
    for variable in (*traits, *of_item, *of_response):
        scalars[variable] = np.empty(variable.type.shape, object)
        for at in np.ndindex(variable.type.shape):
            scalars[variable][at] = pt.scalar(dtype=variable.dtype)
    own_traits, item, response = (
        [scalar for variable in group for scalar in scalars[variable].flat]
        for group in (traits, of_item, of_response)
    )
    stable = rewrite_graph(list(cases), include=("canonicalize", "stabilize"), clone=False)
    densities = [pt.as_tensor(array.item(), dtype="float64") for array in unroll(stable, scalars)]
    sources = Sources(own_traits, item, response)
    densities = [simplified(density, sources) for density in _merged(densities)]
    item_columns, response_columns = _columns(densities := _merged(densities), sources)
    columns = [*item_columns, *response_columns]
    roots = [column.type() for column in columns]
    densities = clone_replace(densities, dict(zip(columns, roots, strict=True)))
    program = _write(densities, own_traits, roots[: len(item_columns)], roots[len(item_columns) :])
    return Translation(program, item, response, item_columns, response_columns)


def _merged(outputs: Variables) -> Any:
    """Make one variable of those that are equal."""
    return rewrite_graph(clone_replace(list(outputs)), include=(), clone=False)


def _columns(outputs: Variables, sources: Sources) -> tuple[Variables, Variables]:
    """Find the largest parts of a graph that depend on the item alone, or on the response."""
    inside = (node for node in toposort(outputs) if not sources.known_ahead(node.outputs[0]))
    needed = dict.fromkeys([*outputs, *(v for node in inside for v in node.inputs)])
    return [v for v in needed if sources(v) == {1}], [v for v in needed if sources(v) == {2}]


def _without_softplus(density: Variable) -> list[Any]:
    """Return the rest of a log density, and then x for each of its terms -softplus(x)."""
    rest, logits = [], []
    for term in terms(density):
        if (own := negated(term)) is not None and parsed(own)[0] == "Softplus":
            logits.append(pt.cast(own.owner.inputs[0], "float64"))
        else:
            rest.append(term)
    return [pt.add(np.float64(0), *rest), *logits]


def _write(cases: Variables, traits: Variables, item: Variables, response: Variables) -> Program:
    """Fill `out` with the log-likelihood, its slopes in the traits, and those in each column."""
    n_traits, n_columns, writer = len(traits), max(len(item), 1), _Writer()
    lines = [f"t{j}, g{j} = load(traits, {j}), full(0.0)" for j in range(n_traits)]
    lines += ["log_likelihood, product = full(0.0), full(1.0)", "for k in range(item.shape[1]):"]
    lines += _indent(["i = item[p, k]", "if i < 0:", "    break"])
    lines += _indent([f"first = {1 + n_traits} + k * {n_columns}"])
    for number, density in enumerate(cases):
        writer.names = {trait: f"t{j}" for j, trait in enumerate(traits)}
        writer.names |= {v: f"full(table[i, {j}])" for j, v in enumerate(item)}
        writer.names |= {v: f"full(data[p, k, {1 + j}])" for j, v in enumerate(response)}
        slopes = pt.grad(density, [*traits, *item], disconnected_inputs="ignore")
        parts = _without_softplus(density)
        graph = [*parts, *(pt.cast(slope, "float64") for slope in slopes)]
        steps = "canonicalize", "stabilize", "specialize"
        graph = rewrite_graph(clone_replace(graph), include=steps, clone=False)
        (rest, *logits), slopes = graph[: len(parts)], graph[len(parts) :]

        value = [*writer.statements([rest, *logits]), f"log_likelihood += {writer.name(rest)}"]
        for x in map(writer.name, logits):  # one logarithm serves many responses
            value += [
                f"log_likelihood -= max(0.0, {x})",
                f"product = product * (1.0 + _decay({x}))",
            ]
        gradient = list(writer.statements(slopes))
        names = [writer.name(slope) for slope in slopes] + ["full(0.0)"]
        gradient += [f"g{j} += {names[j]}" for j in range(n_traits)]
        gradient += [f"store(out, first + {j}, {names[n_traits + j]})" for j in range(n_columns)]
        body = [*value, "if gradient:", *_indent(gradient)]
        lines += _indent([f"if data[p, k, 0] == {number}:", *_indent(body)])
    flush = "log_likelihood, product = log_likelihood - log(product), full(1.0)"
    lines += _indent(["if k % 32 == 31:", *_indent([flush])])
    lines += [flush, "store(out, 0, log_likelihood)"]
    lines += [f"store(out, {1 + j}, g{j})" for j in range(n_traits)]
    head = "def sweep(table, item, data, p, traits, gradient, out, lanes):"
    return Program("\n".join([head, *_indent(lines), ""]), tuple(writer.by_lane))


def _indent(lines: Sequence[str]) -> list[str]:
    return ["    " + line for line in lines]


class _Writer:
    """Turns scalar Ops into statements on vectors."""

    def __init__(self) -> None:
        self.names: dict[Variable, str] = {}
        self.by_lane: list[Apply] = []

    def name(self, variable: Variable) -> str:
        if isinstance(variable, Constant):
            number = float(variable.data)
            return f"full({'np.' * (not np.isfinite(number))}{number})".replace("np.-", "-np.")
        return self.names[variable]

    def statements(self, outputs: Variables) -> Iterator[str]:
        for node in toposort(outputs, blockers=list(self.names)):
            given = [self.name(variable) for variable in node.inputs]
            own = [f"v{len(self.names) + k}" for k in range(node.nout)]
            self.names |= dict(zip(node.outputs, own, strict=True))
            kind = type(node.op.scalar_op).__name__
            if expression := _expression(kind, node, given):
                yield f"{own[0]} = {expression}"
            elif kind in WHERE_POSITIVE:
                yield f"if lanes_above({given[0]}, 0.0) == {2**simd.LANES - 1}:"
                yield f"    {own[0]} = {WHERE_POSITIVE[kind].format(*given)}"
                yield from ["else:", *_indent(self._lane_by_lane(node, given, own))]
            else:
                yield from self._lane_by_lane(node, given, own)

    def _lane_by_lane(self, node: Apply, given: list[str], own: list[str]) -> list[str]:
        op, types = node.op.scalar_op, [variable.dtype for variable in node.inputs]
        self.by_lane.append(op.make_node(*(ps.get_scalar_type(dtype)() for dtype in types)))
        arguments = ", ".join(f"np.{dtype}(lanes[{k}, lane])" for k, dtype in enumerate(types))
        results = ", ".join(f"lanes[{k}, lane]" for k in range(node.nout))
        return [
            *(f"store(lanes, {k}, {name})" for k, name in enumerate(given)),
            f"for lane in range({simd.LANES}):  # {op}",
            f"    {results} = by_lane_{len(self.by_lane) - 1}({arguments})",
            *(f"{name} = load(lanes, {k})" for k, name in enumerate(own)),
        ]


def _expression(kind: str, node: Apply, given: list[str]) -> str | None:
    if kind in ("Add", "Mul"):
        return (" + " if kind == "Add" else " * ").join(given)
    if kind == "Cast" and (node.outputs[0].dtype == "float64" or node.inputs[0].dtype == "bool"):
        return given[0]
    template = (EXPRESSIONS | (ON_TRUTH_VALUES if node.outputs[0].dtype == "bool" else {})).get(
        kind
    )
    return template and template.format(*given)
