"""The engine version that each run records, which decides whether a replay can be exact."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path


@cache
def get_engine_version() -> str:
    """Return the release and a hash of what can change a seeded result: the core, NumPy and numba."""
    digest = hashlib.sha256(f"{version('numpy')} {version('numba')}".encode())
    for _, path in sorted(list_core_modules().items()):
        digest.update(path.read_bytes())
    return f"{version('genlore')}+{digest.hexdigest()[:10]}"


@cache
def list_core_modules() -> dict[str, Path]:
    """Return each module's path by its name."""
    package = Path(__file__).parent
    depth = len(package.parts) - 1
    return {
        ".".join(path.parts[depth:]).removesuffix(".py").removesuffix(".__init__"): path
        for path in package.rglob("*.py")
    }
