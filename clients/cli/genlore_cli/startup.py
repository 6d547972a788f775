"""Shortens start-up and exit, which take most of the time of a short command."""

import atexit
import gc
import importlib
import sys

_GIL_SWITCH_INTERVAL_SECONDS = 0.001
"""A call waits this long for the GIL each time that a CPU-bound Python thread holds it."""


def import_server_module(module: str) -> None:
    """Import a server module. This reconfigures the process, so only the command may call it."""
    if module in sys.modules:
        return
    importlib.import_module("genlore_server.memory.allocator").reduce_address_space_use()
    sys.setswitchinterval(_GIL_SWITCH_INTERVAL_SECONDS)
    gc.set_threshold(100_000)  # imports make many objects and next to no garbage
    atexit.register(gc.freeze)  # otherwise the interpreter traverses them several times at exit
    # sqlite-utils imports pandas wherever it is installed, only to learn the name of one type.
    hides_pandas = sys.modules.setdefault("pandas", None) is None  # type: ignore[arg-type]
    try:
        importlib.import_module(module)
    finally:
        if hides_pandas:
            del sys.modules["pandas"]
