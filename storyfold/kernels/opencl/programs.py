"""Loads the k-means kernels for a device and a matrix format, building them on first use."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import cache, partial

from storyfold.errors import DeviceError
from storyfold.kernels.opencl.check import check_program
from storyfold.kernels.opencl.commands import Program
from storyfold.kernels.opencl.devices import (
    Device,
    find_devices,
    get_cpu_features,
    import_opencl,
    list_devices,
    load_device_handles,
)
from storyfold.kernels.opencl.options import BuildOptions, generate_source, list_build_options
from storyfold.kernels.opencl.probe import run_probe

_build_lock = threading.Lock()


def load_program(selector: str | Device, is_sparse: bool, *, prefer_cpu: bool = False) -> Program:
    """Return the program of the fastest matching device on which the kernels pass the check."""
    if _get_owner_pid() != os.getpid():
        raise DeviceError("OpenCL cannot be used after a fork; start processes with `spawn`")
    messages = []
    with _build_lock:
        devices = [selector] if isinstance(selector, Device) else find_devices(selector)
        for device in sorted(devices, key=lambda device: prefer_cpu and device.kind != "cpu"):
            result = _load_program_or_error(device, is_sparse)
            if isinstance(result, Program):
                return result
            messages.append(result)
    raise DeviceError("; ".join(dict.fromkeys(messages)))


def preload_program(selector: str = "auto", is_sparse: bool = False) -> None:
    """Load a program ahead of a fit, typically in a background thread. The fit reports any failure."""
    with suppress(DeviceError):
        load_program(selector, is_sparse)


def compile_kernels() -> None:
    """Build, check and cache every variant of the kernels for every device. Failures are ignored."""
    with suppress(DeviceError):
        for device in list_devices():
            for is_sparse in False, True:
                preload_program(str(device.index), is_sparse)


def describe_devices() -> Iterator[str]:
    """Check each device's dense and sparse kernels against NumPy, and yield a line for each device."""
    for device in list_devices():
        try:
            for is_sparse in False, True:
                check_program(load_program(device, is_sparse))
        except DeviceError as error:
            yield f"{device}: unusable, as {error}"
        else:
            yield f"{device}: ready"


def build_program(device: Device, candidates: list[BuildOptions]) -> Program:
    """Return the program for the first of `candidates` that builds and passes the check."""
    # A home directory can be shared by machines with different processors.
    cache_key = repr((load_device_handles()[device.index].platform.version, get_cpu_features()))
    # The limits that do not affect the build are fixed: PoCL's vary with free memory and thread count.
    properties = asdict(device) | {"compute_unit_count": 2, "memory_size": 2**30, "max_buffer_size": 2**27}
    request = json.dumps(
        [properties, [(asdict(options), generate_source(options)) for options in candidates]]
    )
    build = partial(run_probe, cache_key, "build", request)
    output = build()
    try:
        return Program(device, candidates[output[0]], output[1:])
    except import_opencl().Error:
        # A driver distinguishes more machines than `cache_key` does, and rejects another machine's binary.
        output = build(refresh=True)
        return Program(device, candidates[output[0]], output[1:])


@cache
def _get_owner_pid() -> int:
    """Return the ID of the process that first used OpenCL."""
    return os.getpid()


@cache
def _load_program_or_error(device: Device, is_sparse: bool) -> Program | str:
    """Return the program or an error message, so that a process attempts each build only once."""
    try:
        return build_program(device, list_build_options(device, is_sparse))
    except (DeviceError, import_opencl().Error) as error:
        return str(error).partition("\n")[0]
