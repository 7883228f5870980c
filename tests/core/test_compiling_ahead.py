import os
import subprocess
import sys

SCRIPT = """
import numpy as np, psutil
from facerec.kernels import active_set, ahead, runtime

runtime.thread_count = lambda: 2
with ahead.compiling_ahead():
    helpers = len(psutil.Process().children())
    code = active_set.lasso(np.eye(2, dtype=np.float32), np.float32([[3, 0.1]]), 2)
print(helpers, len(active_set.solve_lassos.stats.cache_misses), code.tolist())
with ahead.compiling_ahead():
    print(len(psutil.Process().children()))
"""


def test_a_helper_compiles_the_lasso_and_only_while_the_cache_is_empty(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
    assert done.stdout.decode().splitlines() == ["1 0 [[2.0, 0.0]]", "0"], done.stderr
