"""The worker process of `highs.py`. It reads pickled requests from standard input, and writes outcomes."""

import os
import pickle
import signal
import sys
import threading
import time

from genlore_core.exact.highs_solver import run_highs
from genlore_core.subprocesses import set_resource_limits

_MAX_MEMORY_BYTES = 3 * 2**30
"""The limit on the worker's address space."""
_PARENT_POLL_INTERVAL_SECONDS = 0.1
_PAUSE_CHECK_INTERVAL_SECONDS = 0.25


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the parent decides
    set_resource_limits(_MAX_MEMORY_BYTES)
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # HiGHS prints some messages despite `output_flag`
    threading.Thread(target=_exit_with_parent, args=(int(sys.argv[1]),), daemon=True).start()
    check_time = 0.0

    def wait_if_paused() -> None:
        """Send None, to which the parent replies only while its search is not paused."""
        nonlocal check_time
        if time.monotonic() - check_time > _PAUSE_CHECK_INTERVAL_SECONDS:
            pickle.dump(None, responses)
            responses.flush()
            pickle.load(requests)
            check_time = time.monotonic()

    while requests.peek(1):
        model, limits, start = pickle.load(requests)
        check_time = time.monotonic()
        if sys.platform != "win32":  # the signal ends the process, which its parent reads as UNFINISHED
            signal.setitimer(signal.ITIMER_VIRTUAL, limits.timeout_seconds)
        pickle.dump(run_highs(model, limits, start, wait_if_paused), responses, pickle.HIGHEST_PROTOCOL)
        responses.flush()


def _exit_with_parent(parent_id: int) -> None:
    """Exit once the process is orphaned. HiGHS releases the GIL, so this also runs during a solve."""
    while os.getppid() == parent_id or sys.platform == "win32":  # there, the parent may be a launcher
        time.sleep(_PARENT_POLL_INTERVAL_SECONDS)
    os._exit(0)


if __name__ == "__main__":
    main()
