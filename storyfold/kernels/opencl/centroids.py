"""The centroids on a device, with the sums from which they are updated."""

from typing import NamedTuple

import numpy as np

from storyfold.kernels.opencl.commands import Kernels, Queue, ceil_div, round_up
from storyfold.kernels.opencl.options import FEATURE_BLOCK_SIZE, Stage
from storyfold.kernels.opencl.rows import MAX_GROUP_COUNT

VECTOR_WIDTH = 16
MIN_SPARSE_TILE_WIDTH = 4
MAX_SPARSE_TILE_WIDTH = 64
# With fewer features, a product costs too little for a bound on each to pay.
MIN_ELKAN_FEATURE_COUNT = 256
# One CPU core updates this many values in the time that two more launches would take.
MAX_SERIAL_VALUE_COUNT = 2**14

UPDATE_STAGES = Stage.SUM_FEATURES | Stage.FIND_EMPTY_CLUSTERS | Stage.MOVE_CENTROIDS | Stage.FINISH_ITERATION


class Status(NamedTuple):
    """The fields of `status` in `common.cl`. Any of the first three halts the run."""

    has_empty_cluster: int = 0
    has_converged: int = 0
    is_out_of_range: int = 0
    """A given centroid is not finite, or its squared norm exceeds `MAX_NORM`."""
    is_stationary: int = 0
    """No centroid moved in the last iteration."""
    n_iter: int = 0


class DeviceCentroids:
    """The centroids of one run, stored both as rows and in the tiles that `common.cl` describes.

    The run converges when the squared shifts sum to at most `tol` times the features' mean variance, which
    is derived from `mean_norm`, the rows' mean squared norm.
    """

    def __init__(self, queue: Queue, centroids: np.ndarray, tol: float = 0.0, mean_norm: float = 0.0) -> None:
        self.queue, options = queue, queue.options
        self.n_clusters, self.n_features = n_clusters, n_features = centroids.shape
        tile_width = _choose_tile_width(queue, n_clusters)
        tile_count = ceil_div(n_clusters, tile_width)
        slot_count = tile_count * tile_width
        is_dense_cpu = options.is_cpu and not options.is_sparse
        self.has_elkan_bounds = is_dense_cpu and _prefers_elkan_bounds(n_clusters, n_features)
        if self.has_elkan_bounds:
            group_width = 1
        else:
            group_width = ceil_div(tile_count, MAX_GROUP_COUNT) * tile_width if is_dense_cpu else slot_count
        self.group_count = ceil_div(slot_count, group_width)
        self._segment_count = n_clusters * (
            ceil_div(n_features, options.sparse_segment_length) if options.is_sparse else 1
        )
        self._needs_feature_sums = tol > 0

        slot_to_centroid = np.arange(slot_count, dtype=np.int32)
        if is_dense_cpu and not self.has_elkan_bounds and tile_count > 1:
            with np.errstate(all="ignore"):
                slot_to_centroid[:n_clusters] = _order_by_proximity(centroids, np.arange(n_clusters))
        self.arguments = {
            "n_clusters": n_clusters,
            "n_features": n_features,
            "slot_count": slot_count,
            "tile_width": tile_width,
            "group_width": group_width,
            "tol": min(tol, 1e12),
            "mean_norm": mean_norm,
            "centroids": queue.allocate(n_clusters * n_features, np.float32),
            "slot_to_centroid": queue.allocate_copy(slot_to_centroid),
            "slot_norms": queue.allocate(slot_count, np.float32, np.inf),
            "sums": queue.allocate(n_clusters * (n_features + 1), np.int64),
            "segment_totals": queue.allocate(2 * self._segment_count, np.float32, None),
            "shifts": queue.allocate(n_clusters + self.group_count, np.float32),
            "status": queue.allocate(len(Status._fields) + 1, np.int32),
        }
        if tol > 0:
            self.arguments["feature_sums"] = queue.allocate(n_features + 1, np.int64, None)
        if options.is_quantized:
            self.arguments["slot_scales"] = queue.allocate(slot_count, np.float32)
        if options.is_quantized and not self.has_elkan_bounds:
            length = slot_count * round_up(n_features, options.quantized_step)
            self.arguments["quantized_tiles"] = queue.allocate(length, np.int16)
        if is_dense_cpu:
            length = n_clusters * round_up(n_features, VECTOR_WIDTH)
            self.arguments["quantized_centroids"] = queue.allocate(length, np.int16)
            self.arguments["centroid_to_slot"] = queue.upload(slot_to_centroid.argsort().astype(np.int32))
        else:
            self.arguments["tiles"] = queue.allocate(slot_count * n_features, np.float32)
        self._kernels = Kernels(queue, self.arguments)
        self.write(centroids)

    def write(self, centroids: np.ndarray) -> None:
        """Set the centroids. This does not count as an iteration."""
        self._given_centroids = self.queue.upload(centroids)
        self._kernels.set_arguments(given_centroids=self._given_centroids)
        self._launch(Stage.MOVE_CENTROIDS | Stage.FINISH_ITERATION)
        self._kernels.set_arguments(given_centroids=None)

    def update(self, *, allow_empty: bool = False) -> None:
        """End an iteration by moving each centroid to the mean of its cluster."""
        stages = Stage.MOVE_CENTROIDS | Stage.FINISH_ITERATION
        if self._needs_feature_sums:
            stages |= Stage.SUM_FEATURES
            self._needs_feature_sums = False
        self._launch(stages if allow_empty else stages | Stage.FIND_EMPTY_CLUSTERS)

    def resume(self) -> None:
        """Clear `has_empty_cluster` and `has_converged`."""
        self.queue.fill(self.arguments["status"], np.zeros(1, np.int32), 8)

    def read_status(self) -> Status:
        return Status(*self.queue.read(self.arguments["status"], len(Status._fields), np.int32).tolist())

    def read(self) -> np.ndarray:
        values = self.queue.read(self.arguments["centroids"], self.n_clusters * self.n_features, np.float32)
        return values.reshape(self.n_clusters, self.n_features)

    def read_sums(self) -> np.ndarray:
        return self.queue.read(self.arguments["sums"], self.n_clusters * (self.n_features + 1), np.int64)

    def write_sums(self, sums: np.ndarray) -> None:
        self.queue.write(self.arguments["sums"], sums)

    def _launch(self, stages: Stage) -> None:
        if self.queue.options.is_cpu and self.n_clusters * self.n_features <= MAX_SERIAL_VALUE_COUNT:
            self._kernels.launch(stages, 1)
            return
        work_group_counts = {
            Stage.SUM_FEATURES: ceil_div(self.n_features + 1, FEATURE_BLOCK_SIZE),
            Stage.MOVE_CENTROIDS: self._segment_count,
        }
        for stage in stages:
            self._kernels.launch(stage, work_group_counts.get(stage, 1))


