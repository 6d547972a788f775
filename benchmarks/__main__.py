"""`python -m benchmarks [SUITE ...]` prints each target beside its measured figure, as Markdown."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import BenchmarkRunner
from genlore import Client

SUITES = ("groups", "families", "rules", "clusters", "vectors", "fronts", "service", "interfaces", "console")
VERDICTS = {True: "met", False: "**missed**", None: ""}

if "GENLORE_DATA" not in os.environ:
    sys.exit("Set GENLORE_DATA to the directory of benchmark data, which docs/benchmarks.md describes.")
for name in sys.argv[1:] or SUITES:
    print(f"\n## {name.title()}\n\n| task | target | genlore | | peers |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch, Client.local(Path(scratch, "bench.db")) as client:
        runner = BenchmarkRunner(client, Path(os.environ["GENLORE_DATA"]).resolve(), Path(scratch))
        for row in importlib.import_module(f"benchmarks.{name}").run_suite(runner):
            print(
                f"| {row.task} | {row.target} | {row.measured} | {VERDICTS[row.met]} | {row.peers} |",
                flush=True,
            )
