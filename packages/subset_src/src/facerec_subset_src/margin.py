"""LMNN's loss and its gradient, with no table of triplets.

With ``d_ij = |L (x_i - x_j)|^2``, targets ``j`` of ``i``, and ``l`` of other classes:

    loss = sum_ij d_ij + push * sum_ijl max(0, 1 + d_ij - d_il)
"""

import numpy as np

from facerec.kernels import Array, kernel, map_blocks, product, squared_norms

EXACT_UP_TO = 4096
_POOL = 1024
_STRIDE = 32


class MarginLoss:
    """A function from ``L`` (k, d) to the loss and its gradient.

    Up to ``EXACT_UP_TO`` samples the loss is exact. Beyond, the samples are dealt into pools, each
    meets only the impostors of its own pool, and their weight rises to match: an unbiased estimate
    whose cost grows in step with the samples.
    """

    def __init__(self, samples: Array, classes: Array, targets: Array, push: float) -> None:
        n = len(samples)
        self.pools = 1 if n <= EXACT_UP_TO else n // _POOL
        order = np.argsort(np.arange(n) % self.pools, kind="stable")
        self.bounds = np.searchsorted(order % self.pools, np.arange(self.pools + 1))
        self.samples, self.classes = samples[order], classes[order]
        self.targets = np.where(targets < 0, -1, np.argsort(order)[targets])[order]
        self.push = push * self.pools

    def __call__(self, transformation: Array) -> tuple[float, Array]:
        points = product(self.samples, transformation.T.astype(self.samples.dtype))
        norms = squared_norms(points)
        reach = _margins(points, self.targets)
        violations, gradient = np.zeros(reach.shape, np.int32), np.zeros_like(points)

        def repel(anchors: slice, pool: slice, forces: Array) -> float:
            products = (points[anchors] * -2) @ points[pool].T
            first, classes = anchors.start - pool.start, self.classes[pool]
            state = points[pool], norms[pool], classes, reach[pool], violations[pool]
            return _repel(products, first, *state, forces)

        def repel_pool(which: slice) -> float:
            pool = slice(*self.bounds[which.start : which.start + 2])

            def share(rows: slice) -> tuple[float, Array]:
                forces = np.zeros_like(points[pool])
                starts = range(pool.start + rows.start, pool.start + rows.stop, 256)
                stop = pool.start + rows.stop
                return sum(
                    repel(slice(s, min(s + 256, stop)), pool, forces) for s in starts
                ), forces

            size = pool.stop - pool.start
            shares = map_blocks(share, size, size, 256)
            gradient[pool] = sum(forces for _, forces in shares) * self.push
            return sum(hinge for hinge, _ in shares)

        hinge = sum(map_blocks(repel_pool, self.pools, 1))
        _attract(points, self.targets, violations, self.push, gradient)
        pull = float((reach - 1).sum(where=self.targets >= 0, dtype=np.float64))
        return pull + self.push * hinge, 2 * product(self.samples.T, gradient).T


@kernel
def _margins(points: Array, targets: Array) -> Array:
    """``1 + d_ij``; minus infinity where a sample has no such target."""
    reach = np.empty(targets.shape, points.dtype)
    for i in range(len(points)):
        for place in range(targets.shape[1]):
            j, total = targets[i, place], points.dtype.type(1)
            for axis in range(points.shape[1]):
                total += (points[i, axis] - points[j, axis]) ** 2
            reach[i, place] = total if j >= 0 else -np.inf
    return reach


@kernel
def _repel(
    products: Array,
    first: int,
    points: Array,
    norms: Array,
    classes: Array,
    reach: Array,
    violations: Array,
    forces: Array,
) -> float:
    """The hinge terms of the anchors from ``first`` on. Few pairs are near enough to count."""
    hinge = 0.0
    for row in range(len(products)):
        i = first + row
        limit = reach[i, 0]
        for place in range(1, reach.shape[1]):  # An array's max() is slow to compile.
            limit = max(limit, reach[i, place])
        limit -= norms[i]
        for start in range(0, len(points), _STRIDE):
            columns = range(np.uintp(start), np.uintp(min(start + _STRIDE, len(points))))
            near = False
            for other in columns:
                near |= products[row, other] + norms[other] < limit
            if not near:
                continue
            for other in columns:
                if products[row, other] + norms[other] >= limit or classes[other] == classes[i]:
                    continue
                distance = products[row, other] + norms[other] + norms[i]
                count = 0
                for place in range(reach.shape[1]):
                    if distance < reach[i, place]:
                        hinge += reach[i, place] - distance
                        violations[i, place] += 1
                        count += 1
                weight = points.dtype.type(count)
                for axis in range(points.shape[1]):
                    forces[i, axis] -= weight * (points[i, axis] - points[other, axis])
                for axis in range(points.shape[1]):
                    forces[other, axis] += weight * (points[i, axis] - points[other, axis])
    return hinge


@kernel
def _attract(points: Array, targets: Array, violations: Array, push: float, forces: Array) -> None:
    """A target pulls once for itself and once more for each impostor inside its margin."""
    for i in range(len(points)):
        for place in range(targets.shape[1]):
            j = targets[i, place]
            if j >= 0:
                weight = points.dtype.type(1 + push * violations[i, place])
                for axis in range(points.shape[1]):
                    forces[i, axis] += weight * (points[i, axis] - points[j, axis])
                for axis in range(points.shape[1]):
                    forces[j, axis] -= weight * (points[i, axis] - points[j, axis])