def _prefers_elkan_bounds(n_clusters: int, n_features: int) -> bool:
    """Whether a bound for each centroid is faster than group bounds, and no larger than the float32 row."""
    return n_features >= MIN_ELKAN_FEATURE_COUNT and n_clusters <= 2 * n_features


def _choose_tile_width(queue: Queue, n_clusters: int) -> int:
    if not (queue.options.is_cpu and queue.options.is_sparse):
        return queue.options.tile_width
    if n_clusters <= MIN_SPARSE_TILE_WIDTH:
        return MIN_SPARSE_TILE_WIDTH
    return round_up(ceil_div(n_clusters, ceil_div(n_clusters, MAX_SPARSE_TILE_WIDTH)), VECTOR_WIDTH)


def _order_by_proximity(centroids: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Order `indices` so that a tile's centroids are close together, and so a row is close to few tiles.

    Bisects them recursively along their first principal component, which power iteration estimates.
    """
    if len(indices) <= VECTOR_WIDTH:
        return indices
    centered = centroids[indices] - centroids[indices].mean(axis=0)
    projections = np.einsum("ij,j->i", centered, centered[0])
    for _ in range(4):
        component = np.einsum("ij,i->j", centered, projections / (np.abs(projections).max() or 1))
        projections = np.einsum("ij,j->i", centered, component)
    middle = ceil_div(len(indices), VECTOR_WIDTH) // 2 * VECTOR_WIDTH
    halves = np.split(indices[np.argsort(projections)], [middle])
    return np.concatenate([_order_by_proximity(centroids, half) for half in halves])
