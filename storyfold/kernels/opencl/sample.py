"""A weighted sample of a device's rows, drawn and copied on that device."""

import numpy as np

from storyfold.kernels.opencl.commands import Kernels, ceil_div
from storyfold.kernels.opencl.options import SEEDING_BLOCK_SIZE, Stage
from storyfold.kernels.opencl.rows import DeviceRows, is_sparse

DRAW_DTYPE = np.dtype([("row", np.int32), ("weight", np.float32)])


def draw_sample(
    rows: DeviceRows, expected_size: int, total_weight: float, mean_norm: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ascending indices and the weights of at most about `expected_size` rows.

    Half of the draws are in proportion to squared norm, as in a lightweight coreset, so that a small, distant
    cluster is sampled. The weights undo that bias. The same rows always give the same sample.
    """
    queue, indices, weights = rows.queue, [], []
    for chunk in rows.chunks:
        buffer = queue.allocate(1 + chunk.n_samples, DRAW_DTYPE, None)
        queue.fill(buffer, np.zeros(1, np.int32), 4)
        arguments = {
            "draws": buffer,
            "first_row": chunk.start % 2**31,
            "sample_rate": expected_size / (2 * total_weight),
            "mean_norm": mean_norm,
        }
        kernels = Kernels(queue, chunk.arguments | arguments)
        kernels.launch(Stage.DRAW_SAMPLE, ceil_div(chunk.n_samples, SEEDING_BLOCK_SIZE))
        (count,) = queue.read(buffer, 1, np.int32)
        draws = queue.read(buffer, 1 + count, DRAW_DTYPE)[1:]
        order = draws["row"].argsort()
        indices.append(draws["row"][order].astype(np.int64) + chunk.start)
        weights.append(draws["weight"][order])
    return np.concatenate(indices), np.concatenate(weights)


def compute_indptr(rows: DeviceRows, indices: np.ndarray) -> np.ndarray:
    """Return the offset of each of these rows in a copy of them, followed by the number of values."""
    if not is_sparse(rows.X):
        return np.arange(len(indices) + 1) * rows.n_features
    return np.concatenate([[0], np.cumsum(rows.X.indptr[indices + 1] - rows.X.indptr[indices])])


class DeviceSample:
    """A copy of the rows at `indices`, which must fit one buffer. `weights` is None for unit weights."""

    def __init__(self, rows: DeviceRows, indices: np.ndarray, weights: np.ndarray | None) -> None:
        queue, indptr = rows.queue, compute_indptr(rows, indices)
        self.queue, self.indices, self.weights = queue, indices, weights
        self.n_samples, self.n_features, self.value_count = len(indices), rows.n_features, int(indptr[-1])
        buffers = {
            "values": queue.allocate(max(self.value_count, 1), np.float32, None),
            "norms": queue.allocate(self.n_samples, np.float32, None),
        }
        if is_sparse(rows.X):
            buffers["indices"] = queue.allocate(max(self.value_count, 1), np.int32, None)
            buffers["indptr"] = queue.upload(indptr.astype(np.int32))
        self.arguments = buffers | {
            "n_samples": self.n_samples,
            "n_features": self.n_features,
            "weights": None if weights is None else queue.upload(weights),
        }
        targets = {f"sample_{name}": buffer for name, buffer in buffers.items()}
        # A CPU reads each list of rows in place, after `launch` has returned.
        self._row_lists = []
        for chunk in rows.chunks:
            chunk_rows = np.where(indices < chunk.start + chunk.n_samples, indices - chunk.start, -1)
            self._row_lists.append(queue.upload(chunk_rows.clip(-1).astype(np.int32)))
            arguments = {"sample_size": self.n_samples, "sample_rows": self._row_lists[-1]}
            chunk.load()
            Kernels(queue, chunk.arguments | targets | arguments).launch(
                Stage.GATHER_SAMPLE, ceil_div(self.n_samples, queue.options.row_block_size)
            )
