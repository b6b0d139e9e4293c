"""A CPU's two kinds of lower bounds must give the same fit."""

from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.kernels.opencl import centroids
from tests.kmeans import reference


def fit_with_bounds(X, init, *, has_elkan_bounds):
    with patch.object(centroids, "_prefers_elkan_bounds", return_value=has_elkan_bounds):
        return KMeansSolver(X, device=reference.get_device("cpu")).fit(
            len(init), init=init, max_iter=25, tol=0
        )


@given(
    st.integers(1, 1500),
    st.integers(1, 70),
    st.integers(1, 150),
    st.sampled_from([0, 1, 3]),
    st.integers(0, 9),
)
def test_elkan_and_yinyang_bounds_give_the_same_fit(n_samples, n_features, n_clusters, log_norm_std, seed):
    rng = np.random.default_rng(seed)
    X, _ = reference.make_blobs(n_samples, n_features, 9, seed=seed)
    # Rows of very different lengths, and runs of zero rows, strain the fixed point of Elkan's bounds.
    X *= np.sort(rng.lognormal(0, log_norm_std, n_samples))[:, None]
    X[: n_samples // 10 * (seed % 2)] = 0
    # Duplicates cause ties and empty clusters.
    init = X[rng.integers(n_samples, size=min(n_clusters, n_samples))]
    reference.assert_identical(
        fit_with_bounds(X, init, has_elkan_bounds=True), fit_with_bounds(X, init, has_elkan_bounds=False)
    )


def test_elkan_bounds_fit_the_buffers_of_full_chunks():
    X, _ = reference.make_blobs(1000, 256, 9)
    expected = KMeansSolver(X, device=reference.get_device("cpu")).fit(512, init=X[:512], max_iter=3)
    solver = KMeansSolver(
        X[np.arange(1100) % 1000], device=reference.get_device("cpu", max_buffer_size=1060 * 1024)
    )
    np.testing.assert_array_equal(solver.assign(expected.centroids).labels[:1000], expected.labels)
