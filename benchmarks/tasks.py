"""The faces that the speed benchmarks run on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

import facerec
from facerec.kernels import unit_rows

# name: (file, training images a person, people)
SOURCES = {
    "Yale B": ("yaleb", 32, 38),
    "AR": ("ar", 13, 60),
    "PIE": ("pie_32x32.mat", 30, 68),
}
MOST_PROBES = 1200


@dataclass
class Task:
    name: str
    images: np.ndarray
    labels: np.ndarray
    probe_images: np.ndarray
    truth: np.ndarray

    @cached_property
    def gallery(self):
        return unit_rows(self.images.reshape(len(self.images), -1))

    @cached_property
    def probes(self):
        return unit_rows(self.probe_images.reshape(len(self.probe_images), -1))

    @cached_property
    def thumbnails(self):
        """Up to 20 images each of 38 people at 32x32: all that MultiTaskLasso has patience for."""
        places = np.arange(len(self.labels)) - np.searchsorted(self.labels, self.labels)
        kept = (places < 20) & (self.labels < 38)
        small = [np.ravel(Image.fromarray(x).resize((32, 32))) for x in self.images[kept]]
        return unit_rows(np.array(small, np.float64)), self.labels[kept]

    def accuracy(self, predictions):
        return 100 * float(np.mean(predictions == self.truth))


def load_task(name, folder):
    """One split, by seed 0. Without a folder of research data, that of the shipped faces."""
    file, count, people = SOURCES[name] if folder else ("orl", 5, 40)
    data = facerec.load_dataset(folder / file if folder else file, faces="crops")
    labels = np.unique(data.y, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    shuffled = [rng.permutation(np.flatnonzero(labels == person)) for person in range(people)]
    train = np.concatenate([rows[:count] for rows in shuffled])
    test = rng.permutation(np.concatenate([rows[count:] for rows in shuffled]))[:MOST_PROBES]
    return Task(name, data.X[train], labels[train], data.X[test], labels[test])
