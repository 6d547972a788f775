"""Clustering, beside scikit-learn, bkmeans and k-means-constrained. HG-means is not on PyPI."""

import json
import sys
from collections.abc import Iterator
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import BenchmarkRunner, Row

TOLERANCE = 1e-4
_UPLOAD_SCRIPT = """
from genlore import Client
with Client.local("upload.db") as client:
    client.upload("upload.csv", collection="upload")
"""


class Instance(NamedTuple):
    name: str
    count: int
    reference: float
    """The least sum of squares that any peer found."""
    hg_seconds: float | None
    """What HG-means took to reach it, measured once on a machine of the same kind."""


INSTANCES = [
    Instance("iris", 10, 25.83406, 0.06),
    Instance("s4", 15, 1.570315e13, 2.0),
    Instance("a3", 50, 2.893742e10, 2.4),
    Instance("u1060", 100, 9.74731e7, 6.4),
    Instance("pcb3038", 100, 4.79641e7, 12.1),
    Instance("page", 50, 4.19173e8, None),
    Instance("birch1", 100, 9.27738e13, None),
]
BOUNDED = [("iris", 6, 25, 25), ("u1060", 20, 50, 56), ("s4", 15, 300, 360), ("page", 10, 300, 800)]


def run_suite(runner: BenchmarkRunner) -> Iterator[Row]:
    for instance in INSTANCES:
        yield from measure_unbounded(runner, instance)
    for case in BOUNDED:
        yield measure_bounded(runner, *case)
    for shape in ("100 blobs", "20 blobs", "uniform"):
        yield from measure_million_rows(runner, shape)
    yield measure_upload_memory(runner)


def measure_unbounded(runner: BenchmarkRunner, instance: Instance) -> Iterator[Row]:
    name, count, reference, hg_seconds = instance
    spec = _build_spec(runner, name, count)
    scikit, bkmeans = (_run_peer(runner, peer, count, 3) for peer in ("ten starts", "bkmeans"))

    def format_gap(sse: float, seconds: float) -> str:
        return f"{100 * (sse / reference - 1):+.3f}% in {seconds:.2g} s"

    task = f"{name}, k = {count}"
    sse, seconds = _run_timed(runner, spec, bkmeans["seconds"])
    peers = f"bkmeans {format_gap(**bkmeans)}; scikit-learn, 10 starts {format_gap(**scikit)}"
    yield Row(
        task,
        "bkmeans' result in its time",
        format_gap(sse, seconds),
        sse <= bkmeans["sse"] * (1 + 1e-9),
        peers,
    )
    if hg_seconds:
        sse, seconds = _run_timed(runner, spec, hg_seconds / 4)
        met, peers = (
            sse <= reference * (1 + TOLERANCE),
            f"HG-means {format_gap(reference, hg_seconds)} (recorded)",
        )
        yield Row(task, "HG-means' result in a quarter of its time", format_gap(sse, seconds), met, peers)
    yield Row(task, "with default stopping", format_gap(*_run_timed(runner, spec, None)), None)


def measure_bounded(runner: BenchmarkRunner, name: str, count: int, min_size: int, max_size: int) -> Row:
    spec = _build_spec(runner, name, count, size=[min_size, max_size])
    peer = _run_peer(runner, "k-means-constrained", count, 1, min_size, max_size)
    sse, seconds = _run_timed(runner, spec, min(peer["seconds"] / 2, 2))
    return Row(
        f"{name}, k = {count}, sizes {min_size} to {max_size}",
        "k-means-constrained's result in half its time",
        f"{100 * (sse / peer['sse'] - 1):+.3f}% of its sum of squares in {seconds:.2g} s",
        sse <= peer["sse"] * (1 + 1e-9),
        f"k-means-constrained {peer['sse']:.6g} in {peer['seconds']:.2g} s",
    )


