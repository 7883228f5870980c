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
    size: int | None = None,
) -> tuple[Array, Array]:
    """The nodes nearest to each probe along a graph: (path lengths, nodes), in the order reached.

    The graph is (nodes, degree) ``edge_lengths`` and ``edge_ends`` as ``mutual_neighbors`` gives
    them: shortest first, padded with -1. ``distances`` and ``nearest`` are (probes, k), as
    ``nearest_neighbors`` gives them. The front starts at the first ``n_starts``, each at its
    distance. When it runs dry, it goes on from the nearest node that it has not reached.

    ``size`` nodes are returned, by default k. It may exceed k where the front cannot run dry, as
    when every node has ``size - 1`` edges.
    """
    (edge_lengths,), (distances,) = float_matrices(edge_lengths), float_matrices(distances)
    edge_ends = np.ascontiguousarray(edge_ends, np.intp)
    nearest = index_array(nearest, len(edge_ends), "nearest")
    if edge_ends.shape != edge_lengths.shape or nearest.shape != distances.shape or n_starts < 1:
        raise ValueError("Lengths and indices must have the same shape, and n_starts be positive.")
    graph = edge_lengths, edge_ends
    sources = distances.astype(edge_lengths.dtype, copy=False), nearest
    shape = len(nearest), size or nearest.shape[1]
    lengths, nodes = np.empty(shape, edge_lengths.dtype), np.empty(shape, np.intp)
    map_blocks(
        lambda s: march_rows(*graph, sources[0][s], sources[1][s], n_starts, lengths[s], nodes[s]),
        len(nodes),
        largest=len(nodes),
        smallest=64,
    )
    return lengths, nodes


@kernel
def march_rows(
    edge_lengths: Array,
    edge_ends: Array,
    distances: Array,
    nearest: Array,
    n_starts: int,
    lengths: Array,
    nodes: Array,
) -> None:
    # The front is kept sorted, and no longer than the nodes still wanted. Edges are sorted too,
    # so a node's edges are left as soon as one cannot enter a full front.
    wanted, n = nodes.shape[1], len(edge_ends)
    best = np.full(n, np.inf, lengths.dtype)
    for probe in range(len(nodes)):
        keys, items = lengths[probe], nodes[probe]
        end = min(n_starts, nearest.shape[1], wanted)
        for place in range(end):
            keys[place], items[place] = distances[probe, place], nearest[probe, place]
            if best[items[place]] < np.inf:
                raise ValueError("A row of nearest repeats a node.")
            best[items[place]] = keys[place]
        spare = end
        for count in range(wanted):
            if count == end:
                while spare < nearest.shape[1] and best[nearest[probe, spare]] < np.inf:
                    spare += 1
                if spare == nearest.shape[1]:
                    raise ValueError("The march ran dry: nearest is too short, or repeats a node.")
                keys[end], items[end] = distances[probe, spare], nearest[probe, spare]
                best[items[end]] = keys[end]
                end += 1
            origin, start = items[count], keys[count]
            best[origin] = -np.inf
            if count + 1 == wanted:
                break
            for edge in range(edge_ends.shape[1]):
                node, key = edge_ends[origin, edge], start + edge_lengths[origin, edge]
                if not 0 <= node < n or (end == wanted and key >= keys[end - 1]):
                    break
                if key >= best[node]:
                    continue
                if best[node] < np.inf:
                    place = end - 1
                    while place > count + 1 and items[place] != node:
                        place -= 1
                else:
                    if end == wanted:
                        best[items[end - 1]] = np.inf
                    end = min(end + 1, wanted)
                    place = end - 1
                while place > count + 1 and keys[place - 1] > key:
                    keys[place], items[place] = keys[place - 1], items[place - 1]
                    place -= 1
                keys[place], items[place], best[node] = key, node, key
        for node in items:
            best[node] = np.inf
