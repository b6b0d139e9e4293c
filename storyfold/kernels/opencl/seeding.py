"""Greedy k-means++ on a device, with no host synchronization between its steps."""

import numpy as np

from storyfold.kernels.opencl.commands import Kernels, ceil_div
from storyfold.kernels.opencl.labels import MAX_SERIAL_WORK
from storyfold.kernels.opencl.options import MAX_TRIAL_COUNT, SEEDING_BLOCK_SIZE, Stage
from storyfold.kernels.opencl.sample import DeviceSample


def draw_seed_indices(sample: DeviceSample, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Return `n_clusters` of `sample.indices`."""
    queue = sample.queue
    trial_count = min(2 + int(np.log(n_clusters)), MAX_TRIAL_COUNT)
    block_count = ceil_div(sample.n_samples, SEEDING_BLOCK_SIZE)
    # One more step selects the best candidate of the last.
    step_count = n_clusters + 1
    # The first seed is drawn by weight alone.
    weights = np.ones(sample.n_samples, np.float32) if sample.weights is None else sample.weights
    block_weights = np.add.reduceat(weights, np.arange(block_count) * SEEDING_BLOCK_SIZE)
    arguments = {
        "trial_count": trial_count,
        "distances": queue.allocate(sample.n_samples * MAX_TRIAL_COUNT, np.float32, None),
        "potentials": queue.allocate_copy(block_weights.repeat(MAX_TRIAL_COUNT)),
        "random_values": queue.upload(rng.random(step_count * trial_count, np.float32)),
        "candidates": queue.allocate(step_count * (MAX_TRIAL_COUNT + 1), np.int32),
        "tiles": queue.allocate(sample.n_features * MAX_TRIAL_COUNT, np.float32),
        "slot_norms": queue.allocate(MAX_TRIAL_COUNT, np.float32),
    }
    kernels = Kernels(queue, sample.arguments | arguments)
    if queue.options.is_cpu and 4 * sample.value_count * (1 + queue.options.is_sparse) <= MAX_SERIAL_WORK:
        kernels.set_arguments(step_count=step_count)
        kernels.launch(Stage.DRAW_CANDIDATES | Stage.SCORE_CANDIDATES, 1)
    else:
        for step in range(step_count):
            kernels.set_arguments(first_step=step)
            kernels.launch(Stage.DRAW_CANDIDATES, 1 if queue.options.is_cpu else trial_count)
            if step < n_clusters:
                kernels.launch(Stage.SCORE_CANDIDATES, block_count)
    candidates = queue.read(arguments["candidates"], step_count * (MAX_TRIAL_COUNT + 1), np.int32)
    candidates = candidates.reshape(step_count, -1)
    return sample.indices[candidates[np.arange(n_clusters), candidates[1:, -1]]]
