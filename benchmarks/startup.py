"""Whole processes, against the import of the two libraries that any method needs."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import facerec
from timing import print_table, seconds, timed


def report():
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
    rows = [[f"`{name}`", seconds(time), f"{time / base:.2f}x"] for name, time in times.items()]
    print_table(["Process", "Time", "Against the first"], rows)
