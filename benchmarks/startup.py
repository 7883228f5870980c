"""Whole processes: short commands, and `evaluate` after an install and on several threads.

To measure another installation, such as an earlier release, run this file with its Python.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

import facerec
from timing import print_table, seconds, timed

EVALUATIONS = {
    "three methods": ["-m", "unit + jslr", "-m", "unit + subset_src", "-m", "unit + lda"],
    "`auto`": [],
}
THREAD_LIMITS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"


def report():
    short_commands()
    evaluations()


def short_commands():
    """Against the import of the two libraries that any method needs."""
    faces = facerec.load_orl()
    with tempfile.TemporaryDirectory() as folder:
        model, probe = Path(folder, "faces.facerec"), Path(folder, "probe.png")
        facerec.Recognizer.train(faces.take(slice(1, None))).save(model)
        Image.fromarray(np.rint(255 * faces.X[0]).astype(np.uint8)).save(probe)
        commands = {
            'python -c "import sklearn.base, numba"': ["-c", "import sklearn.base, numba"],
            "facerec --help": ["-m", "facerec_cli", "--help"],
            "facerec methods": ["-m", "facerec_cli", "methods"],
            "facerec identify MODEL IMAGE": ["-m", "facerec_cli", "identify", model, probe],
        }

        def run(arguments):
            command = [sys.executable, *arguments]
            subprocess.run(command, capture_output=True, check=True)  # Kernels may have to compile.
            return timed(lambda: subprocess.run(command, capture_output=True, check=True))[0]

        times = {name: run(arguments) for name, arguments in commands.items()}
    base = next(iter(times.values()))
    rows = [[f"`{name}`", seconds(took), f"{took / base:.2f}x"] for name, took in times.items()]
    print_table(["Process", "Time", "Against the first"], rows)


@contextmanager
def busy_neighbour():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def evaluate(methods, cache, threads=None):
    """The seconds of one `facerec evaluate orl`, with compiled kernels kept in ``cache``."""
    environment = {name: value for name, value in os.environ.items() if name not in THREAD_LIMITS}
    environment |= {
        "NUMBA_CACHE_DIR": cache,
        **dict.fromkeys(THREAD_LIMITS * bool(threads), threads),
    }
    command = [sys.executable, "-m", "facerec_cli", "evaluate", "orl", *methods, "--no-resume"]
    start = time.perf_counter()
    subprocess.run(command, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def evaluations(repeats=2):
    rows = []
    for name, methods in EVALUATIONS.items():
        with tempfile.TemporaryDirectory() as cache:

            def both(methods=methods, cache=cache):
                runs = [[evaluate(methods, cache, n) for n in (None, "1")] for _ in range(repeats)]
                return np.min(runs, axis=0).tolist()

            times = [evaluate(methods, cache), *both()]
            with busy_neighbour():
                times += both()
        rows.append([name, *map(seconds, times)])
    header = ["First run", "Later", "On one thread", "Beside a busy process", "That on one thread"]
    print_table(["`facerec evaluate orl`", *header], rows)


if __name__ == "__main__":
    report()
