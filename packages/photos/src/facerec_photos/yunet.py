"""YuNet (Wu, Peng and Yu, 2023): a small network that finds faces and their five landmarks."""

import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import platformdirs

from facerec import Detection, FaceDetector, UsageError
from facerec_photos.landmarks import Array, locate
from facerec_photos.search import Pool, distinct, quiet_opencv, view

URL = (
    "https://huggingface.co/opencv/face_detection_yunet/resolve/main/"
    "face_detection_yunet_2023mar.onnx"
)
SHA256 = "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4"

_MAX_BYTES = 50_000_000
_CONFIDENCE = 0.75
# The network knows faces of about 10 to 300 pixels: one view for close-ups, one for groups.
_NEAR, _FAR = 256, 960

_log = logging.getLogger(__name__)


class YuNet(FaceDetector):
    """Weights come from the user's file, the cache or Hugging Face, and are known by checksum."""

    def __init__(self, file: Path | None = None, sha256: str | None = None) -> None:
        weights = _read(Path(file), sha256) if file else _fetch(sha256 or SHA256)
        self.sha256 = hashlib.sha256(weights).hexdigest()

        def load() -> cv2.FaceDetectorYN:
            buffer, no_config = np.frombuffer(weights, np.uint8), np.empty(0, np.uint8)
            with quiet_opencv():
                network = cv2.FaceDetectorYN.create(
                    "onnx", buffer, no_config, (64, 64), _CONFIDENCE
                )
                network.detect(np.zeros((64, 64, 3), np.uint8))
            return network

        try:
            self._networks = Pool(load)
        except cv2.error:
            raise UsageError(f"{file or self.sha256} is not a YuNet model in ONNX form.") from None
        if file:
            _remember(weights, self.sha256)

    def detect(self, image: Array) -> list[Detection]:
        """Every face, with its landmarks refined."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        faces = self.propose(image)
        return [Detection(face.box, locate(grey, np.asarray(face.landmarks))) for face in faces]

    def propose(self, image: Array) -> list[Detection]:
        """Every face, as the network gives it."""
        longest = max(image.shape[:2])
        # Landmarks are more exact where a face is larger, as long as it is in the known range.
        far = self._look(image, min(longest, _FAR)) if longest > 1.5 * _NEAR else []
        limit = 200 * max(longest / _FAR, 1)
        near = self._look(image, _NEAR)
        return distinct([face for face in far if face.box[3] < limit] + near + far)

    def _look(self, image: Array, side: int) -> list[Detection]:
        scaled, back = view(image, side)
        # A sliver is padded to the size that the network was tried at when it was loaded.
        short = np.maximum(64 - np.array(scaled.shape[:2]), 0)
        scaled = np.pad(scaled[..., ::-1], [(0, short[0]), (0, short[1]), (0, 0)])
        with self._networks.borrow() as network:
            network.setInputSize(scaled.shape[1::-1])
            _, rows = network.detect(scaled)
        found = []
        for row in [] if rows is None else rows:
            points = back(row[:14].reshape(7, 2).astype(float))
            found.append(Detection(tuple(points[:2].ravel()), points[2:]))
        return found


def _cached(sha256: str) -> Path:
    folder = os.environ.get("FACEREC_CACHE") or platformdirs.user_cache_dir("facerec")
    return Path(folder) / f"yunet-{sha256}.onnx"


def _read(file: Path, sha256: str | None) -> bytes:
    if not file.is_file() or not 0 < file.stat().st_size <= _MAX_BYTES:
        raise UsageError(f"{file} is not a file of YuNet's weights, which take about 230 kB.")
    weights = file.read_bytes()
    if sha256 not in (None, hashlib.sha256(weights).hexdigest()):
        raise UsageError(f"{file} is not the YuNet file that the model was trained with.")
    return weights


def _remember(weights: bytes, sha256: str) -> None:
    """Keep a copy, so that a model trained with these weights finds them with no path stored."""
    path = _cached(sha256)
    with suppress(OSError):  # With no cache, the user names the file again.
        if not path.exists() or path.read_bytes() != weights:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
                partial.write(weights)
            Path(partial.name).replace(path)


def _fetch(sha256: str) -> bytes:
    path = _cached(sha256)
    with suppress(OSError):
        if hashlib.sha256(weights := path.read_bytes()).hexdigest() == sha256:
            return weights
    if sha256 != SHA256:
        raise UsageError(
            "The model was trained with YuNet weights that are not the published ones. "
            "Name their file with --detector-file."
        )
    import pooch

    _log.info("Downloading YuNet (230 kB) from %s", URL)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(URL, f"sha256:{SHA256}", path.name, path.parent)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UsageError(
            f"YuNet could not be downloaded ({cause}). Fetch {URL} yourself, "
            "and name the file with --detector-file."
        ) from error
    return path.read_bytes()
