"""Fit ``statistics.npz``, on which the steps ``resnet`` and ``cohort`` rest.

    python packages/photos/fitting/fit_statistics.py lfw_more.zip

The zip has a folder of LFW photos for each person. Half of the people with one photo are left out,
so that benchmarks have strangers whom the fit has not seen. Nothing that is written belongs to one
face: it holds means and covariances over thousands, and random draws from those.
"""

import argparse
import logging
import warnings
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import variations
from PIL import Image
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

from facerec.faces.alignment import align
from facerec.faces.detection import main_face
from facerec.kernels import Array
from facerec.linalg import class_means
from facerec_photos import cohort, resnet
from facerec_photos.plugin import RESNET_CUT
from facerec_photos.runtime import open_session
from facerec_photos.yunet import YuNet

KINDS = {
    "clear": lambda photo, landmarks, rng: photo,
    "mask": variations.cover_mouth,
    "sunglasses": variations.cover_eyes,
    "degraded": variations.degrade,
}
COHORT = {"clear": (8, 1500), "degraded": (8, 1500), "mask": (4, 500), "sunglasses": (4, 500)}
"""The Gaussians that are fitted to each kind of photo, and the strangers drawn from them."""
COVERED_COHORT = (6, 1200)
Features = dict[str, Array]
"""By kind, a row for each photo: NaN where no face was found."""


def unseen(people: Counter[str]) -> set[str]:
    """The people, each with their number of photos, who are kept out of the fit."""
    return {name for name, count in people.items() if count == 1 and zlib.crc32(name.encode()) % 2}


def measure(path: Path) -> Features:
    """The 8-bit ranges, and then each photo's person, features and middle layer."""
    archive, detector, rng = zipfile.ZipFile(path), YuNet(), np.random.default_rng(0)
    files = sorted(name for name in archive.namelist() if name.endswith(".jpg"))
    left_out = unseen(Counter(name.split("/")[0] for name in files))
    files = [name for name in files if name.split("/")[0] not in left_out]

    def cuts(name: str) -> dict[str, Array]:
        photo, found = np.asarray(Image.open(archive.open(name)).convert("RGB")), {}
        original = (faces := detector.detect(photo)) and main_face(faces, photo.shape[:2])
        for kind, vary in KINDS.items() if original else ():
            varied = vary(photo, original.landmarks, rng)
            faces = [original] if kind == "clear" else detector.detect(varied)
            if near := [face for face in faces if original.distance(face) < 0.5]:
                cut = align(Image.fromarray(varied), near[0], RESNET_CUT)
                found[kind] = resnet.prepare(np.asarray(cut))
        return found

    some = np.array(
        [resnet.with_mirror(cut)[0] for name in files[::100] for cut in cuts(name).values()]
    )
    inner = open_session(resnet.published_graph(None)).run(None, {"pixels": some})[2:]
    ranges = np.array([np.quantile(tensor, [1e-5, 1 - 1e-5]) for tensor in inner])
    ranges[:, 0] = ranges[:, 0].clip(max=0)
    session = open_session(resnet.published_graph(ranges))
    measured = {kind: np.full((len(files), 256), np.nan, np.float32) for kind in KINDS}
    middles = {f"{kind} middle": np.zeros((len(files), 512), np.float32) for kind in KINDS}
    for row, name in enumerate(files):
        for kind, pixels in cuts(name).items():
            measured[kind][row, :128], middles[f"{kind} middle"][row] = resnet.run(session, pixels)
            blanked = kind != "sunglasses" and resnet.run(session, resnet.upper_part(pixels))[0]
            measured[kind][row, 128:] = blanked
    people = np.unique([name.split("/")[0] for name in files], return_inverse=True)[1]
    return {"ranges": ranges, "people": people, **measured, **middles}


def found(features: Array) -> Array:
    return ~np.isnan(features[:, 0])


def scatter(differences: Array) -> Array:
    return differences.T @ differences / len(differences)


def within(features: Array, people: Array) -> Array:
    """The covariance of one person's photos."""
    classes = np.unique(people, return_inverse=True)[1]
    counts = np.bincount(classes)[classes]
    deviations = (features - class_means(features, classes)[classes])[counts > 1]
    return scatter(deviations * np.sqrt(counts / np.maximum(counts - 1, 1))[counts > 1, None])


def whitening(nuisance: Array, gentleness: float) -> Array:
    """Directions, each shrunk by its nuisance plus ``gentleness`` times the mean."""
    values, vectors = np.linalg.eigh(nuisance)
    return vectors / np.sqrt(values + gentleness * values.mean())


def affine(linear: Array, centre: Array) -> Array:
    return np.vstack([linear, -centre @ linear]).astype(np.float32)


