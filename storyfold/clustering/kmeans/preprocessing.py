"""Converts the caller's matrix to float32 rows near the origin and of moderate size, on a device."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from storyfold.clustering.kmeans.validation import validate_indices, validate_values
from storyfold.kernels.opencl.commands import Queue
from storyfold.kernels.opencl.options import MAX_NORM
from storyfold.kernels.opencl.rows import DeviceRows, is_sparse
from storyfold.parallel import get_cpu_count

# Rows are centered if their mean's squared norm exceeds this share of their mean squared norm.
MAX_OFFSET_SHARE = 0.8
# The mean is estimated from this many rows.
DENSE_SAMPLE_SIZE, SPARSE_SAMPLE_SIZE = 64, 8
# Rows are rescaled if their mean squared norm is further than this factor from 1.
MAX_SCALE_RATIO = 2.0**20
CONVERSION_BATCH_VALUE_COUNT = 2**20
# Multiples of the golden ratio spread evenly, and do not resonate with periodic row orders.
_SAMPLE_POSITIONS = np.arange(DENSE_SAMPLE_SIZE) * (math.sqrt(5) - 1) / 2 % 1


@dataclass(frozen=True)
class PreparedRows:
    """`rows` holds `(X - offset) * scale`, with the weights divided by `weight_unit`."""

    rows: DeviceRows
    offset: np.ndarray | None
    scale: float
    weight_unit: float
    total_weight: float
    mean_norm: float
    """The weighted mean of the squared norms."""

    @property
    def fixed_point_scale(self) -> float:
        """The largest power of two by which any sum of weighted values, or of weights, fits 62 bits."""
        return 2.0**62 * get_unit_scale(self.total_weight * max(math.sqrt(self.mean_norm), 1))

    def transform(self, centroids: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.offset is not None:
                centroids = centroids - self.offset
            if self.scale != 1:
                centroids = centroids * np.float64(self.scale)
            return np.ascontiguousarray(centroids, np.float32)

    def inverse_transform(self, centroids: np.ndarray) -> np.ndarray:
        if self.scale != 1:
            centroids = centroids / np.float64(self.scale)
        return centroids if self.offset is None else centroids + self.offset


def prepare_rows(queue: Queue, X: Any, weights: np.ndarray | None) -> PreparedRows:
    """Upload and validate the rows. Float32 rows of moderate size near the origin are not copied."""
    weight_unit, total_weight = 1.0, float(X.shape[0])
    if weights is not None:
        weight_unit = 1 / get_unit_scale(weights.max())
        weights = (weights / weight_unit).astype(np.float32)
        total_weight = float(weights.sum(dtype=np.float64))

    def upload_rows(scale: float) -> PreparedRows:
        rows = DeviceRows(queue, _convert_matrix(X, offset, scale), weights)
        mean_norm = compute_weighted_sum(rows.norms, weights) / total_weight
        return PreparedRows(rows, offset, scale, weight_unit, total_weight, mean_norm)

    with np.errstate(all="ignore"):
        offset = _estimate_offset(X, weights)
        prepared = upload_rows(1.0)
    # An invalid value, an invalid column index or a duplicate entry makes the mean NaN or infinite.
    if prepared.rows.norms.max() < MAX_NORM and 1 / MAX_SCALE_RATIO < prepared.mean_norm < MAX_SCALE_RATIO:
        return prepared
    del prepared
    if is_sparse(X):
        X = _sum_duplicates(X)
        with np.errstate(all="ignore"):
            offset = _estimate_offset(X, weights)
    validate_values(X)
    return upload_rows(get_unit_scale(_find_max_magnitude(X, offset)))


def compute_weighted_sum(values: np.ndarray, weights: np.ndarray | None) -> float:
    # Not a BLAS dot product, whose threads would keep spinning on the cores that the kernels need.
    return float((values if weights is None else values * weights).sum())


def get_unit_scale(magnitude: float) -> float:
    """Return the power of two that scales `magnitude` to about 1. Multiplying by it is exact."""
    return 2.0 ** -min(max(math.frexp(magnitude)[1], -1000), 1000)


def _choose_sample_indices(n_samples: int, sample_size: int) -> np.ndarray:
    if n_samples <= sample_size:
        return np.arange(n_samples)
    return (_SAMPLE_POSITIONS[:sample_size] * n_samples).astype(np.intp)


def _sample_sparse_entries(X: Any, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each entry's position in `indices`, its column and its value. SciPy's indexing is slower."""
    ranges = [slice(start, end) for start, end in zip(X.indptr[indices], X.indptr[indices + 1], strict=True)]
    positions = np.arange(len(indices)).repeat([entries.stop - entries.start for entries in ranges])
    columns = np.concatenate([X.indices[entries] for entries in ranges])
    if columns.view(f"u{columns.itemsize}").max(initial=0) >= X.shape[1]:
        validate_indices(X)
    return positions, columns, np.concatenate([X.data[entries] for entries in ranges], dtype=np.float64)


