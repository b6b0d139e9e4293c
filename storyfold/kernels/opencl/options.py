"""The build options of the kernels, and the source code that they produce."""

import re
from dataclasses import asdict, dataclass, replace
from enum import IntFlag, auto
from functools import cache
from importlib.resources import files

from storyfold.kernels.opencl.devices import Device, get_cpu_features

# The number of k-means++ candidates that one float16 holds.
MAX_TRIAL_COUNT = 16
SEEDING_BLOCK_SIZE = 256
FEATURE_BLOCK_SIZE = 256
# Squared norms below this can be summed in float32 without overflow.
MAX_NORM = 1e24


class Stage(IntFlag):
    """The functions that the kernels run, in execution order. Each is named after its OpenCL function."""

    PREPARE_ROWS = auto()
    DRAW_SAMPLE = auto()
    GATHER_SAMPLE = auto()
    DRAW_CANDIDATES = auto()
    SCORE_CANDIDATES = auto()
    SELECT_ROWS = auto()
    SCREEN_ROWS = auto()
    ASSIGN = auto()
    ACCUMULATE = auto()
    SUM_FEATURES = auto()
    FIND_EMPTY_CLUSTERS = auto()
    MOVE_CENTROIDS = auto()
    FINISH_ITERATION = auto()
    COMPUTE_DISTANCES = auto()


@dataclass(frozen=True)
class BuildOptions:
    """Each field and each of the `DERIVED_CONSTANTS` is a macro of the same name in upper case."""

    is_cpu: bool
    is_sparse: bool
    work_group_size: int = 1
    tile_width: int = 16
    """The centroids in a tile: 32 or 64 on a GPU. For sparse rows on a CPU it is chosen at run time."""
    tile_depth: int = 16
    """The features that a GPU stages in local memory at a time."""
    row_fragment_count: int = 0
    """The fragments of 16 rows that a warp multiplies on tensor cores, or 0 not to use tensor cores."""
    has_int64_atomics: bool = False
    uses_avx512: bool = False
    """Whether a CPU multiplies dense rows in batches that need 32 registers of 512 bits."""

    DERIVED_CONSTANTS = (
        "items_per_row",
        "row_block_size",
        "sparse_segment_length",
        "is_quantized",
        "quantized_step",
    )

    @property
    def items_per_row(self) -> int:
        return 1 if self.is_cpu else self.tile_width // 4

    @property
    def row_block_size(self) -> int:
        return 512 if self.is_cpu else self.work_group_size // self.items_per_row

    @property
    def sparse_segment_length(self) -> int:
        return 256 if self.is_cpu else 16 * self.work_group_size

    @property
    def is_quantized(self) -> bool:
        return not self.is_sparse and (self.is_cpu or self.row_fragment_count > 0)

    @property
    def quantized_step(self) -> int:
        """The quantized features that one instruction multiplies for each row and centroid."""
        return 2 if self.is_cpu else 32

    @property
    def tile_height(self) -> int:
        """The dense rows that a GPU work-group multiplies by a tile in float32."""
        return 8 * self.row_block_size

    @property
    def screen_height(self) -> int:
        """The dense rows that a GPU work-group multiplies by a tile on tensor cores."""
        return self.work_group_size // 2 * self.row_fragment_count

    def get_scratch_sizes(self) -> dict[Stage, int]:
        """Return the stages of this build, each with the floats of local memory that it uses on a GPU."""
        sizes = dict.fromkeys(Stage, self.work_group_size + 2)
        sizes[Stage.SCORE_CANDIDATES] = self.work_group_size * MAX_TRIAL_COUNT
        sizes[Stage.SCREEN_ROWS] = 12 * self.screen_height
        if self.is_sparse:
            sizes[Stage.ASSIGN] = 2 * self.work_group_size
            del sizes[Stage.COMPUTE_DISTANCES]
        else:
            staging_size = self.tile_depth * (self.tile_height + 4 + self.tile_width)
            sizes[Stage.ASSIGN] = max(staging_size, 3 * self.items_per_row * (self.tile_height + 1))
        if self.is_cpu or self.is_sparse:
            del sizes[Stage.SELECT_ROWS]
        if not self.row_fragment_count:
            del sizes[Stage.SCREEN_ROWS]
        return sizes


def list_build_options(device: Device, is_sparse: bool) -> list[BuildOptions]:
    """Return the options that the device's limits allow, fastest first. The first that works is used."""
    if device.kind == "cpu":
        portable = BuildOptions(is_cpu=True, is_sparse=is_sparse)
        prefers_avx512 = not is_sparse and get_cpu_features().get("AVX512BW")
        return [replace(portable, uses_avx512=True), portable] if prefers_avx512 else [portable]
    candidates = [
        BuildOptions(False, is_sparse, size, tile_width=64, has_int64_atomics=device.has_int64_atomics)
        for size in (128, 64, 32)
    ]
    if device.has_tensor_cores and not is_sparse:
        candidates.insert(0, replace(candidates[0], row_fragment_count=2))
    return [
        options
        for options in candidates
        if options.work_group_size <= device.max_work_group_size
        and 4 * max(options.get_scratch_sizes().values()) <= device.local_memory_size
    ]


def generate_source(options: BuildOptions) -> str:
    constants = asdict(options) | {name: getattr(options, name) for name in options.DERIVED_CONSTANTS}
    macros: dict[str, object] = {name.upper(): int(value) for name, value in constants.items()}
    macros |= {
        "MAX_TRIAL_COUNT": MAX_TRIAL_COUNT,
        "SEEDING_BLOCK_SIZE": SEEDING_BLOCK_SIZE,
        "FEATURE_BLOCK_SIZE": FEATURE_BLOCK_SIZE,
        "MAX_NORM": f"{MAX_NORM}f",
        "FOR_EACH_STAGE(X)": " ".join(
            f"X({get_stage_name(stage)}, {stage.value}, {size})"
            for stage, size in options.get_scratch_sizes().items()
        ),
    }
    names = ["parameters", "common", *["simd"] * options.is_cpu, "rows"]
    if options.is_cpu and not options.is_sparse:
        names += ["intervals_cpu", "elkan_cpu", "yinyang_cpu"]
    names.append(f"assign_{'sparse' if options.is_sparse else 'dense'}_{'cpu' if options.is_cpu else 'gpu'}")
    if options.row_fragment_count:
        names.append("screen_dense_gpu")
    names += ["accumulate", "centroids", "sample", "seeding", "kernels"]
    return "".join(
        [*(f"#define {name} {value}\n" for name, value in macros.items()), *map(_read_file, names)]
    )


def get_stage_name(stage: Stage) -> str:
    return str(stage.name).lower().replace("|", " + ")


@cache
def get_parameter_types() -> dict[str, str]:
    """Return the OpenCL type of each kernel parameter by name, in order."""
    parameters = re.findall(r"^ +X\((.+), (\w+)\)", _read_file("parameters"), re.MULTILINE)
    return {name: type_name for type_name, name in parameters}


def _read_file(name: str) -> str:
    return (files("storyfold.kernels.opencl") / "cl" / f"{name}.cl").read_text(encoding="utf-8")
