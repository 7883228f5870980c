"""Matrix products spread over the kernels' threads."""

import numpy as np

from facerec.kernels.runtime import Array, map_blocks

_WORTH_A_THREAD = 2**22  # multiplications
_BLOCK = 2**21  # elements of a temporary array


def product(left: Array, right: Array, centre: Array | None = None) -> Array:
    """``(left - centre) @ right``, without a centred copy of all of ``left``."""
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))

    def multiply(rows: slice) -> None:
        np.matmul(left[rows] if centre is None else left[rows] - centre, right, out=result[rows])

    largest = len(left) if centre is None else max(_BLOCK // max(len(right), 1), 64)
    map_blocks(multiply, len(left), largest, max(_WORTH_A_THREAD // max(right.size, 1), 8))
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
