"""The on-disk cache of compiled kernels.

It replaces numba's own cache, which notices no change outside a function's file and loads damaged
machine code unchecked. Here an entry is addressed by the sources that its kernel can depend on, and
carries a checksum. A missing or damaged entry is a cache miss, so the kernel is compiled again.
"""

import hashlib
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from genlore_core.version import list_core_modules

_IMPORT_STATEMENT = re.compile(rb"from (genlore_core[\w.]*) import (\([^)]*|.*)|import (genlore_core[\w.]*)")
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """One kernel's entries: a file for each signature, holding a SHA-256 checksum and then a pickle."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        # Hashed at import, so that a file edited later cannot give this code a newer key.
        self._source_hash = hash_dependencies(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        initialize_runtime()
        try:
            content = self._get_entry_path(signature, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        stored_signature, reduced_result = pickle.loads(payload)
        if stored_signature != signature:  # two types can have the same text
            return None
        return CompileResult._rebuild(target_context, *reduced_result)

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that are valid only in this process
            return
        payload = serialize.dumps((signature, result._reduce()))
        path = self._get_entry_path(signature, result.codegen)
        temporary_path = path.with_suffix(f".{secrets.token_hex(8)}")
        with suppress(OSError):  # a read-only or full disk costs only compile time
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            try:
                temporary_path.write_bytes(hashlib.sha256(payload).digest() + payload)
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)

    def _get_entry_path(self, signature: Any, codegen: Any) -> Path:
        function = self._function
        toolchain = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        key = toolchain, codegen.magic_tuple(), function.__code__.co_firstlineno, closure, signature
        key_hash = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        directory = get_cache_directory() / f"{function.__module__}-{self._source_hash}"
        return directory / f"{function.__name__}-{key_hash}.nbc"


def initialize_runtime() -> None:
    """Prepare what cached machine code needs. Numba's own cache would also import the whole compiler."""
    rtsys.initialize(cpu_target.target_context)


@cache
def get_cache_directory() -> Path:
    return Path(os.environ.get("GENLORE_CACHE") or platformdirs.user_cache_dir("genlore")).absolute()


@cache
def hash_dependencies(module_path: Path) -> str:
    """Hash a module and every core module that it imports, directly or not.

    numba freezes global constants, enum values and callees into machine code. A kernel can reach these
    only through imports, as it can its argument types, which its annotations name.
    """
    visited, pending = {module_path}, [module_path]
    while pending:
        imported = _scan_module(pending.pop())[1] - visited
        visited |= imported
        pending.extend(imported)
    return hashlib.sha256(b"".join(sorted(_scan_module(path)[0] for path in visited))).hexdigest()[:16]


@cache
def _scan_module(module_path: Path) -> tuple[bytes, set[Path]]:
    """Return the hash of a module's source, and the paths of the core modules that it imports."""
    source = module_path.read_bytes()
    module_names = set()
    for package, members, module in _IMPORT_STATEMENT.findall(source):
        module_names.add((package or module).decode())
        module_names.update(f"{package.decode()}.{name}" for name in re.findall(r"\w+", members.decode()))
    modules = list_core_modules()
    return hashlib.sha256(source).digest(), {modules[name] for name in module_names & modules.keys()}
