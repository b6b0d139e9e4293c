"""k-means and its peers: whole `fit` calls on host arrays, with equal initial centroids and `max_iter`."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster

from benchmarks import kmeans_inputs as inputs
from benchmarks import kmeans_peers as peers
from benchmarks.harness import Bench, measure_best_time, measure_command
from storyfold import KMeans
from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.kernels.opencl.commands import profile_commands
from storyfold.kernels.opencl.devices import find_devices, list_devices

SPARSE_MAX_ITER, DENSE_MAX_ITER = {42: 20, 518: 4}, 50
DENSE_TARGETS = {42: "4×", 518: "7×"}
MAX_INERTIA_DIFFERENCE = 0.001
# A fit is repeated at least twice, and for about REPEAT_SECONDS, unless it takes over MAX_REPEATED_SECONDS.
REPEAT_SECONDS, MAX_REPEATED_SECONDS = 1.0, 3.0

Fitter = Callable[[Any, np.ndarray, int], peers.FitResult]


def draw_init(X: Any, n_clusters: int) -> np.ndarray:
    rows = X[np.random.default_rng(0).choice(X.shape[0], n_clusters, replace=False)]
    return rows.toarray() if sparse.issparse(rows) else rows


def fit_storyfold(X: Any, init: np.ndarray, max_iter: int, device: str = "cpu") -> peers.FitResult:
    model = KMeans(len(init), init=init, n_init=1, max_iter=max_iter, tol=0, device=device).fit(X)
    if not model.device_.startswith("OpenCL"):
        sys.exit(model.device_)
    return model.labels_, model.cluster_centers_


def compute_inertia(X: Any, labels: np.ndarray, centroids: np.ndarray) -> float:
    """Compute the inertia in the same way for every library. `X` is float64."""
    centroids, n_samples = centroids.astype(np.float64), len(labels)
    members = sparse.csr_array(
        (np.ones(n_samples), (labels, np.arange(n_samples))), (len(centroids), n_samples)
    )
    values = X.data if sparse.issparse(X) else X.ravel()
    products = (sparse.csr_array(members @ X) * centroids).sum()
    return values @ values - 2 * products + members.sum(1) @ np.square(centroids).sum(1)


def measure_fit(fit: Callable[[], Any], *, needs_warm_up: bool = False) -> tuple[float, Any]:
    """Return the shortest time of several calls, and the first result."""
    if needs_warm_up:
        fit()
    # The thread pool of the previous library keeps spinning for a while.
    time.sleep(0.3)
    start = time.perf_counter()
    result = fit()
    seconds = time.perf_counter() - start
    if seconds <= MAX_REPEATED_SECONDS:
        seconds = min(seconds, measure_best_time(max(2, int(REPEAT_SECONDS / seconds)), fit))
    return seconds, result


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def format_shape(X: Any) -> str:
    return f"{'Sparse' if sparse.issparse(X) else 'Dense'} {X.shape[0]:,} × {X.shape[1]:,}"


def compare_fits(
    bench: Bench,
    X: Any,
    n_clusters: int,
    max_iter: int,
    fitters: dict[str, Fitter],
    target: str,
    device: str = "cpu",
) -> None:
    """Print Storyfold's time, and each peer's time, its ratio to that, and the difference in inertia."""
    init = draw_init(X, n_clusters)
    fit = partial(fit_storyfold, X, init, max_iter, device)
    fit_storyfold(X[:1], init[:1], 1, device)
    seconds, result = measure_fit(fit)
    X_float64 = X.astype(np.float64)
    inertia = compute_inertia(X_float64, *result)
    comparisons = []
    for name, fitter in fitters.items():
        # The GPU peers load or compile their kernels in the first call.
        needs_warm_up = fitter in (peers.fit_pytorch, peers.fit_flash_kmeans)
        peer_seconds, result = measure_fit(partial(fitter, X, init, max_iter), needs_warm_up=needs_warm_up)
        difference = inertia / compute_inertia(X_float64, *result) - 1
        ratio = (
            f"{peer_seconds / seconds:.1f}×"
            if abs(difference) <= MAX_INERTIA_DIFFERENCE
            else "DIFFERENT RESULT"
        )
        comparisons.append(f"{name} {format_seconds(peer_seconds)}: {ratio}, inertia {difference:+.4%}")
    title = f"{format_shape(X)}, k={n_clusters}, max_iter={max_iter}"
    bench.add_row(title, format_seconds(seconds), "; ".join(comparisons), target)
    if seconds > 0.005:
        bench.add_note(format_profile(fit))


def format_profile(fit: Callable[[], Any]) -> str:
    """List the time of each kernel and transfer in one more call, from OpenCL's events."""
    with profile_commands() as seconds:
        fit()
    return ", ".join(
        f"{name} {format_seconds(seconds[name])}" for name in sorted(seconds, key=seconds.get)[::-1]
    )


