"""What every benchmark shares: input files, timing and table output."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

STORYFOLD = [sys.executable, "-m", "storyfold"]
# A process inherits its parent's peak memory, so a small intermediate process starts the command.
_STOPWATCH = [sys.executable, "-S", Path(__file__).with_name("_stopwatch.py")]


@dataclass(frozen=True)
class Usage:
    """The resource usage of a command, including its children."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak resident memory of its largest process."""
    output: str


@dataclass(frozen=True)
class Bench:
    """The context passed to each benchmark case."""

    scale: float

    @property
    def data(self) -> Path:
        if not os.environ.get("STORYFOLD_DATA"):
            sys.exit("Set STORYFOLD_DATA to the directory of evaluation data; see docs/benchmarks.md.")
        return Path(os.environ["STORYFOLD_DATA"]).resolve()

    @property
    def scratch(self) -> Path:
        """A directory for generated inputs, kept between runs."""
        directory = Path(
            os.environ.get("STORYFOLD_SCRATCH") or Path(__file__).parents[1] / "build" / "benchmarks"
        )
        directory.mkdir(parents=True, exist_ok=True)
        return directory.resolve()

    def scale_size(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def get_cached_file(self, name: str, build: Callable[[Path], object]) -> Path:
        """Return the scratch file of this name, which `build(path)` writes once. Put its size in its name."""
        path = self.scratch / name
        if not path.exists():
            with tempfile.TemporaryDirectory(dir=self.scratch) as directory:
                build(Path(directory, name))
                Path(directory, name).rename(path)
        return path

    def add_row(self, measure: str, ours: str, peer: str = "", target: str = "") -> None:
        print(f"| {measure} | {ours} | {peer} | {target} |", flush=True)

    def add_note(self, text: str) -> None:
        """Print how an input was made, or what a figure leaves out."""
        print(f"| *{text}* | | | |", flush=True)


def measure_command(command: Sequence[object], **options: Any) -> Usage:
    """Run a command, which must succeed. `options` go to `Popen`."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile("w+") as errors:
        arguments = [str(word) for word in command]
        process = subprocess.run([*_STOPWATCH, *arguments], stdout=output, stderr=errors, **options)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(arguments)} failed:\n{errors.read()[-4000:]}")
        seconds, cpu_seconds, kilobytes = map(float, errors.read().rpartition("\0")[2].split())
        return Usage(seconds, cpu_seconds, kilobytes / 1024, output.read())


def measure_best_time(run_count: int, function: Callable[[], object]) -> float:
    """Return the minimum wall time of `run_count` calls, in seconds."""
    times = []
    for _ in range(run_count):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)
