"""Files that a step's parameters name, such as a network.

A fitted step keeps their content in ``attachments_``, by path. When a saved model learns anew, the
content comes from there and never from the disk: the file may be gone, or the path a stranger's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from facerec.errors import ModelError
from facerec.kernels import Array

_held: ContextVar[dict[str, Array] | None] = ContextVar("attachments", default=None)


def attachment(path: str, read: Callable[[str], Array]) -> Array:
    """The content of a file: ``read(path)``, or within ``sealed`` the model's own copy."""
    held = _held.get()
    if held is None:
        return read(path)
    if path not in held:
        raise ModelError(f"The model refers to {path} but holds no copy of it. Train it again.")
    return held[path]


@contextmanager
def sealed(model: object) -> Iterator[None]:
    """Within this context, steps get only the files that ``model`` and its steps already hold."""
    token = _held.set(dict(_attachments_in(model)))
    try:
        yield
    finally:
        _held.reset(token)


def _attachments_in(value: object) -> Iterator[tuple[str, Array]]:
    if hasattr(value, "get_params") and not isinstance(value, type):
        yield from vars(value).get("attachments_", {}).items()
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for inner in value:
            yield from _attachments_in(inner)
