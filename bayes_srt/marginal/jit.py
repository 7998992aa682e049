"""How this package's Numba kernels are compiled and cached."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba.core import cgutils
from numba.extending import intrinsic

# Numba's disk cache notices edits to a kernel's own file only.
_SOURCE_HASH = sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Any:
    """Compile an entry point: cached on disk, and run without the GIL."""
    function.__qualname__ += f"_{_SOURCE_HASH}"
    return numba.njit(function, cache=True, nogil=True, error_model="numpy")


def helper(function: Callable[..., Any]) -> Any:
    """Compile a step of a kernel, which may not allocate.

    Without Numba's runtime it counts no array references, which would cost more
    than the arithmetic of an inner loop.
    """
    options: dict[str, Any] = {
        "_nrt": False,
        "forceinline": True,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return numba.njit(function, error_model="numpy", **options)


def by_address(compiled: Any, argument_types: tuple[Any, ...]) -> tuple[Any, str]:
    """Return a stand-in that calls a kernel from other Numba code, and a name for caches.

    A direct call would copy the kernel into the caller and optimise it again, several times
    over for each PyTensor graph. The stand-in takes one tuple of C-ordered arrays.
    """
    compiled.compile(argument_types)
    result = compiled.overloads[argument_types]
    returned = result.signature.return_type
    digest = sha256(str(result.signature).encode()).hexdigest()[:12]
    symbol = f"bayes_srt_{compiled.__name__}_{digest}"
    binding.add_symbol(symbol, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))

    def generate(context: Any, builder: Any, _: Any, packed: Any) -> Any:
        convention = context.call_conv
        function_type = convention.get_function_type(returned, argument_types)
        function = cgutils.get_or_insert_function(builder.module, function_type, symbol)
        values = cgutils.unpack_tuple(builder, packed[0])
        status, value = convention.call_function(
            builder, function, returned, argument_types, values
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return value

    return intrinsic(lambda _, arguments: (returned(arguments), generate)), symbol
