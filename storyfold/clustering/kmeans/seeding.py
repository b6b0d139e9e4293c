"""Initial centroids: drawn at random, or by greedy k-means++ from a sample of the rows."""

import numpy as np

from storyfold.clustering.kmeans.preprocessing import PreparedRows
from storyfold.errors import DeviceError
from storyfold.kernels.opencl.options import MAX_TRIAL_COUNT
from storyfold.kernels.opencl.rows import DeviceRows, get_dense_rows, is_sparse
from storyfold.kernels.opencl.sample import DeviceSample, compute_indptr, draw_sample
from storyfold.kernels.opencl.seeding import draw_seed_indices

# k-means++ reads its sample once for each seed. A larger sample does not give better seeds.
SAMPLES_PER_CLUSTER = 128
MIN_SAMPLE_SIZE = 16_384
# The share of the device's memory that one buffer of the sample can use.
SAMPLE_MEMORY_SHARE = 1 / 16


def draw_random_centroids(rows: DeviceRows, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rows in proportion to weight, without replacement."""
    keys = rng.exponential(size=rows.n_samples)
    if rows.weights is not None:
        with np.errstate(divide="ignore"):
            keys /= rows.weights
    indices = np.argpartition(keys, n_clusters - 1)[:n_clusters]
    return get_dense_rows(rows.X, indices[np.argsort(keys[indices])])


class KMeansPlusPlus:
    """Keeps its sample on the device for later runs and other values of `n_clusters`."""

    def __init__(self, prepared: PreparedRows) -> None:
        self._prepared = prepared
        self._sample_size = 0

    def draw_centroids(self, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
        rows = self._prepared.rows
        sample_size = min(max(n_clusters * SAMPLES_PER_CLUSTER, MIN_SAMPLE_SIZE), rows.n_samples)
        if sample_size != self._sample_size:
            self._sample, self._sample_size = self._create_sample(sample_size), sample_size
        return get_dense_rows(rows.X, draw_seed_indices(self._sample, n_clusters, rng))

    def _create_sample(self, sample_size: int) -> DeviceSample:
        """Halve the sample until its values, and its distances to the candidates, each fit one buffer."""
        prepared, rows = self._prepared, self._prepared.rows
        device = rows.queue.device
        max_value_count = min(device.max_buffer_size, device.memory_size * SAMPLE_MEMORY_SHARE, 2**32) / 4
        while sample_size:
            indices, weights = (
                draw_sample(rows, sample_size, prepared.total_weight, prepared.mean_norm)
                if sample_size < rows.n_samples
                else _sort_rows(rows)
            )
            if 0 < max(compute_indptr(rows, indices)[-1], len(indices) * MAX_TRIAL_COUNT) <= max_value_count:
                return DeviceSample(rows, indices, weights)
            sample_size //= 2
        raise DeviceError(f"{device.name} has too little memory for the k-means++ sample")


def _sort_rows(rows: DeviceRows) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the indices and weights of all rows, in an order that depends only on their values.

    Shuffled rows then get the same seeds, and a row of weight 2 equals two rows.
    """
    direction = np.random.default_rng(0).standard_normal(rows.n_features, np.float32)
    projections = rows.X @ direction if is_sparse(rows.X) else np.einsum("ij,j->i", rows.X, direction)
    indices = np.argsort(projections, kind="stable")
    return indices, None if rows.weights is None else rows.weights[indices]
