"""After an install, compiling the slowest kernels on a second core while the first one works.

The lasso takes as long to compile as all other kernels together, and is the last to be needed.
Numba compiles one function at a time in a process, so another process does it.
"""

import gc
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from facerec.kernels import active_set, compiling, marching, runtime

_PATIENCE_SECONDS = 60


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Enter this before a long job's imports. It does nothing once any kernel is in the cache."""
    helper = None
    if compiling.cache_is_empty(active_set.solve_lassos) and runtime.thread_count() > 1:
        nowhere = subprocess.DEVNULL
        with suppress(OSError):
            # -P keeps files in the working folder from being imported.
            command = [sys.executable, "-P", "-m", __name__]
            helper = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    if helper is None:
        yield
        return
    compiling.awaited[active_set.__name__] = lambda: helper.wait(_PATIENCE_SECONDS)
    try:
        yield
    finally:
        del compiling.awaited[active_set.__name__]
        helper.kill()  # The cache passes over a file that was cut short.
        helper.wait()


if __name__ == "__main__":
    gc.disable()
    one, first = np.ones((1, 1), np.float32), np.zeros((1, 1), np.intp)
    marching.march(one, first, one, first, 1)
    active_set.lasso(one, one, 1.0)
