"""Runs fits with the OpenCL kernels."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from storyfold.clustering.kmeans.dask_labels import DaskLabels, DaskRows
from storyfold.clustering.kmeans.lloyd import Labels, run_lloyd
from storyfold.clustering.kmeans.parameters import KMeansParameters, KMeansResult
from storyfold.clustering.kmeans.precision import RESOLUTION, check_resolution
from storyfold.clustering.kmeans.preprocessing import compute_weighted_sum, prepare_rows
from storyfold.clustering.kmeans.seeding import KMeansPlusPlus, draw_random_centroids
from storyfold.kernels.opencl.centroids import DeviceCentroids
from storyfold.kernels.opencl.commands import Queue
from storyfold.kernels.opencl.devices import Device
from storyfold.kernels.opencl.labels import DeviceLabels
from storyfold.kernels.opencl.programs import load_program
from storyfold.kernels.opencl.rows import get_byte_count, is_sparse

if TYPE_CHECKING:
    from distributed import Client

# `auto` prefers the CPU for a smaller matrix, whose fit takes less time than a GPU's set-up.
MIN_GPU_BYTE_COUNT = 2**20


class OpenCLBackend:
    """With a Dask client, `device` selects each worker's device, and a local one updates the centroids."""

    def __init__(
        self, X: Any, weights: np.ndarray | None, device: str | Device, client: Client | None
    ) -> None:
        selector = "auto" if client else device
        prefer_cpu = selector == "auto" and get_byte_count(X) < MIN_GPU_BYTE_COUNT
        self._queue = Queue(load_program(selector, is_sparse(X), prefer_cpu=prefer_cpu))
        self.is_local_cpu = not client and self._queue.options.is_cpu
        self._X = X
        with self._queue.guard_commands():
            self._prepared = prepare_rows(self._queue, X, weights)
        rows = self._prepared.rows
        self._kmeans_plusplus = KMeansPlusPlus(self._prepared)
        self._create_labels: Callable[[DeviceCentroids, float], Labels]
        if client:
            dask_rows = DaskRows(client, rows.X, rows.weights, device)
            self._create_labels = partial(DaskLabels, dask_rows)
            self.device_description = f"OpenCL: {dask_rows.device_description}"
        else:
            self._create_labels = partial(DeviceLabels, rows)
            self.device_description = f"OpenCL: {self._queue.device.name}"

    def fit(self, parameters: KMeansParameters) -> KMeansResult:
        rng = np.random.default_rng(parameters.seed) if isinstance(parameters.init, str) else None
        best = self._run_once(parameters, rng)
        for _ in range(parameters.n_init - 1):
            # The same partition under permuted labels has the same inertia, up to rounding.
            if (result := self._run_once(parameters, rng)).inertia < best.inertia * (1 - 1e-6):
                best = result
        return best

    def _run_once(self, parameters: KMeansParameters, rng: Any) -> KMeansResult:
        prepared, rows = self._prepared, self._prepared.rows
        with self._queue.guard_commands():
            initial_centroids = self._initialize_centroids(parameters, rng)
            device_centroids = DeviceCentroids(
                self._queue, initial_centroids, parameters.tol, prepared.mean_norm
            )
            device_labels = self._create_labels(device_centroids, prepared.fixed_point_scale)
            n_iter = run_lloyd(rows, device_centroids, device_labels, parameters.max_iter)
            labels, distances = device_labels.read()
            centroids = device_centroids.read() if n_iter else initial_centroids
        inertia = compute_weighted_sum(distances, rows.weights)
        # The check reads every label, so float32 input gets it only if the clusters are small overall.
        is_narrowed = not np.can_cast(self._X.dtype, np.float32)
        if is_narrowed or inertia < 100 * RESOLUTION * prepared.mean_norm * prepared.total_weight:
            check_resolution(self._X, rows, centroids, labels, distances)
        inertia *= prepared.weight_unit / prepared.scale / prepared.scale
        return KMeansResult(
            labels, prepared.inverse_transform(centroids), inertia, n_iter, self.device_description
        )

    def _initialize_centroids(self, parameters: KMeansParameters, rng: Any) -> np.ndarray:
        if not isinstance(parameters.init, str):
            return self._prepared.transform(parameters.init)
        if parameters.init == "random":
            return draw_random_centroids(self._prepared.rows, parameters.n_clusters, rng)
        return self._kmeans_plusplus.draw_centroids(parameters.n_clusters, rng)
