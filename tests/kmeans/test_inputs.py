"""Matrices in the layouts, types and ranges that callers pass."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.errors import InputError
from tests.kmeans import reference


def convert_to_int64_csr(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def convert_to_unsorted_csr(X):
    mirrored = sparse.csr_array(X[:, ::-1])
    return sparse.csr_array((mirrored.data, X.shape[1] - 1 - mirrored.indices, mirrored.indptr), X.shape)


def make_read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        make_read_only,
        lambda X: X.astype(np.int16),
        lambda X: X.astype(np.float64),
        lambda X: X.repeat(2, axis=1)[:, ::2],
        sparse.csr_matrix,
        sparse.coo_array,
        convert_to_int64_csr,
        convert_to_unsorted_csr,
    ],
)
def test_every_layout_gives_the_same_clusters(convert):
    X = np.round(reference.make_blobs(400, 21, 5)[0] * 3)
    X[[7, 399]] = 0
    result = KMeansSolver(convert(X)).fit(5, init=X[:5])
    labels, centroids, inertia = reference.run_lloyd(X, X[:5], 50)
    assert result.device_description.startswith("OpenCL: ")
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_allclose(result.centroids, centroids, atol=1e-5)
    assert result.inertia == pytest.approx(inertia, rel=1e-5)


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("f8", 1, 1e9),
        ("f8", 1e-4, -1e6),
        ("f8", 1e100, 0),
        ("f8", 1e-100, 0),
        ("f4", 1, 1e4),
        ("f4", 1e25, 0),
    ],
)
def test_offset_and_scale_do_not_affect_accuracy(dtype, scale, offset):
    X, true_labels = reference.make_blobs(500, 8, 4, cluster_std=0.1)
    X = (X.astype(np.float64) * scale + offset).astype(dtype)
    solver = KMeansSolver(X)
    result = solver.fit(4)
    assert result.device_description.startswith("OpenCL: ")
    assert adjusted_rand_score(true_labels, result.labels) == 1
    assert result.inertia == pytest.approx(reference.run_lloyd(X, result.centroids, 1)[2], rel=1e-4, abs=0)
    np.testing.assert_array_equal(solver.assign(result.centroids).labels, result.labels)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_sparse_rows_of_any_scale(scale):
    X, true_labels = reference.make_blobs(500, 30, 4, matrix_format="sparse", cluster_std=0.1)
    assert adjusted_rand_score(true_labels, KMeansSolver(X.astype(np.float64) * scale).fit(4).labels) == 1


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_clusters_too_fine_for_single_precision_are_found_in_double(convert):
    X, true_labels = reference.make_blobs(600, 8, 6, cluster_std=0.02)
    X = X + np.where(true_labels < 3, 1e5, -1e5)[:, None]
    solver = KMeansSolver(convert(X))
    result = solver.fit(6)
    assert "single precision" in result.device_description
    assert adjusted_rand_score(true_labels, result.labels) == 1
    np.testing.assert_array_equal(solver.assign(result.centroids).labels, result.labels)


def test_centroids_far_beyond_the_rows():
    assert KMeansSolver(np.eye(2) * 1e-30).assign(np.array([[3e9, 0], [2e9, 0]])).labels.tolist() == [1, 1]


def test_weights_of_very_different_sizes():
    X, true_labels = reference.make_blobs(300, 6, 3, cluster_std=0.05)
    weights = np.array([1e12, 1e3, 1e7])[true_labels]
    result = KMeansSolver(X, weights).fit(3, init=X[:3])
    np.testing.assert_allclose(result.centroids, reference.run_lloyd(X, X[:3], 2, weights)[1], atol=1e-5)


def test_the_callers_arrays_are_not_modified():
    X = reference.make_blobs(200, 6, 3)[0] + 100
    init, weights = X[:3].copy(), np.full(200, 2.0)
    before = [array.copy() for array in (X, init, weights)]
    KMeansSolver(X, weights).fit(3, init=init)
    assert all(np.array_equal(*pair) for pair in zip(before, (X, init, weights), strict=True))


def test_fits_in_several_threads():
    X, _ = reference.make_blobs(2000, 20, 9)

    def compute_inertia(n_clusters):
        return KMeansSolver(X).fit(n_clusters).inertia

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(compute_inertia, range(2, 30))) == list(map(compute_inertia, range(2, 30)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: KMeansSolver(np.eye(3)).fit(4), "cannot make 4 clusters of 3 rows"),
        (lambda: KMeansSolver(np.eye(3)).fit(0), "cannot make 0 clusters"),
        (lambda: KMeansSolver(np.eye(3)).fit(2, init="best"), "not 'best'"),
        (lambda: KMeansSolver(np.eye(3)).fit(2, init=np.eye(3)), r"\(2, 3\) is needed"),
        (lambda: KMeansSolver(np.eye(3)).fit(2, max_iter=0), "max_iter"),
        (lambda: KMeansSolver(np.eye(3)).assign(np.full((1, 3), np.nan)), "NaN"),
        (lambda: KMeansSolver(np.zeros((0, 3))), "rows and columns"),
        (lambda: KMeansSolver(np.array([[1, np.nan]])), "NaN"),
        (lambda: KMeansSolver(sparse.csr_array([[1, np.inf]])), "infinite"),
        (lambda: KMeansSolver(sparse.csr_array(([1.0], [7], [0, 1]), (1, 2))), "column"),
        (lambda: KMeansSolver(np.eye(3), [1, -1, 1]), "none negative"),
        (lambda: KMeansSolver(np.eye(3), [0, 0, 0]), "not all zero"),
        (lambda: KMeansSolver(np.eye(3), [1, 1]), "weight for each row"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_samples", [27, 3000])
def test_csr_rows_with_a_common_offset(dtype, n_samples):
    X, true_labels = reference.make_blobs(n_samples, 40, 3, cluster_std=0.05)
    X[:, 2:] *= np.abs(X[:, 2:]) > 1.5
    X = (X + np.where(np.arange(40) < 2, 1e5, 0)).astype(dtype)
    solver = KMeansSolver(sparse.csr_array(X))
    result = solver.fit(3, n_init=3)
    assert result.device_description.startswith("OpenCL: ")
    assert adjusted_rand_score(true_labels, result.labels) == 1
    assert result.inertia == pytest.approx(reference.run_lloyd(X, result.centroids, 1)[2], rel=1e-3)
    np.testing.assert_array_equal(solver.assign(result.centroids).labels, result.labels)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_float32_clusters_in_distant_groups(convert):
    X, true_labels = reference.make_blobs(600, 8, 6, cluster_std=0.02)
    X += np.where(true_labels < 3, 1e4, -1e4)[:, None]
    assert adjusted_rand_score(true_labels, KMeansSolver(convert(X)).fit(6).labels) == 1


@pytest.mark.parametrize("device_kind", ["cpu", "gpu"])
@pytest.mark.parametrize("column", [-1, 9, 2**30])
def test_the_kernels_validate_every_column_index(device_kind, column):
    X = sparse.csr_array(np.eye(9, dtype=np.float32).repeat(100, axis=0))
    X.indices[899] = column
    with pytest.raises(InputError, match=r"column indices must be in range\(n_features=9\)"):
        KMeansSolver(X, device=reference.get_device(device_kind))


def test_duplicate_csr_entries_are_summed():
    tokens = np.random.default_rng(0).integers(20, size=(200, 15)) + 20 * (np.arange(200) % 3)[:, None]
    X = sparse.csr_array((np.ones(tokens.size, np.float32), tokens.ravel(), np.arange(201) * 15))
    result = KMeansSolver(X).fit(3, n_init=3)
    assert result.inertia == pytest.approx(reference.run_lloyd(X, result.centroids, 1)[2], rel=1e-5)
    assert X.nnz == tokens.size


def test_rows_sorted_by_a_large_offset():
    """Only the last rows have the offset, so that no centering suits all of them."""
    X, true_labels = reference.make_blobs(1000, 8, 3, cluster_std=0.02)
    X[900:] += 1e4
    true_labels[900:] += 3
    for matrix in X, sparse.csr_array(X):
        assert adjusted_rand_score(true_labels, KMeansSolver(matrix).fit(6, n_init=3).labels) == 1


@pytest.mark.parametrize("device_kind", ["cpu", "gpu"])
@pytest.mark.parametrize("row", [0, 333, 999])
def test_a_single_duplicate_entry_is_summed(device_kind, row):
    X, _ = reference.make_blobs(1000, 70, 4, matrix_format="sparse")
    first, last = X.indptr[row], X.indptr[row + 1] - 1
    X.indices[last] = X.indices[first]
    X.data[[first, last]] = 30
    result = KMeansSolver(X, device=reference.get_device(device_kind)).fit(
        4, init=X[:4].toarray(), max_iter=3
    )
    labels, _, inertia = reference.run_lloyd(X, X[:4], 3)
    np.testing.assert_array_equal(result.labels, labels)
    assert result.inertia == pytest.approx(inertia, rel=1e-5)