def get_dense_cpu_peers() -> dict[str, Fitter]:
    return {"scikit-learn": peers.fit_sklearn} | ({"faiss": peers.fit_faiss} if find_spec("faiss") else {})


def measure_sparse(bench: Bench) -> None:
    bench.add_note(
        f"Sparse rows are the tf-idf of {inputs.get_corpus_name()} articles. `init` is k random rows."
    )
    X = inputs.load_sparse_articles(bench)
    for n_clusters, target in (42, "5×"), (518, "8×"):
        compare_fits(
            bench, X, n_clusters, SPARSE_MAX_ITER[n_clusters], {"scikit-learn": peers.fit_sklearn}, target
        )


def measure_dense(bench: Bench) -> None:
    bench.add_note(f"Dense rows are the unit LSA vectors of {inputs.get_corpus_name()} paragraphs.")
    X = inputs.load_dense_paragraphs(bench)
    for n_clusters, target in DENSE_TARGETS.items():
        compare_fits(bench, X, n_clusters, DENSE_MAX_ITER, get_dense_cpu_peers(), target)


def measure_wide(bench: Bench) -> None:
    """Measure at the dimensions of sentence embeddings."""
    for n_features in 384, 768:
        X = inputs.load_dense_paragraphs(bench, n_features, step=4)
        for n_clusters, target in DENSE_TARGETS.items():
            if n_clusters <= len(X):
                compare_fits(bench, X, n_clusters, DENSE_MAX_ITER, get_dense_cpu_peers(), target)


def measure_small(bench: Bench) -> None:
    X = inputs.load_sparse_articles(bench, inputs.MIN_ROW_COUNT)
    dense = inputs.compute_lsa(X)
    for matrix in X, X[:20], dense, dense[:200], dense[:10, :2].copy():
        max_iter = SPARSE_MAX_ITER[42] if sparse.issparse(matrix) else DENSE_MAX_ITER
        compare_fits(bench, matrix, 2, max_iter, {"scikit-learn": peers.fit_sklearn}, "no slower", "auto")


def measure_defaults(bench: Bench) -> None:
    """Each library draws its own k-means++ seeds and stops at its own tolerance."""
    for X in inputs.load_sparse_articles(bench), inputs.load_dense_paragraphs(bench):
        (seconds, model), (peer_seconds, peer) = (
            measure_fit(partial(estimator.fit, X))
            for estimator in (KMeans(42, random_state=0, device="cpu"), cluster.KMeans(42, random_state=0))
        )
        bench.add_row(
            f"{format_shape(X)}, k=42, default settings",
            f"{format_seconds(seconds)}, {model.n_iter_} iterations: {peer_seconds / seconds:.1f}×, "
            f"inertia {model.inertia_ / peer.inertia_ - 1:+.2%}",
            f"scikit-learn {format_seconds(peer_seconds)}, {peer.n_iter_} iterations",
        )


def measure_first_run(bench: Bench) -> None:
    def get_command(module: str) -> list[str]:
        return [
            sys.executable,
            "-c",
            f"import numpy; from {module} import KMeans; KMeans(2).fit(numpy.eye(9))",
        ]

    with tempfile.TemporaryDirectory() as directory:
        environment = {**os.environ, "XDG_CACHE_HOME": directory}
        first, *later = (measure_command(get_command("storyfold"), env=environment).seconds for _ in range(4))
    peer_seconds = min(measure_command(get_command("sklearn.cluster")).seconds for _ in range(3))
    bench.add_row("A script that fits nine rows: first run, which builds the kernels", format_seconds(first))
    bench.add_row(
        "The same script, later runs",
        format_seconds(min(later)),
        f"scikit-learn {format_seconds(peer_seconds)}",
    )


