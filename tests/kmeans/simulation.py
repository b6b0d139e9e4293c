"""Builds the kernels with chosen options, on a device that lacks tensor cores or compiler built-ins."""

import numpy as np

from storyfold.clustering.kmeans import seeding
from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.kernels.opencl import centroids, programs
from storyfold.kernels.opencl.commands import Program
from storyfold.kernels.opencl.devices import import_opencl, load_device_handles
from storyfold.kernels.opencl.options import generate_source
from tests.kmeans import reference

OCLGRIND_MACROS = """
#pragma clang diagnostic ignored "-Weverything"
#define restrict
#define __builtin_prefetch(...) (void)0
#define __builtin_sqrtf sqrt
#define __builtin_popcount popcount
#define _Pragma(hint)
#define __builtin_ctzl(mask) (63 - clz((ulong)(mask) & -(ulong)(mask)))
"""
# The result of `mma.sync`, computed by each work-item from the operands of its whole warp.
TENSOR_CORE_EMULATION = """
typedef global const uint4 *Fragment;
#define load_fragment(address) (address)
#define MULTIPLY_FRAGMENTS(sums, top_row, bottom_row, column) \\
    emulate_mma(sums, (top_row) - lane % 4, (bottom_row) - lane % 4, (column) - lane + lane % 4 * 8)
void emulate_mma(float *sums, global const uint4 *top, global const uint4 *bottom,
                 global const uint4 *columns) {
    for (int i = 0; i < 4; i++) {
        global const half *row = (global const half *)(i / 2 ? bottom : top);
        global const half *column = (global const half *)(columns + i % 2 * 4);
        for (int v = 0; v < 8; v++) sums[i] += dot(vload_half4(v, row), vload_half4(v, column));
    }
}
"""


def build_program(device, options, macros=""):
    cl = import_opencl()
    source = macros + TENSOR_CORE_EMULATION * bool(options.row_fragment_count) + generate_source(options)
    context = cl.Context([load_device_handles()[device.index]])
    return Program(device, options, cl.Program(context, source).build().binaries[0])


def check_fits(options):
    device = reference.get_device("cpu" if options.is_cpu else "gpu")
    program = build_program(device, options, OCLGRIND_MACROS)
    programs._load_program_or_error = lambda *_: program
    matrix_format = "sparse" if options.is_sparse else "dense"
    X, _ = reference.make_blobs(70, 35, 66, matrix_format=matrix_format, cluster_std=0.1)
    solver = KMeansSolver(X, np.linspace(1, 2, 70), device=device)
    assert solver.device_description == "OpenCL: Oclgrind Simulator"
    seeding.MIN_SAMPLE_SIZE, seeding.SAMPLES_PER_CLUSTER = 40, 1
    assert len(set(solver.fit(3, max_iter=2).labels)) == 3
    has_elkan_bounds = options.is_cpu and not options.is_sparse
    for min_feature_count in (256, 1) if has_elkan_bounds else (256,):
        centroids.MIN_ELKAN_FEATURE_COUNT = min_feature_count
        labels = solver.fit(66, init=reference.to_dense(X[:66]), max_iter=1).labels
        assert labels.tolist() == list(np.arange(70) % 66)
