"""How this package's Numba kernels are compiled and cached."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic

# Numba's disk cache notices edits to a kernel's own file only.
SOURCE_HASH = sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile an entry point: cached on disk, and run without the GIL."""
    function.__qualname__ += f"_{SOURCE_HASH}"
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


_STEP: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def routine(function: Callable[..., Any]) -> Any:
    """Compile a step of a kernel, which may not allocate.

    Without Numba's runtime it counts no array references, which would cost more
    than the arithmetic of an inner loop.
    """
    return numba.njit(function, error_model="numpy", **_STEP)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a short `routine`, which is copied into its callers."""
    return numba.njit(function, error_model="numpy", forceinline=True, **_STEP)


def publish(compiled: Any, argument_types: tuple[Any, ...], symbol: str) -> int:
    """Make a compiled function known to all later Numba code by a name, and return its address."""
    result = compiled.overloads[argument_types]
    address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
    binding.add_symbol(symbol, address)
    return address


def _call(context: Any, builder: Any, function: Any, returned: Any, types: Any, packed: Any) -> Any:
    convention, values = context.call_conv, cgutils.unpack_tuple(builder, packed)
    status, value = convention.call_function(builder, function, returned, types, values)
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return value


def by_address(compiled: Any, argument_types: tuple[Any, ...]) -> tuple[Any, str]:
    """Return a stand-in that calls a kernel from other Numba code, and a name for caches.

    A direct call would copy the kernel into the caller and optimise it again, several times
    over for each PyTensor graph. The stand-in takes one tuple of C-ordered arrays.
    """
    compiled.compile(argument_types)
    signature = compiled.overloads[argument_types].signature
    returned, digest = signature.return_type, sha256(str(signature).encode()).hexdigest()[:12]
    symbol = f"bayes_srt_{compiled.__name__}_{digest}"
    publish(compiled, argument_types, symbol)

    def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
        function_type = context.call_conv.get_function_type(returned, argument_types)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
        return _call(context, builder, function, returned, argument_types, packed[0])

    return intrinsic(lambda _, arguments: (returned(arguments), generate)), symbol


def address_of(symbol: str) -> Any:
    """Make a function for Numba code, which gives the address of what was published."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        function_type = ir.FunctionType(ir.VoidType(), [])
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
        return builder.ptrtoint(function, ir.IntType(64))

    return intrinsic(lambda _: (numba.int64(), generate))


def at_address(argument_types: tuple[Any, ...]) -> Any:
    """Make ``call(address, arguments)`` for kernels, to call a function that returns nothing."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        function_type = context.call_conv.get_function_type(numba.none, argument_types)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        return _call(context, builder, function, numba.none, argument_types, values[1])

    return intrinsic(lambda _, address, arguments: (numba.none(address, arguments), generate))
