"""Lists this machine's OpenCL devices and resolves a `--device` value."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from storyfold.errors import DeviceError
from storyfold.kernels.opencl.probe import run_probe
from storyfold.parallel import get_cpu_count


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    kind: str
    """`gpu` or `cpu`: the variant of the kernels that it runs."""
    driver: str
    compute_unit_count: int
    memory_size: int
    max_buffer_size: int
    max_work_group_size: int
    local_memory_size: int
    has_unified_memory: bool
    has_int64_atomics: bool
    has_tensor_cores: bool
    """Whether it is an NVIDIA GPU with the `mma.sync` instruction of compute capability 8.0."""

    def __str__(self) -> str:
        return f"{self.index}: {self.name} ({self.kind}, {self.memory_size / 2**30:.1f} GiB, {self.driver})"


@cache
def import_opencl() -> Any:
    """Import pyopencl, configured for programs that are loaded from binaries."""
    # Otherwise PoCL compiles each kernel again, in this process, for its work-group size.
    os.environ["POCL_WORK_GROUP_SPECIALIZATION"] = "0"
    # PoCL's default ignores the process's CPU affinity.
    os.environ.setdefault("POCL_MAX_PTHREAD_COUNT", str(get_cpu_count()))
    # pyopencl's cache is a database that costs more time than it saves here, and can be locked or read-only.
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    try:
        import pyopencl
    except ImportError as error:
        raise DeviceError(f"pyopencl cannot be loaded: {error}") from error
    return pyopencl


@cache
def load_device_handles() -> list[Any]:
    """Load the drivers into this process, and return pyopencl's devices in index order."""
    cl = import_opencl()
    try:
        platforms = cl.get_platforms()
    except cl.Error as error:
        raise DeviceError("no OpenCL runtime is installed") from error
    handles = []
    for platform in platforms:
        # A driver whose GPU is absent or inaccessible must not hide the other devices.
        with suppress(cl.Error):
            handles += platform.get_devices()
    if not handles:
        raise DeviceError("the OpenCL runtime has no device; PoCL has none if it cannot write to ~/.cache")
    return handles


@cache
def list_devices() -> list[Device]:
    """Return every device. New drivers are first loaded in a subprocess, as a faulty one can crash it."""
    run_probe(_get_driver_fingerprint(), "list")
    return [_read_device(index, handle) for index, handle in enumerate(load_device_handles())]


def find_devices(selector: str) -> list[Device]:
    """Return the devices that match `auto`, `gpu`, `cpu`, an index or part of a name, fastest first."""
    selector = selector.strip().casefold()
    devices = list_devices()
    if selector.isdecimal():
        matches = [device for device in devices if device.index == int(selector)]
    elif selector in ("auto", "gpu", "cpu"):
        matches = [device for device in devices if selector in ("auto", device.kind)]
    else:
        matches = [device for device in devices if selector in f"{device.name} {device.driver}".casefold()]
    if not matches:
        available = " and ".join(f"device {device}" for device in devices)
        raise DeviceError(f"no OpenCL device matches {selector!r}; this machine has {available}")
    return sorted(matches, key=_get_sort_key)


def get_cpu_features() -> dict[str, bool]:
    """Return whether this processor has each of the instruction sets that NumPy knows."""
    return import_module("numpy._core._multiarray_umath").__cpu_features__


def _get_sort_key(device: Device) -> tuple[bool, bool, int]:
    """Order discrete GPUs before integrated ones, and those before CPUs."""
    return device.kind != "gpu", device.has_unified_memory, -device.compute_unit_count


def _read_device(index: int, handle: Any) -> Device:
    extensions = handle.extensions.split()
    return Device(
        index=index,
        name=handle.name.strip(),
        kind="cpu" if handle.type & import_opencl().device_type.CPU else "gpu",
        driver=f"{handle.platform.name} {handle.driver_version}".strip(),
        compute_unit_count=handle.max_compute_units,
        memory_size=handle.global_mem_size,
        max_buffer_size=handle.max_mem_alloc_size,
        max_work_group_size=handle.max_work_group_size,
        local_memory_size=handle.local_mem_size,
        has_unified_memory=bool(handle.host_unified_memory),
        has_int64_atomics="cl_khr_int64_base_atomics" in extensions,
        has_tensor_cores="cl_nv_device_attribute_query" in extensions
        and handle.compute_capability_major_nv >= 8,
    )


def _get_driver_fingerprint() -> str:
    """Return a string that changes with the set of drivers that OpenCL would load."""
    icd_files = [(path.name, path.lstat().st_mtime_ns) for path in Path("/etc/OpenCL/vendors").glob("*.icd")]
    variables = [item for item in os.environ.items() if item[0].startswith(("OCL_ICD_", "OPENCL_"))]
    return repr((sys.prefix, sorted(icd_files), sorted(variables)))