def measure_dask(bench: Bench) -> None:
    from tests.support import start_loopback_cluster

    def measure_solver(
        X: Any, n_clusters: int, max_iter: int, scheduler: str | None
    ) -> tuple[float, float, Any]:
        start = time.perf_counter()
        with KMeansSolver(X, device="cpu", scheduler=scheduler) as solver:
            upload_seconds = time.perf_counter() - start
            fit = partial(solver.fit, n_clusters, init=draw_init(X, n_clusters), max_iter=max_iter, tol=0)
            return upload_seconds, *measure_fit(fit)

    bench.add_note(
        "Two Dask workers on loopback share the cores of one process, so the difference is overhead."
    )
    dense, articles = inputs.load_dense_paragraphs(bench), inputs.load_sparse_articles(bench)
    with start_loopback_cluster() as workers:
        for case in (
            (dense, 42, DENSE_MAX_ITER),
            (dense, 518, DENSE_MAX_ITER),
            (articles, 42, SPARSE_MAX_ITER[42]),
        ):
            _, local_seconds, expected = measure_solver(*case, None)
            upload_seconds, seconds, actual = measure_solver(*case, workers.scheduler_address)
            is_identical = np.array_equal(actual.centroids, expected.centroids)
            is_identical &= actual.device_description.endswith("workers")
            bench.add_row(
                f"{format_shape(case[0])}, k={case[1]}, {actual.n_iter} iterations on two Dask workers",
                f"{format_seconds(upload_seconds)} to send the rows, then {format_seconds(seconds)}: "
                f"{(seconds - local_seconds) / actual.n_iter * 1000:+.0f} ms an iteration",
                f"one process {format_seconds(local_seconds)}",
                f"identical result: {'yes' if is_identical else 'NO'}",
            )


def get_gpu_peers(bench: Bench) -> dict[str, Fitter] | None:
    """Return the installed GPU peers, or None if OpenCL has no GPU."""
    if not any(device.kind == "gpu" for device in list_devices()):
        bench.add_note("No GPU was measured: OpenCL has none on this machine.")
        return None
    bench.add_note(f"Device {find_devices('gpu')[0]}; scikit-learn on {os.process_cpu_count()} cores.")
    fitters: dict[str, Fitter] = {}
    for name, module, fitter in (
        ("PyTorch", "torch", peers.fit_pytorch),
        ("flash-kmeans", "flash_kmeans", peers.fit_flash_kmeans),
    ):
        if find_spec(module) and peers.has_cuda():
            fitters[name] = fitter
        else:
            bench.add_note(f"{name} was not measured: it is not installed, or has no CUDA device.")
    return fitters


def measure_gpu_sparse(bench: Bench) -> None:
    if (fitters := get_gpu_peers(bench)) is None:
        return
    fitters = {"scikit-learn": peers.fit_sklearn} | {
        name: fitters[name] for name in fitters.keys() & {"PyTorch"}
    }
    paragraph_pairs = inputs.combine_neighbors(
        inputs.load_sparse_paragraphs(bench), bench.scale_size(1_000_000)
    )
    for X in inputs.load_sparse_articles(bench), paragraph_pairs:
        bench.add_note(f"{X.nnz / X.shape[0]:.0f} terms a row.")
        for n_clusters, max_iter in SPARSE_MAX_ITER.items():
            compare_fits(bench, X, n_clusters, max_iter, fitters, "100× scikit-learn, 2× PyTorch", "gpu")


def measure_gpu_dense(bench: Bench) -> None:
    if (fitters := get_gpu_peers(bench)) is None:
        return
    X = inputs.combine_neighbors(inputs.load_dense_paragraphs(bench), bench.scale_size(2_000_000))
    for n_clusters in 42, 518:
        all_fitters = {"scikit-learn": peers.fit_sklearn} | fitters
        compare_fits(bench, X, n_clusters, DENSE_MAX_ITER, all_fitters, "50× scikit-learn, 2× PyTorch", "gpu")
    X = inputs.combine_neighbors(inputs.load_dense_paragraphs(bench, 384), bench.scale_size(1_000_000))
    compare_fits(bench, X, bench.scale_size(4096), 20, fitters, "no slower than flash-kmeans", "gpu")


CASES = {
    "sparse": measure_sparse,
    "dense": measure_dense,
    "wide": measure_wide,
    "small": measure_small,
    "defaults": measure_defaults,
    "first-run": measure_first_run,
    "dask": measure_dask,
    "gpu-dense": measure_gpu_dense,
    "gpu-sparse": measure_gpu_sparse,
}
