"""CRC and SRC on AR_DAT.mat, beside the accuracies that the CRC paper published for that file.

Zhang, Yang and Feng (2011) train on the 700 clear faces of AR's first sitting, test on the 699 of
its second, and reduce both to 300 eigenfaces. The exit status is 1 if a figure is missed.
"""

import argparse
import os
import sys
from pathlib import Path

import scipy.io

import facerec
from timing import print_table

PUBLISHED = {"crc": 93.7, "src": 93.3}
TOLERANCE = 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("FACEREC_DATA") or None)
    folder = parser.parse_args().data
    if not folder or not (folder / "AR_DAT.mat").is_file():
        parser.error("--data or FACEREC_DATA must name a folder that holds AR_DAT.mat.")
    data = scipy.io.loadmat(folder / "AR_DAT.mat")

    def measure(text):
        chain = facerec.build(text).fit(data["NewTrain_DAT"].T, data["trainlabels"][0])
        return 100 * chain.score(data["NewTest_DAT"].T, data["testlabels"][0])

    rows, missed = [], False
    for method, published in PUBLISHED.items():
        chain = f"pca(n_components=300) + unit + {method}"
        measured, centred = measure(chain), measure(chain.replace("300", "300, center=True"))
        missed |= abs(measured - published) > TOLERANCE
        rows.append([f"`{chain}`", published, f"{measured:.1f}", f"{centred:.1f}"])
    print_table(["Chain", "Published", "Measured", "With `center=True`"], rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