def strangers(points: Array, gaussians: int, count: int) -> Array:
    """Made-up faces, drawn from a few Gaussians that each stand for hundreds of real ones."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture = GaussianMixture(gaussians, reg_covar=1e-5, max_iter=10, random_state=0)
        return cohort.unit(mixture.fit(points.astype(float)).sample(count)[0].astype(np.float32))


def clear_view(features: Features) -> cohort.View:
    clear, degraded = features["clear"][:, :128], features["degraded"][:, :128]
    nuisance = within(clear, features["people"]) + 2 * scatter((degraded - clear)[found(degraded)])
    whiten = affine(whitening(nuisance, 5), clear.mean(axis=0))
    kinds = ((features[kind][found(features[kind])], *sizes) for kind, sizes in COHORT.items())
    drawn = np.vstack([strangers(cohort.project(rows, whiten), *sizes) for rows, *sizes in kinds])
    return cohort.View(whiten, whiten, drawn, drawn, np.empty(0))


def covered_view(features: Features, kind: str) -> cohort.View:
    """Regress the covered face on the clear one, and whiten against what that leaves."""
    rows, width = found(features[kind]), 256 if kind == "mask" else 128
    clear, covered = features["clear"][rows], features[kind][rows, :width]
    x, y = clear - clear.mean(axis=0), covered - covered.mean(axis=0)
    as_covered = np.linalg.solve(x.T @ x + np.eye(256), x.T @ y)
    nuisance = within(x @ as_covered, features["people"][rows]) + scatter(y - x @ as_covered)
    whiten = whitening(nuisance, 2)
    whiten = whiten @ np.linalg.eigh(scatter(x @ as_covered @ whiten))[1][:, -128:]
    maps = affine(whiten, covered.mean(axis=0)), affine(as_covered @ whiten, clear.mean(axis=0))
    sides = zip((covered, clear), maps, strict=True)
    drawn = [strangers(cohort.project(*side), *COVERED_COHORT) for side in sides]
    return cohort.View(*maps, *drawn, np.empty(0))


def fit_views(features: Features) -> list[cohort.View]:
    return [clear_view(features), *(covered_view(features, kind) for kind in list(KINDS)[1:3])]


def quantiles(view: cohort.View, features: Features, kind: str) -> Array:
    """The likeness of strangers, on people whom the view was not fitted to."""
    rows = found(features[kind])
    probes, common = view.probes(features[kind][rows])
    enrolled = cohort.project(features["clear"], view.gallery_map)
    likeness = (
        probes @ enrolled.T - common[:, None] - cohort.commonness(enrolled, view.probe_cohort)
    )
    others = features["people"][rows, None] != features["people"]
    return np.quantile(likeness[others], 1 - cohort.TAILS)


def cover_classifier(features: Features) -> Features:
    covers = {"clear": 0, "degraded": 0, "mask": resnet.MASK, "sunglasses": resnet.SUNGLASSES}
    middles = [features[f"{kind} middle"][found(features[kind])] for kind in covers]
    X, y = np.vstack(middles), np.repeat(list(covers.values()), list(map(len, middles)))
    centre, scale = X.mean(axis=0), X.std(axis=0) + 0.1 * X.std()
    model = LogisticRegression(C=0.003, max_iter=300).fit((X - centre) / scale, y)
    weights = model.coef_ / scale
    return {"cover_weights": weights, "cover_biases": model.intercept_ - weights @ centre}


def take(features: Features, rows: Array) -> Features:
    return {name: values[rows] for name, values in features.items()}


def fit(measured: Features) -> Features:
    """Everything that the package ships."""
    features = {name: values for name, values in measured.items() if name != "ranges"}
    features = take(features, found(features["clear"]))
    halves = [take(features, features["people"] % 2 == half) for half in (0, 1)]
    tails = [
        [quantiles(view, other, kind) for view, kind in zip(fit_views(half), KINDS, strict=False)]
        for half, other in zip(halves, halves[::-1], strict=True)
    ]
    shipped = {"ranges": measured["ranges"], **cover_classifier(features)}
    for kind, view in enumerate(fit_views(features)):
        shipped[f"quantiles_{kind}"] = np.mean(tails, axis=0)[kind]
        for side in "probe", "gallery":
            shipped[f"{side}_map_{kind}"] = getattr(view, f"{side}_map").astype(np.float16)
            if kind or side == "probe":
                drawn = getattr(view, f"{side}_cohort")
                shipped[f"{side}_cohort_{kind}"] = np.rint(drawn * 127 / abs(drawn).max()).astype(
                    "i1"
                )
    return shipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    logging.basicConfig(level=logging.INFO)
    target = Path(resnet.__file__).with_name("statistics.npz")
    np.savez(target, **fit(measure(parser.parse_args().photos)))


if __name__ == "__main__":
    main()
