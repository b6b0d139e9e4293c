"""The rows of a matrix on a device, in chunks that are resident or streamed."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from storyfold.errors import DeviceError
from storyfold.kernels.opencl.commands import Kernels, Queue, ceil_div, round_up
from storyfold.kernels.opencl.options import Stage

# The Yinyang bounds that a CPU keeps for a dense row.
MAX_GROUP_COUNT = 64
# Elkan's bounds are stored for whole blocks of this many rows.
ELKAN_BLOCK_SIZE = 32
# Labels, bounds, norm and weight, which stay on a GPU even if the row is streamed.
STATE_BYTES_PER_ROW = 40
# The share of a GPU's memory that rows can use. The rest is for the centroids and the k-means++ sample.
ROW_MEMORY_SHARE = 0.7
# Streamed rows are divided into chunks of this share of the memory for rows.
STREAMED_CHUNK_SHARE = 1 / 16
# The share of a device's memory for the bitmaps that find duplicate entries in sparse rows.
BITMAP_MEMORY_SHARE = 1 / 1024


def is_sparse(X: Any) -> bool:
    return not isinstance(X, np.ndarray)


def get_byte_count(X: Any) -> int:
    """Return the size of a float32 matrix on a device."""
    return int(X.nnz * 8 + X.shape[0] * 4 if is_sparse(X) else X.size * 4)


def get_dense_rows(X: Any, indices: np.ndarray) -> np.ndarray:
    return X[indices].toarray() if is_sparse(X) else X[indices]


def concatenate_chunks(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate, without copying a single chunk."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


class DeviceRows:
    """A float32 matrix, dense or CSR, with float32 weights or None for unit weights."""

    def __init__(self, queue: Queue, X: Any, weights: np.ndarray | None) -> None:
        self.queue, self.X, self.weights = queue, X, weights
        self.n_samples, self.n_features = X.shape
        max_chunk_size, resident_size = queue.device.max_buffer_size, float("inf")
        if not queue.options.is_cpu:
            available_size = ROW_MEMORY_SHARE * queue.device.memory_size - STATE_BYTES_PER_ROW * X.shape[0]
            if _get_resident_size(queue, X.shape, get_byte_count(X)) > available_size:
                if available_size < 4 * self.n_features / STREAMED_CHUNK_SHARE:
                    raise DeviceError(f"{queue.device.name} has too little memory")
                max_chunk_size = min(max_chunk_size, int(available_size * STREAMED_CHUNK_SHARE))
                resident_size = available_size - 2 * max_chunk_size

        self.chunks = []
        stream = Stream(queue, max_chunk_size)
        for start, end in pairwise(_split_rows(X, max_chunk_size)):
            arrays = _slice_matrix(X, start, end)
            byte_count = sum(array.nbytes for array in arrays.values())
            resident_size -= _get_resident_size(queue, (end - start, self.n_features), byte_count)
            self.chunks.append(Chunk(self, start, end, arrays, stream if resident_size < 0 else None))
        self._prepare_chunks()

    def _prepare_chunks(self) -> None:
        queue, options = self.queue, self.queue.options
        max_group_count = max(chunk.block_count for chunk in self.chunks)
        self._column_bitmaps = None
        if options.is_sparse:
            word_count = ceil_div(self.n_features, 32) * options.work_group_size // options.items_per_row
            max_size = min(int(queue.device.memory_size * BITMAP_MEMORY_SHARE), queue.device.max_buffer_size)
            max_group_count = min(max_group_count, max(1, max_size // (4 * word_count)))
            self._column_bitmaps = queue.allocate(max_group_count * word_count, np.uint32)
        for chunk in self.chunks:
            chunk.load()
            kernels = Kernels(queue, chunk.arguments | {"column_bitmaps": self._column_bitmaps})
            kernels.launch(Stage.PREPARE_ROWS, min(chunk.block_count, max_group_count))

    @cached_property
    def norms(self) -> np.ndarray:
        """The squared norms. One is -inf if a column index is invalid or repeated: no kernel may then run."""
        return concatenate_chunks(
            [self.queue.read(chunk.arguments["norms"], chunk.n_samples, np.float32) for chunk in self.chunks]
        )


class Stream:
    """Buffers that hold one streamed chunk at a time."""

    def __init__(self, queue: Queue, buffer_size: int) -> None:
        self._queue, self._buffer_size = queue, buffer_size
        self._buffers: dict[str, Any] = {}
        self._loaded_arrays: object = None

    def get_buffer(self, name: str) -> Any:
        if name not in self._buffers:
            self._buffers[name] = self._queue.allocate(self._buffer_size, np.uint8, None)
        return self._buffers[name]

    def load(self, arrays: dict[str, np.ndarray]) -> None:
        if arrays is not self._loaded_arrays:
            self._loaded_arrays = None
            for name, array in arrays.items():
                self._queue.write(self._buffers[name], array)
            self._loaded_arrays = arrays


class Chunk:
    """Rows `start` to `end`. Call `load` before launching a kernel that reads their values."""

    def __init__(
        self, rows: DeviceRows, start: int, end: int, arrays: dict[str, np.ndarray], stream: Stream | None
    ) -> None:
        queue, options = rows.queue, rows.queue.options
        self.start, self.n_samples = start, end - start
        self._stream = stream
        self._streamed_arrays = {name: array for name, array in arrays.items() if stream and name != "indptr"}
        self.arguments: dict[str, Any] = {
            name: stream.get_buffer(name) if stream and name in self._streamed_arrays else queue.upload(array)
            for name, array in arrays.items()
        }
        self.arguments |= {
            "n_samples": self.n_samples,
            "n_features": rows.n_features,
            "weights": None if rows.weights is None else queue.upload(rows.weights[start:end]),
            "norms": queue.allocate(self.n_samples, np.float32, None),
        }
        self.is_streamed = stream is not None
        self.is_quantized = options.is_quantized and not stream
        if self.is_quantized:
            # The CPU kernel reads one vector past the last row.
            length = self.n_samples * round_up(rows.n_features, options.quantized_step) + 16
            self.arguments["quantized_rows"] = queue.allocate(length, np.int16)
        self.block_count = ceil_div(self.n_samples, options.row_block_size)

    def load(self) -> None:
        if self._stream:
            self._stream.load(self._streamed_arrays)


def _split_rows(X: Any, max_buffer_size: int) -> list[int]:
    """Return the chunk boundaries at which each chunk's values, and its bounds, fit one buffer."""
    max_entry_count = min(max_buffer_size // 4, 2**30)
    max_row_count = max_entry_count // MAX_GROUP_COUNT
    boundaries = [0]
    while (start := boundaries[-1]) < X.shape[0]:
        if is_sparse(X):
            end_entry = X.indptr.dtype.type(min(int(X.indptr[start]) + max_entry_count, int(X.indptr[-1])))
            row_count = int(np.searchsorted(X.indptr, end_entry, side="right")) - 1 - start
        else:
            row_count = max_entry_count // X.shape[1]
            if row_count > ELKAN_BLOCK_SIZE:
                row_count -= row_count % ELKAN_BLOCK_SIZE
        boundaries.append(min(start + max(1, min(row_count, max_row_count)), X.shape[0]))
    return boundaries


def _slice_matrix(X: Any, start: int, end: int) -> dict[str, np.ndarray]:
    if not is_sparse(X):
        return {"values": X[start:end]}
    indptr = X.indptr[start : end + 1]
    entries = slice(indptr[0], indptr[-1])
    return {
        "values": X.data[entries],
        "indices": X.indices[entries].astype(np.int32, copy=False),
        "indptr": (indptr - indptr[0] if start else indptr).astype(np.int32, copy=False),
    }


def _get_resident_size(queue: Queue, shape: tuple[int, int], byte_count: int) -> int:
    """Add the size of the quantized copy to `byte_count`."""
    options = queue.options
    return byte_count + options.is_quantized * 2 * shape[0] * round_up(shape[1], options.quantized_step)
