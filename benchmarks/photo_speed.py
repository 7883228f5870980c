"""The speed of the jobs on photos, beside face_recognition and the first release, in one run.

Each side runs in a process of its own. The release is installed from git into .venv-release,
unless FACEREC_RELEASE_PYTHON names a Python that has it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFilter

import peer
from timing import print_table, seconds

ROOT = Path(__file__).parents[1]
RELEASE, RELEASE_HOME = "d44335e", ROOT / ".venv-release"


def release_python():
    if given := os.environ.get("FACEREC_RELEASE_PYTHON"):
        return given
    python = RELEASE_HOME / "bin/python"
    if not (RELEASE_HOME / "ready").exists():
        venv.create(RELEASE_HOME, with_pip=True)
        url = f"git+{ROOT.as_uri()}@{RELEASE}"
        subprocess.run([python, "-m", "pip", "install", "--quiet", url], check=True)
        (RELEASE_HOME / "ready").touch()
    return python


def scene(photo, size, side, shift=0):
    """A photo enlarged to ``side`` before a background with a camera's grain."""
    ground = photo.crop((0, 0, 150, 30)).resize(size).filter(ImageFilter.GaussianBlur(8))
    ground.paste(photo.resize((side, side)), ((size[0] - side) // 2 + shift, (size[1] - side) // 2))
    grain = np.random.default_rng(shift + 99).standard_normal((size[1], size[0], 1), np.float32)
    return Image.fromarray((ground + 2.5 * grain).clip(0, 255).astype(np.uint8))


def prepare(data, folder):
    people = sorted((data / "lfw").iterdir())
    photos = [Image.open(path) for person in people[:40] for path in sorted(person.iterdir())]
    for name in "small", "frames", "large":
        (folder / name).mkdir()
    for number, photo in enumerate(photos):
        photo.resize((250, 250)).save(folder / f"small/{number}.jpg", quality=90)
    for number, photo in enumerate(photos[3::20]):
        scene(photo, (640, 480), 400).save(folder / f"frames/{number}.jpg", quality=90)
    for number, photo in enumerate(photos[3::100]):
        scene(photo, (4000, 3000), 2000).save(folder / f"large/{number}.jpg", quality=92)
    clip = cv2.VideoWriter(
        str(folder / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 25, (640, 480)
    )
    for number in range(300):
        frame = scene(
            photos[3 + 40 * (number // 75)], (640, 480), 400, round(60 * np.sin(number / 20))
        )
        clip.write(np.asarray(frame.rotate(6 * np.sin(number / 9), 2))[..., ::-1].copy())
    clip.release()
    for person in people[:10]:
        shutil.copytree(person, folder / "album" / person.name, copy_function=shutil.copyfile)
        (folder / "album" / person.name).chmod(0o755)


def report(data):
    with tempfile.TemporaryDirectory() as name:
        prepare(data, folder := Path(name))
        header = ["Job", "Against", "facerec", "The other", "Ratio", "Target"]
        print_table(header, (cells(*row) for row in rows(data.resolve(), folder)))


def cells(job, against, ours, theirs, target):
    verdict = "met" if theirs / ours >= target else "missed"
    ratio = f"**{theirs / ours:.2f}x**" if target < 2 else f"**{theirs / ours:.1f}x**"
    return [job, against, seconds(ours), seconds(theirs), ratio, f"{target:.2g}x {verdict}"]


def rows(data, folder):
    usual = {
        k: v
        for k, v in os.environ.items()
        if k not in (*peer.ONE_THREAD, "PYTHONDONTWRITEBYTECODE")
    }
    usual |= {"FACEREC_WEIGHTS": str(data), "FACEREC_OFFLINE": "1"}
    old = release_python()

    def run(*arguments, python=sys.executable, one_core=False):
        environment = usual | peer.ONE_THREAD if one_core else dict(usual)
        if python == old:
            environment.pop("PYTHONPATH", None)
        command = list(map(str, [python, *arguments]))
        return subprocess.run(command, env=environment, cwd=folder, capture_output=True, check=True)

    def job(name, *arguments, **options):
        return json.loads(
            run(ROOT / "benchmarks/photo_jobs.py", name, *arguments, **options).stdout
        )

    def files(name):
        return sorted(map(str, (folder / name).iterdir()))

    def command(python, *arguments):
        times = []
        for _ in range(6):
            start = time.perf_counter()
            run("-m", "facerec_cli", *arguments, python=python)
            times.append(time.perf_counter() - start)
        return min(times)

    run("-m", "facerec_cli", "train", "album", "-o", "new.facerec")
    run("-m", "facerec_cli", "train", "album", "-o", "old.facerec", python=old)
    for title, paths, options, target in [
        ("A 250x250 photo, from file to name", files("small")[:100], (False, None), 6),
        ("A 640x480 frame with one face", files("frames"), (True, None), 10),
        ("A 12-megapixel JPEG, from file to names", files("large"), (False, 1600), 10),
    ]:
        # The sides take turns, since a shared machine's speed drifts.
        name = "frames" if options[0] else "singly"
        turns = [
            (job(name, *paths, one_core=True), peer.call("naming_seconds", paths, *options)[0])
            for _ in range(2)
        ]
        ours, theirs = np.min(turns, axis=0)
        yield f"{title}, one core", "face_recognition", ours, theirs, target
        if options[0]:
            ours = job("video", one_core=True)
            yield "The same in a video, decoding included", "face_recognition", ours, theirs, 30
    one, two = (job("folder", one_core=one_core) for one_core in (True, False))
    yield "A photo of a folder, two cores", "Ourselves on one", two, one, 1.7
    times = job("enroll", data), job("enroll", data, python=old)
    yield "`enroll` one person among 1,000", "The release", *times, 30
    yield "One photo among 10,000 people", "Ourselves among 10", *job("many"), 1 / 1.5
    sides = (sys.executable, "new.facerec"), (old, "old.facerec")
    times = (command(python, "identify", model, "small/3.jpg") for python, model in sides)
    yield "`facerec identify MODEL PHOTO`, the whole process", "The release", *times, 2
    edits = zip(job("crops", data), job("crops", data, python=old), strict=True)
    for title, times, target in zip(("train", "enroll", "forget"), edits, (2, 3, 3), strict=True):
        yield f"`{title}` on AR's crops, 100 people x 5", "The release", *times, target


if __name__ == "__main__":
    report(Path(sys.argv[1]))
