"""Fast marching on a graph: Dijkstra's algorithm from several sources, stopped early."""

import numpy as np
from numpy.typing import ArrayLike

from facerec.kernels.arrays import float_matrices, index_array
from facerec.kernels.compiling import kernel
from facerec.kernels.runtime import map_blocks
from facerec.kernels.types import Array


def march(
    edge_lengths: ArrayLike,
    edge_ends: ArrayLike,
    distances: ArrayLike,
    nearest: ArrayLike,
    n_starts: int,
) -> tuple[Array, Array]:
    """The nodes nearest to each probe along a graph: (path lengths, nodes), in the order reached.

    The graph is (nodes, degree) ``edge_lengths`` and ``edge_ends`` as ``mutual_neighbors`` gives
    them: shortest first, padded with -1. ``distances`` and ``nearest`` are (probes, size), as
    ``nearest_neighbors`` gives them, and ``size`` nodes are returned. The front starts at the
    first ``n_starts``, each at its distance. When it runs dry, it goes on from the nearest node
    that it has not reached.
    """
    (edge_lengths,), (distances,) = float_matrices(edge_lengths), float_matrices(distances)
    edge_ends = np.ascontiguousarray(edge_ends, np.intp)
    nearest = index_array(nearest, len(edge_ends), "nearest")
    if edge_ends.shape != edge_lengths.shape or nearest.shape != distances.shape or n_starts < 1:
        raise ValueError("Lengths and indices must have the same shape, and n_starts be positive.")
    graph = edge_lengths, edge_ends
    sources = distances.astype(edge_lengths.dtype, copy=False), nearest
    lengths, nodes = np.empty_like(sources[0]), np.empty_like(nearest)
    map_blocks(
        lambda s: _march(*graph, sources[0][s], sources[1][s], n_starts, lengths[s], nodes[s]),
        len(nodes),
        largest=len(nodes),
        smallest=64,
    )
    return lengths, nodes


@kernel
def _push(keys: Array, items: Array, size: int, key: float, item: int) -> int:
    child = size
    while child and keys[(child - 1) // 2] > key:
        parent = (child - 1) // 2
        keys[child], items[child] = keys[parent], items[parent]
        child = parent
    keys[child], items[child] = key, item
    return size + 1


@kernel
def _pop(keys: Array, items: Array, size: int) -> int:
    size -= 1
    parent, child = 0, 1
    while child < size:
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= keys[size]:
            break
        keys[parent], items[parent] = keys[child], items[child]
        parent, child = child, 2 * child + 1
    keys[parent], items[parent] = keys[size], items[size]
    return size


@kernel
def _march(
    edge_lengths: Array,
    edge_ends: Array,
    distances: Array,
    nearest: Array,
    n_starts: int,
    lengths: Array,
    nodes: Array,
) -> None:
    # Edges are sorted, so the heap needs one entry for each reached node: its next edge out.
    # The probe is one more such node, numbered `wanted`, whose edges lead to the starts.
    wanted, degree = nearest.shape[1], edge_ends.shape[1]
    reached = np.zeros(len(edge_ends), np.bool_)
    keys, items = np.empty(wanted + 1, lengths.dtype), np.empty(wanted + 1, np.intp)
    cursor = np.empty(wanted + 1, np.intp)
    for probe in range(len(nearest)):
        count = size = cursor[wanted] = 0
        while count < wanted:
            if size == 0:
                while cursor[wanted] < wanted and reached[nearest[probe, cursor[wanted]]]:
                    cursor[wanted] += 1
                if cursor[wanted] == wanted:
                    raise ValueError("A row of nearest repeats a node.")
                size = _push(keys, items, size, distances[probe, cursor[wanted]], wanted)
            length, tail = keys[0], items[0]
            size = _pop(keys, items, size)
            if tail == wanted:
                node = nearest[probe, cursor[tail]]
                cursor[tail] += 1
                if cursor[tail] < min(n_starts, wanted):
                    size = _push(keys, items, size, distances[probe, cursor[tail]], tail)
            else:
                node = edge_ends[nodes[probe, tail], cursor[tail]]
            head = wanted
            if not reached[node]:
                reached[node] = True
                head = count
                nodes[probe, head], lengths[probe, head], cursor[head] = node, length, 0
                count += 1
            for place in (tail, head):
                if place == wanted:
                    continue
                origin = nodes[probe, place]
                for edge in range(cursor[place], degree):
                    end = edge_ends[origin, edge]
                    if 0 <= end < len(reached) and not reached[end]:
                        cursor[place] = edge
                        key = lengths[probe, place] + edge_lengths[origin, edge]
                        size = _push(keys, items, size, key, place)
                        break
        for place in range(wanted):
            reached[nodes[probe, place]] = False
