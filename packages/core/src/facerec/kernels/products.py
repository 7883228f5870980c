"""Matrix products spread over the kernels' threads."""

import numpy as np

from facerec.kernels.runtime import map_blocks
from facerec.kernels.types import Array

_WORTH_A_THREAD = 2**22  # multiplications


def product(left: Array, right: Array, centre: Array | None = None) -> Array:
    """``(left - centre) @ right``, without a centred copy of all of ``left``."""
    if len(left) <= 8:
        return np.asarray((left if centre is None else left - centre) @ right)
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    worth_a_thread = max(_WORTH_A_THREAD // max(right.size, 1), 8)
    map_blocks(
        lambda s: np.matmul(left[s], right, out=result[s]), len(left), len(left), worth_a_thread
    )
    if centre is not None:
        result -= centre @ right
    return result


def gram(rows: Array) -> Array:
    """``rows @ rows.T``. Each thread sums over a share of the columns, on one triangle."""
    n, d = rows.shape
    if n > 4096:  # A partial sum for each thread would take too much memory.
        return np.asarray(rows @ rows.T)
    first, *others = map_blocks(
        lambda columns: rows[:, columns] @ rows[:, columns].T,
        d,
        largest=d,
        smallest=max(_WORTH_A_THREAD // max(n * n, 1), 128, n // 4),
    )
    for other in others:
        first += other
    return np.asarray(first)