def measure_million_rows(runner: BenchmarkRunner, shape: str) -> Iterator[Row]:
    """The whole command, from a CSV file, with default stopping."""
    rng, size = np.random.default_rng(1), (1_000_000, 10)
    points = rng.uniform(-10, 10, size)
    if shape != "uniform":
        points = points[rng.integers(int(shape.split()[0]), size=size[0])] + rng.normal(size=size)
    points, names = points.round(4), [f"x{j}" for j in range(size[1])]
    np.save(runner.scratch / "points.npy", points)
    np.savetxt(runner.scratch / "million.csv", points, "%.4f", ",", header=",".join(names), comments="")
    encoding = {"type": "clusters", "features": names, "count": 100, "scale": "none"}
    (runner.scratch / "million.yaml").write_text(
        json.dumps({"data": {"points": "million.csv"}, "encoding": encoding})
    )
    peer = _run_peer(runner, "one start", 100, 1)
    command = "run", "million.yaml", "--seed", 1, "--threads", 1
    usage = runner.run_command(*command, "--json", "--kb", f"{shape}.db")
    result = json.loads(usage.out)
    yield Row(
        f"1,000,000 × 10, k = 100, {shape}",
        "below one scikit-learn start within twice its time, in 2 GB",
        f"{100 * (result['score'] / peer['sse'] - 1):+.3f}% in {result['search_seconds']:.1f} s; "
        f"whole command {usage.seconds:.1f} s, {usage.megabytes:,.0f} MB",
        result["score"] < peer["sse"]
        and result["search_seconds"] <= 2 * peer["seconds"]
        and usage.megabytes < 2000,
        f"scikit-learn {peer['sse']:.6g} in {peer['seconds']:.1f} s",
    )
    if shape != "100 blobs":
        return
    pq.write_table(pa.table(list(points.T.copy()), names), runner.scratch / "million.parquet")
    read_seconds = runner.run_peer("read_csv", runner.scratch / "million.csv")
    for suffix, target, fraction in (("csv", "below", 1), ("parquet", "below half of", 0.5)):
        usage = runner.run_command(*command, "--data", f"points=million.{suffix}", "--kb", f"{suffix}.db")
        yield Row(
            f"… whole command from a .{suffix} file",
            f"{target} pandas' read_csv plus one scikit-learn start",
            f"{usage.seconds:.1f} s, {usage.megabytes:,.0f} MB",
            usage.seconds < fraction * (read_seconds + peer["seconds"]),
            f"pandas {read_seconds:.1f} s, scikit-learn {peer['seconds']:.1f} s",
        )


def measure_upload_memory(runner: BenchmarkRunner) -> Row:
    """The peak memory of one process that holds both the client and the server."""
    path, names = runner.scratch / "upload.csv", [f"x{j}" for j in range(10)]
    points = np.random.default_rng(1).normal(size=(2_800_000, len(names)))
    np.savetxt(path, points, "%.4f", ",", header=",".join(names), comments="")
    usage = runner.run_program(sys.executable, "-c", _UPLOAD_SCRIPT)
    return Row(
        f"Upload a {path.stat().st_size / 1e6:.0f} MB CSV file: peak memory",
        "≤ 800 MB",
        f"{usage.megabytes:,.0f} MB in {usage.seconds:.1f} s",
        usage.megabytes <= 800,
    )


def _build_spec(runner: BenchmarkRunner, name: str, count: int, **options: Any) -> dict[str, Any]:
    """The spec for a data set, whose points are also saved for the peers."""
    path = runner.data / "clusters" / f"{name}.csv"
    table = np.genfromtxt(path, delimiter=",", names=True)
    features = [column for column in table.dtype.names or () if column != "label"]
    np.save(runner.scratch / "points.npy", np.column_stack([table[column] for column in features]))
    encoding = {"type": "clusters", "features": features, "count": count, "scale": "none", **options}
    return {"name": name, "data": {"points": str(path)}, "encoding": encoding}


def _run_peer(runner: BenchmarkRunner, peer: str, *numbers: int) -> Any:
    return runner.run_peer("clusters", peer, runner.scratch / "points.npy", *numbers)


def _run_timed(runner: BenchmarkRunner, spec: Any, seconds: float | None) -> tuple[float, float]:
    runs = runner.run_seeds(spec, seconds=seconds)
    return mean(run.message.score for run in runs), mean(run.search_seconds for run in runs)
