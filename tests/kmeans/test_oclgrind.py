"""Oclgrind finds the data races and invalid accesses that PoCL hides by running work-items in sequence."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from storyfold.kernels.opencl.options import BuildOptions
from tests.support import require_dependency

FIT_SCRIPT = """
import sys
from tests.kmeans import simulation
from storyfold.kernels.opencl.options import BuildOptions

simulation.check_fits(eval(sys.argv[1]))
"""


@pytest.mark.parametrize(
    "options",
    [
        BuildOptions(is_cpu=True, is_sparse=False),
        BuildOptions(is_cpu=True, is_sparse=False, uses_avx512=True),
        BuildOptions(is_cpu=True, is_sparse=True),
        BuildOptions(False, False, work_group_size=128, tile_width=64, tile_depth=16, has_int64_atomics=True),
        BuildOptions(False, False, work_group_size=32, tile_width=32, tile_depth=8, row_fragment_count=2),
        BuildOptions(False, True, work_group_size=128, tile_width=64),
        BuildOptions(False, True, work_group_size=32, tile_width=32, has_int64_atomics=True),
    ],
    ids=lambda options: "-".join(str(int(value)) for value in vars(options).values()),
)
def test_the_kernels_have_no_race_and_stay_within_their_buffers(options):
    require_dependency(shutil.which("oclgrind"), "Oclgrind is not installed")
    command = [
        "oclgrind",
        "--data-races",
        "--uniform-writes",
        sys.executable,
        "-c",
        FIT_SCRIPT,
        repr(options),
    ]
    process = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert (process.returncode, process.stderr[:3000]) == (0, "")
