"""Images that show nobody of a gallery, and a test for images that show no face at all."""

import numpy as np

from facerec.chains.feeding import feed
from facerec.kernels import Array, blur, resize
from facerec.steps.gabor import Gabor

_THUMBNAIL = (28, 23)
_SAME_PICTURE = 0.9  # correlation of detail; photos from other sets stay under 0.75
_OWN_PHOTOS = 12
_LEAST_LIKENESS = 0.2  # Noise has 0 +- 0.05, and faces, occluded ones too, 0.55 +- 0.12.


def background(gallery: Array) -> Array:
    """Strangers' faces in the gallery's size and range of brightness.

    They are one photo of each ORL person. Where the gallery comes from ORL, any of those may be
    enrolled or probed, so the gallery's own photos stand in, turned until they match nobody.
    """
    from facerec.datasets.orl import load_orl  # which identifying a face does not need

    orl = load_orl()
    faces = np.asarray(orl.X, np.float32)
    height, width = gallery.shape[1:3]
    if (_thumbnails(gallery) @ _thumbnails(faces).T).max() > _SAME_PICTURE:
        turned = gallery[:: -(-len(gallery) // _OWN_PHOTOS), ::-1]
        shifts = [(0, 0), (height // 8, 0), (-height // 8, 0), (0, width // 8), (0, -width // 8)]
        return np.concatenate([np.roll(turned, shift, axis=(1, 2)) for shift in shifts])
    faces = resize(faces[np.unique(orl.y, return_index=True)[1]], height, width)
    faces = (faces - faces.mean()) * (gallery.std() / faces.std()) + gallery.mean()
    faces = faces.clip(gallery.min(), gallery.max()).astype(np.float32)
    return np.stack([faces] * gallery.shape[3], axis=3) if gallery.ndim == 4 else faces


def _grey(images: Array) -> Array:
    return np.asarray(feed(Gabor, images), np.float32)


def _unit(arrays: Array) -> Array:
    rows = arrays.reshape(len(arrays), -1)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-20))


def _thumbnails(images: Array) -> Array:
    small = resize(_grey(images), *_THUMBNAIL)
    return _unit(blur(small, 0.8) - blur(small, 2.0))


def mean_face(images: Array) -> tuple[Array, float]:
    """Where these images have their edges, and the likeness to that which a face must reach."""
    layouts = _layouts(images)
    mean = _unit(layouts.mean(axis=0, keepdims=True))[0]
    # Pictures with less in common than faces have get a lower bar.
    return mean, min(_LEAST_LIKENESS, 0.6 * float(np.quantile(layouts @ mean, 0.05)))


def could_be_faces(images: Array, mean: Array, least: float) -> Array:
    """False for noise and blanks. A chain may score those as it likes, so it is not asked."""
    layouts = _layouts(images)
    return np.asarray((layouts @ mean > least) & layouts.any(axis=1))


def _layouts(images: Array) -> Array:
    gabor = Gabor(48, 48, wavelength=4, scales=2, orientations=4)
    cells = gabor.fit_transform(_grey(images)).reshape(len(images), -1, gabor.grid_[2])
    return _unit(cells - cells.mean(axis=1, keepdims=True))