def _sum_duplicates(X: Any) -> Any:
    """Return a copy without duplicate entries, which a matrix built from raw token lists has."""
    validate_indices(X)
    X = X.astype(np.float64 if X.dtype.kind != "f" else X.dtype)
    X.has_sorted_indices = X.has_canonical_format = False
    X.sum_duplicates()
    return X


def _estimate_offset(X: Any, weights: np.ndarray | None) -> np.ndarray | None:
    """Return the approximate mean if the rows are far from the origin relative to their spread."""
    indices = _choose_sample_indices(X.shape[0], SPARSE_SAMPLE_SIZE if is_sparse(X) else DENSE_SAMPLE_SIZE)
    if weights is not None and weights[indices].any():
        indices = indices[weights[indices] > 0]
        sample_weights = weights[indices] / weights[indices].sum(dtype=np.float64)
    else:
        sample_weights = np.full(len(indices), 1 / len(indices))

    columns: Any = slice(None)
    if is_sparse(X):
        positions, entry_columns, values = _sample_sparse_entries(X, indices)
        scale = get_unit_scale(np.abs(values).max(initial=0))
        values *= scale
        weighted_squares = sample_weights[positions] * np.square(values)
        mean_norm = weighted_squares.sum()
        # Only columns that most rows have are centered, so that the matrix stays sparse.
        is_common = 2 * np.bincount(entry_columns)[entry_columns] > len(indices)
        if not weighted_squares[is_common].sum() > MAX_OFFSET_SHARE * mean_norm:
            return None
        columns, column_positions = np.unique(entry_columns[is_common], return_inverse=True)
        sample = np.zeros((len(indices), len(columns)))
        sample[positions[is_common], column_positions] = values[is_common]
    else:
        sample = X[indices].astype(np.float64)
        scale = get_unit_scale(np.abs(sample).max())
        sample *= scale
        mean_norm = np.einsum("i,ij,ij", sample_weights, sample, sample)
    mean = np.einsum("i,ij->j", sample_weights, sample)
    if not np.einsum("j,j", mean, mean) > MAX_OFFSET_SHARE * mean_norm:
        return None
    if spread := np.abs(sample - mean).max():
        # A round offset does not depend on the order of the rows, as the mean's last digits do.
        mean -= np.fmod(mean, 2**-10 / get_unit_scale(spread))
    offset = np.zeros(X.shape[1])
    offset[columns] = mean / scale
    return offset.astype(np.float32).astype(np.float64) if X.dtype == np.float32 else offset


def _find_max_magnitude(X: Any, offset: np.ndarray | None) -> float:
    if is_sparse(X):
        return float(np.abs(_subtract_from_sparse(X, offset).data, dtype=np.float64).max(initial=0))
    origin = np.zeros(X.shape[1]) if offset is None else offset
    return float(max((X.max(axis=0) - origin).max(), (origin - X.min(axis=0)).max()))


def _subtract_from_sparse(X: Any, offset: np.ndarray | None) -> Any:
    if offset is None:
        return X
    validate_indices(X)
    columns, n_samples = np.flatnonzero(offset), X.shape[0]
    indptr = np.arange(n_samples + 1) * len(columns)
    return X - type(X)((np.tile(offset[columns], n_samples), np.tile(columns, n_samples), indptr), X.shape)


def _convert_matrix(X: Any, offset: np.ndarray | None, scale: float) -> Any:
    """Return `(X - offset) * scale` in float32."""
    if not is_sparse(X):
        return _convert_array(X, offset, scale)
    X = _subtract_from_sparse(X, offset)
    values = _convert_array(X.data, None, scale)
    # Not `astype`, which also copies and sorts the indices.
    return X if values is X.data else type(X)((values, X.indices, X.indptr), X.shape)


def _convert_array(array: np.ndarray, offset: np.ndarray | None, scale: float) -> np.ndarray:
    if offset is None and scale == 1 and array.dtype == np.float32 and array.flags.c_contiguous:
        return array
    if offset is not None and scale == 1 and array.dtype == np.float32:
        offset = offset.astype(np.float32)
    output = np.empty(array.shape, np.float32)
    batch_size = max(1, CONVERSION_BATCH_VALUE_COUNT // math.prod(array.shape[1:]))

    @np.errstate(all="ignore")
    def convert_batch(start: int) -> None:
        batch = array[start : start + batch_size]
        if offset is not None:
            batch = batch - offset
        output[start : start + batch_size] = batch if scale == 1 else batch * np.float64(scale)

    if len(array) <= batch_size:
        convert_batch(0)
    else:
        with ThreadPoolExecutor(get_cpu_count()) as executor:
            list(executor.map(convert_batch, range(0, len(array), batch_size)))
    return output
