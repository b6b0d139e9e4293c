"""Checks a program's results against NumPy, to detect a faulty driver or compiler."""

import numpy as np

from storyfold.errors import DeviceError
from storyfold.kernels.opencl.centroids import MIN_ELKAN_FEATURE_COUNT, DeviceCentroids
from storyfold.kernels.opencl.commands import Program, Queue
from storyfold.kernels.opencl.labels import DeviceLabels
from storyfold.kernels.opencl.rows import DeviceRows
from storyfold.kernels.opencl.sample import DeviceSample, draw_sample
from storyfold.kernels.opencl.seeding import draw_seed_indices

# Several tiles and work-groups, each with a remainder.
N_SAMPLES, N_FEATURES, N_CLUSTERS = 300, 37, 70
ITERATION_COUNT = 2
SEED_COUNT = 3


def check_program(program: Program) -> None:
    """Run every stage on random rows, and raise `DeviceError` if a result differs from NumPy's."""
    _check_stages(program, N_FEATURES)
    if program.options.is_cpu and not program.options.is_sparse:
        _check_stages(program, MIN_ELKAN_FEATURE_COUNT + N_FEATURES)


def _check_stages(program: Program, n_features: int) -> None:
    rng = np.random.default_rng(0)
    # Three distant blobs, so that k-means++ must draw one seed from each.
    blobs = np.arange(N_SAMPLES) % SEED_COUNT
    X = rng.standard_normal((N_SAMPLES, n_features), np.float32)
    X *= rng.random(X.shape) < 0.7
    X[np.arange(N_SAMPLES), blobs] += 16 * np.sqrt(n_features / N_FEATURES)
    weights = rng.uniform(0.5, 1, N_SAMPLES).astype(np.float32)
    matrix = X
    if program.options.is_sparse:
        from scipy.sparse import csr_array

        matrix = csr_array(X)

    queue = Queue(program)
    with queue.guard_commands():
        rows = DeviceRows(queue, matrix, weights)
        _compare_results("norms", rows.norms, np.square(X).sum(axis=1))
        centroids = DeviceCentroids(queue, X[:N_CLUSTERS])
        labels = DeviceLabels(rows, centroids, fixed_point_scale=2.0**45)
        expected_centroids = X[:N_CLUSTERS].astype(np.float64)
        for _ in range(ITERATION_COUNT):
            distances = np.array([np.square(row - expected_centroids).sum(axis=1) for row in X])
            labels.assign(accumulate=True)
            actual_labels, actual_distances = labels.read()
            _compare_results("labels", actual_labels, distances.argmin(axis=1))
            _compare_results("distances", actual_distances, distances.min(axis=1))
            memberships = (np.arange(N_CLUSTERS)[:, None] == actual_labels) * weights
            expected_centroids = memberships @ X / memberships.sum(axis=1, keepdims=True)
            centroids.update()
            _compare_results("centroids", centroids.read(), expected_centroids)
        mean_norm = np.average(rows.norms, weights=weights)
        indices, sample_weights = draw_sample(rows, N_SAMPLES // 2, float(weights.sum()), mean_norm)
        probabilities = N_SAMPLES / 4 * weights / weights.sum() * (1 + rows.norms / mean_norm)
        if not (N_SAMPLES / 4 < len(indices) < N_SAMPLES):
            raise DeviceError(f"its sample has {len(indices)} of {N_SAMPLES} rows, but half were expected")
        _compare_results("sample weights", sample_weights, (weights / probabilities.clip(max=1))[indices])
        seed_blobs = blobs[draw_seed_indices(DeviceSample(rows, indices, sample_weights), SEED_COUNT, rng)]
        _compare_results("k-means++ seeds", np.sort(seed_blobs), np.arange(SEED_COUNT))


def _compare_results(name: str, actual: np.ndarray, expected: np.ndarray) -> None:
    if not np.allclose(actual, expected, rtol=1e-4, atol=1e-3):
        raise DeviceError(f"its {name} differ from NumPy's")
