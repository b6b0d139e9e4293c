"""The labels of a device's rows during one run of k-means."""

import numpy as np

from storyfold.kernels.opencl.centroids import UPDATE_STAGES, DeviceCentroids
from storyfold.kernels.opencl.commands import Kernels, ceil_div, round_up
from storyfold.kernels.opencl.options import Stage
from storyfold.kernels.opencl.rows import (
    ELKAN_BLOCK_SIZE,
    Chunk,
    DeviceRows,
    concatenate_chunks,
    get_byte_count,
)

# Sparse rows differ in length, so each CPU core takes several blocks.
SPARSE_BLOCKS_PER_UNIT = 4
# A CPU's work-group prefetches its next block, so it needs several. More work-groups balance the load.
DENSE_WORK_GROUPS_PER_UNIT = 8
# Two blocks of quantized dense rows should fit a CPU's L2 cache.
DENSE_BLOCK_BYTES = 2**17
# Up to this many bytes of rows times tiles, one CPU core iterates faster than several can synchronize.
MAX_SERIAL_WORK = 2**20
SERIAL_STAGES = Stage.ASSIGN | Stage.ACCUMULATE | UPDATE_STAGES | Stage.COMPUTE_DISTANCES


class DeviceLabels:
    """Labels the rows, and keeps their contribution to the centroids' sums up to date.

    `fixed_point_scale` converts weighted values to the integers of the sums.
    """

    def __init__(self, rows: DeviceRows, centroids: DeviceCentroids, fixed_point_scale: float) -> None:
        self._centroids = centroids
        self._chunks = [_ChunkLabels(chunk, centroids, fixed_point_scale) for chunk in rows.chunks]
        work = (get_byte_count(rows.X) + 4 * centroids.n_features) * ceil_div(centroids.n_clusters, 16)
        self._is_serial = rows.queue.options.is_cpu and len(rows.chunks) == 1 and work <= MAX_SERIAL_WORK
        # An iteration that is enqueued after a halt costs only its launches, unless rows are streamed for it.
        self._batch_size = 1 if rows.chunks[-1].is_streamed else 8

    def run_iterations(self, max_count: int) -> None:
        """Enqueue between 1 and `max_count` iterations."""
        if self._is_serial:
            self._chunks[0].run_serial_iterations(max_count)
            return
        for _ in range(min(max_count, self._batch_size)):
            self.assign(accumulate=True)
            self._centroids.update()

    def assign(self, *, accumulate: bool = False) -> None:
        """Label each row with its nearest centroid. The bounds require one call per centroid update."""
        for chunk in self._chunks:
            chunk.assign()
            if accumulate:
                chunk.accumulate()

    def relabel(self, new_labels: dict[int, int]) -> None:
        """Give these rows these labels regardless of distance, and update the sums."""
        for chunk in self._chunks:
            chunk.relabel(new_labels)

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's label and its squared distance to that centroid."""
        labels, distances = zip(*(chunk.read() for chunk in self._chunks), strict=True)
        return concatenate_chunks(list(labels)), concatenate_chunks(list(distances))


class _ChunkLabels:
    def __init__(self, chunk: Chunk, centroids: DeviceCentroids, fixed_point_scale: float) -> None:
        self._chunk, self._queue = chunk, centroids.queue
        self._has_distances = False
        queue, options, n_samples = self._queue, self._queue.options, chunk.n_samples
        unit_count = queue.device.compute_unit_count
        if options.is_cpu and options.is_sparse:
            block_size = ceil_div(n_samples, unit_count * SPARSE_BLOCKS_PER_UNIT)
        elif centroids.has_elkan_bounds:
            block_size = ELKAN_BLOCK_SIZE
        elif options.is_cpu:
            block_size = min(DENSE_BLOCK_BYTES // (2 * centroids.n_features), ceil_div(n_samples, unit_count))
            block_size = min(round_up(max(block_size, 1), 64), options.row_block_size)
        else:
            block_size = options.row_block_size if options.is_sparse else options.work_group_size
        block_count = ceil_div(n_samples, block_size)

        self._buffers = {
            "labels": queue.allocate(round_up(n_samples, 8), np.int32, -1),
            "previous_labels": queue.allocate(round_up(n_samples, 8), np.int32, -1),
            "distances": queue.allocate(n_samples, np.float32, None),
        }
        max_group_count = unit_count * DENSE_WORK_GROUPS_PER_UNIT if options.is_cpu else block_count
        self._assignment_stages = {Stage.ASSIGN: min(block_count, max_group_count)}
        if not options.is_sparse:
            self._buffers["upper_bounds"] = queue.allocate(n_samples, np.float32)
        if centroids.has_elkan_bounds:
            bound_count = block_count * block_size * centroids.n_clusters
            self._buffers["lower_bounds"] = queue.allocate(bound_count, np.int16)
            length = min(block_count, max_group_count) * block_size * round_up(centroids.n_features, 16)
            self._buffers["row_tiles"] = queue.allocate(length, np.int16, None)
        elif not options.is_sparse:
            bound_count = block_count * block_size * centroids.group_count
            self._buffers["lower_bounds"] = queue.allocate(bound_count, np.float32)
        if not (options.is_sparse or options.is_cpu):
            self._buffers["row_lists"] = queue.allocate(2 + 2 * n_samples, np.int32)
            self._assignment_stages = {Stage.SELECT_ROWS: block_count}
            if chunk.is_quantized:
                self._assignment_stages[Stage.SCREEN_ROWS] = ceil_div(n_samples, options.screen_height)
            self._assignment_stages[Stage.ASSIGN] = ceil_div(n_samples, options.tile_height)
        self._accumulation_group_count = (
            min(unit_count, centroids.n_clusters) if options.is_cpu else block_count
        )
        scalars = {"block_size": block_size, "fixed_point_scale": fixed_point_scale}
        self._kernels = Kernels(queue, chunk.arguments | centroids.arguments | self._buffers | scalars)

    def run_serial_iterations(self, count: int) -> None:
        self._kernels.set_arguments(step_count=count)
        self._kernels.launch(SERIAL_STAGES, 1)
        self._kernels.set_arguments(step_count=1)
        self._has_distances = True

    def assign(self) -> None:
        self._has_distances = self._queue.options.is_sparse
        self._chunk.load()
        for stage, work_group_count in self._assignment_stages.items():
            self._kernels.launch(stage, work_group_count)

    def accumulate(self) -> None:
        self._kernels.launch(Stage.ACCUMULATE, self._accumulation_group_count)

    def relabel(self, new_labels: dict[int, int]) -> None:
        start, n_samples = self._chunk.start, self._chunk.n_samples
        changes = {row - start: label for row, label in new_labels.items() if 0 <= row - start < n_samples}
        if not changes:
            return
        self._has_distances = self._queue.options.is_sparse
        labels = self._queue.read(self._buffers["labels"], n_samples, np.int32).copy()
        self._queue.write(self._buffers["previous_labels"], labels)
        labels[list(changes)] = list(changes.values())
        self._queue.write(self._buffers["labels"], labels)
        if lower_bounds := self._buffers.get("lower_bounds"):
            # The bounds of a relabelled row omit its former centroid.
            self._queue.fill(lower_bounds, np.zeros(1, np.float32), lower_bounds.size)
        self._chunk.load()
        self.accumulate()

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        if not self._has_distances:
            self._chunk.load()
            self._kernels.launch(Stage.COMPUTE_DISTANCES, self._chunk.block_count)
        return (
            self._queue.read(self._buffers["labels"], self._chunk.n_samples, np.int32),
            self._queue.read(self._buffers["distances"], self._chunk.n_samples, np.float32),
        )
