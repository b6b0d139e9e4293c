"""Latent semantic analysis by randomized SVD (Halko, Martinsson and Tropp, 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil

import numpy as np
from scipy.sparse import csr_array

from storyfold.clustering.topics.geometry import build_mean_operator, normalize_rows, renumber_labels
from storyfold.kernels.sparse_product import multiply_sparse
from storyfold.parallel import open_worker_pool

_N_OVERSAMPLES = 12
_POWER_ITERATIONS = 3
_MIN_SUBSAMPLE_ROWS, _MIN_SUBSAMPLE_GROUPS = 5000, 2000
_SIMD_WIDTH = 8
_MIN_RELATIVE_VARIANCE = 1e-9
_NOISE_FACTOR = 0.9  # below 1, so that a component at the noise level keeps a small weight


@dataclass(frozen=True)
class Truncation:
    """The leading dimensions of an `Lsa`, and the documents' unit vectors in them."""

    projection: np.ndarray
    origin: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True)
class Lsa:
    components: np.ndarray
    """Shape (n_features, n_dimensions), by descending singular value."""
    coordinates: np.ndarray
    """Shape (n_samples, n_dimensions)."""
    variances: np.ndarray
    """The squared singular values."""
    weights: np.ndarray
    """The weight of each row in the origin."""

    def truncate(self, n_dimensions: int) -> Truncation:
        """Keep `n_dimensions`, each shrunk by the variance of the first dropped one as a noise estimate."""
        variances = np.append(self.variances, np.float32(0))
        kept = min(n_dimensions, len(variances) - 1)
        noise = variances[kept]
        scales = np.sqrt(1 - _NOISE_FACTOR * noise / variances[:kept].clip(noise + 1e-12))
        coordinates = self.coordinates[:, :kept] * scales
        origin = self.weights @ normalize_rows(coordinates)
        return Truncation(self.components[:, :kept] * scales, origin, center_rows(coordinates, origin))


def center_rows(coordinates: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Normalize, subtract `origin` and normalize again. A zero row, which has no known term, stays zero."""
    vectors = normalize_rows(coordinates)
    return normalize_rows(vectors - origin * vectors.any(1, keepdims=True))


def fit_lsa(
    X: csr_array, training_mask: np.ndarray, n_dimensions: int, seed: int, groups: np.ndarray | None = None
) -> Lsa:
    """Fit `n_dimensions + 1` components, or as many as the rank allows, and project every row of `X`.

    Each of `groups` counts once: its training rows are averaged, and its rows share one weight in the origin.
    The origin uses all rows, because those outside the training set have smaller minor coordinates.
    """
    if groups is None:
        training, weights = X if training_mask.all() else X[training_mask], np.ones(X.shape[0])
    else:
        training = build_mean_operator(renumber_labels(np.where(training_mask, groups, -1))) @ X
        squares = csr_array((np.square(training.data), training.indices, training.indptr), training.shape)
        norms = np.sqrt(squares.sum(1)).clip(1e-6)
        training.data /= norms.repeat(np.diff(training.indptr))
        weights = 1 / np.bincount(groups)[groups]
    weights = (weights / weights.sum()).astype(np.float32)
    if not training.data.any():
        components, coordinates = (np.zeros((length, 1), np.float32) for length in X.shape[::-1])
        return Lsa(components, coordinates, np.zeros(1, np.float32), weights)
    rng = np.random.default_rng(seed)
    subsample = _subsample_rows(
        training, _MIN_SUBSAMPLE_ROWS if groups is None else _MIN_SUBSAMPLE_GROUPS, rng
    )
    width = min(ceil((n_dimensions + _N_OVERSAMPLES) / _SIMD_WIDTH) * _SIMD_WIDTH, subsample.shape[0])
    basis = rng.standard_normal((subsample.shape[0], width), np.float32)
    for target in [subsample] * _POWER_ITERATIONS + [training]:
        # Double precision, because an iteration squares the condition number.
        product = _map_column_blocks(partial(_multiply_gram, subsample, target), basis).astype(float)
        basis, _ = _compute_left_singular_vectors(product, width)
    spanned = _map_column_blocks(partial(multiply_sparse, training, transposed=True), basis)
    components, variances = _compute_left_singular_vectors(spanned, n_dimensions + 1)
    return Lsa(components, _map_column_blocks(partial(multiply_sparse, X), components), variances, weights)


def _subsample_rows(X: csr_array, min_count: int, rng: np.random.Generator) -> csr_array:
    """The first power iterations converge as well on a quarter of a large matrix as on all of it."""
    row_count = max(min_count, X.shape[0] // 4)
    nonempty = np.flatnonzero(np.diff(X.indptr))
    return X if row_count >= len(nonempty) else X[np.sort(rng.permutation(nonempty)[:row_count])]


def _multiply_gram(X: csr_array, target: csr_array, basis: np.ndarray) -> np.ndarray:
    return multiply_sparse(target, multiply_sparse(X, basis, transposed=True))


def _map_column_blocks(multiply: Callable[[np.ndarray], np.ndarray], dense: np.ndarray) -> np.ndarray:
    """The columns of a product are independent, so the result does not depend on the thread count."""
    with open_worker_pool() as threads:
        step = ceil(dense.shape[1] / threads.count / _SIMD_WIDTH) * _SIMD_WIDTH
        return np.hstack(list(threads.map(multiply, np.hsplit(dense, range(step, dense.shape[1], step)))))


def _compute_left_singular_vectors(tall: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Also return the squared singular values. Use the Gram matrix, which is much faster than QR."""
    variances, rotation = np.linalg.eigh((tall.T @ tall).astype(float))
    kept = np.flatnonzero(variances > variances.max() * _MIN_RELATIVE_VARIANCE)[::-1][:count]
    scaled = (rotation[:, kept] / np.sqrt(variances[kept])).astype(tall.dtype)
    return (tall @ scaled).astype(np.float32, copy=False), variances[kept].astype(np.float32)
