"""How kernels are compiled, and kept on disk."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, so that loops vectorise. Infinities keep their meaning.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile ``function`` when it is first called, and keep the result on disk.

    Numba's cache does not notice a change in another file, so a kernel calls only kernels of its
    own module.
    """
    options = {"nogil": True, "fastmath": _REORDER, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable.
        return cast(Function, numba.njit(**options)(function))


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("Compiling numerical kernels. This happens once.")


class _CompileListener(event.Listener):
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].targetoptions.get("fastmath") == _REORDER:
            _announce_compiling()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
