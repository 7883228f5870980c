"""Rank-1 accuracy on uncropped photos, for each detector. An undetected face counts as wrong.

    python benchmarks/photos.py DATA

DATA holds the folders ``lfw`` and ``yale`` and the file ``face_detection_yunet_2023mar.onnx``.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import facerec

PHOTOS_A_PERSON = {"lfw": 5, "yale": 4}


def odd_people(data: facerec.Dataset) -> facerec.Dataset:
    """Every second person by name, from the second: those on whom alignment was not settled."""
    people = np.unique(data.y)[1::2]
    half = data.take(np.isin(data.y, people))
    left_out = [item for item in data.left_out if item.label in people]
    return facerec.Dataset(half.X, half.y, half.names, half.framing, left_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-m", "--method", default="auto")
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    weights = {"haar": None, "yunet": options.data / "face_detection_yunet_2023mar.onnx"}

    print("| Data | People | Detector | Photos with no face | Rank 1, % | CPU ms a photo |")
    print("|---|---|---|---|---|---|")
    for name, per_person in PHOTOS_A_PERSON.items():
        for detector, file in weights.items():
            start = time.process_time()
            data = facerec.load_dataset(options.data / name, detector=detector, detector_file=file)
            each = (time.process_time() - start) / (len(data) + len(data.left_out))
            for part in [data, odd_people(data)] if name == "lfw" else [data]:
                result = facerec.evaluate(
                    part, options.method, train_per_class=per_person, repeats=options.repeats
                )[options.method]
                if result.failure:
                    raise SystemExit(result.failure.message)
                print(
                    f"| {name}, {per_person} a person | {len(set(part.y))} | `{detector}` "
                    f"| {len(part.left_out)} of {len(part) + len(part.left_out):,} "
                    f"| {100 * result.accuracy:.1f} ± {100 * result.std:.1f} | {1000 * each:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
