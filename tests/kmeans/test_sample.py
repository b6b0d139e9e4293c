"""The k-means++ sample, which a device draws and copies."""

import numpy as np
import pytest
from scipy import sparse

from storyfold.kernels.opencl.commands import Queue
from storyfold.kernels.opencl.programs import load_program
from storyfold.kernels.opencl.rows import DeviceRows
from storyfold.kernels.opencl.sample import DeviceSample, draw_sample
from tests.kmeans import reference


@pytest.mark.parametrize("matrix_format", ["dense", "sparse"])
@pytest.mark.parametrize(
    ("device_kind", "limits"),
    [("cpu", {}), ("gpu", {}), ("cpu", {"max_buffer_size": 2**19}), ("gpu", {"memory_size": 2**21})],
)
def test_the_sample_is_an_unbiased_copy_of_rows(matrix_format, device_kind, limits):
    X, _ = reference.make_blobs(20_000, 20, 5, matrix_format=matrix_format)
    weights = (np.arange(20_000) % 4).astype(np.float32)
    queue = Queue(load_program(reference.get_device(device_kind, **limits), sparse.issparse(X)))
    with queue.guard_commands():
        rows = DeviceRows(queue, X, weights)
        mean_norm = np.average(rows.norms, weights=weights)
        indices, sample_weights = draw_sample(rows, 4000, weights.sum(), mean_norm)
        sample = DeviceSample(rows, indices[::-1], None)
        values = queue.read(sample.arguments["values"], sample.value_count, np.float32)
    assert len(indices) == pytest.approx(4000, rel=0.05)
    assert (np.diff(indices) > 0).all()
    assert weights[indices].all()
    assert sample_weights.sum() == pytest.approx(weights.sum(), rel=0.05)
    assert np.average(rows.norms[indices], weights=sample_weights) == pytest.approx(mean_norm, rel=0.03)
    expected = X[indices[::-1]]
    np.testing.assert_array_equal(values, expected.data if sparse.issparse(X) else expected.ravel())
