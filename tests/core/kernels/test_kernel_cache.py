"""Cached kernels are never stale, and damaged ones are compiled again."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import genlore_core

KERNEL = """
from genlore_core.kernels.jit import kernel
from genlore_core.reexports import (
    OFFSET,
)

@kernel
def add_offset(value):
    return value + OFFSET
"""
SCRIPT = """
from genlore_core.example import add_offset
print(add_offset(5), sum(add_offset._cache_hits.values()))
"""


@pytest.fixture
def core(tmp_path):
    """A copy of the core, with a kernel whose constant is defined two imports away."""
    core = shutil.copytree(Path(genlore_core.__file__).parent, tmp_path / "genlore_core")
    (core / "constants.py").write_text("OFFSET = 3")
    (core / "reexports.py").write_text("from genlore_core import constants\nOFFSET = constants.OFFSET")
    (core / "example.py").write_text(KERNEL)
    return core


def run_script(core, script):
    environment = os.environ | {"GENLORE_CACHE": str(core.parent / "cache")}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=core.parent, env=environment, text=True)


def call_kernel(core):
    """Return the kernel's result in a new process, and whether it came from the cache."""
    result, hit_count = map(int, run_script(core, SCRIPT).split())
    return result, bool(hit_count)


def test_editing_an_imported_constant_recompiles_the_kernel(core):
    assert call_kernel(core) == (8, False)
    (core / "unrelated.py").write_text("OFFSET = 0")
    assert call_kernel(core) == (8, True)
    (core / "constants.py").write_text("OFFSET = 4")
    assert call_kernel(core) == (9, False)


def test_a_cached_kernel_allocates_without_importing_the_compiler(core):
    source = KERNEL.replace("@kernel", "import numpy\n@kernel(allocates=True)")
    (core / "example.py").write_text(source.replace("value + OFFSET", "numpy.arange(value)"))
    script = "from genlore_core.example import add_offset\nimport sys\n"
    script += "print(add_offset(3), 'numba.np.linalg' in sys.modules)"
    assert [run_script(core, script).strip() for _ in range(2)] == ["[0 1 2] True", "[0 1 2] False"]


def test_a_damaged_entry_is_rebuilt(core):
    call_kernel(core)
    [entry] = (core.parent / "cache").rglob("*.nbc")
    content = entry.read_bytes()
    for damaged in (content[: len(content) // 2], content[:1000] + bytes(500) + content[1500:]):
        entry.write_bytes(damaged)
        assert call_kernel(core) == (8, False)
    assert call_kernel(core) == (8, True)


def test_an_unwritable_cache_directory_only_costs_a_compilation(core):
    (core.parent / "cache").write_text("a file")
    assert call_kernel(core) == (8, False)
