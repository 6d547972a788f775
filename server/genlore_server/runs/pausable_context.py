"""A search context that blocks its search at the next checkpoint while it is paused."""

import math
import threading
import time
from dataclasses import dataclass

from genlore_core.results.run import StopReason
from genlore_core.search.context import SearchContext, SearchInterrupted

_POLL_INTERVAL_SECONDS = 0.04
"""How often a blocked thread checks for a cancellation or a deadline."""


@dataclass
class PausableContext(SearchContext):
    """A paused search keeps its threads and all its state, so a pause cannot change its result.

    A pause counts against neither the search's timer nor `set_time_limit`. It counts against `deadline`,
    which is when the caller stops waiting.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self._resumed = threading.Event()
        self._resumed.set()
        self._lock = threading.Lock()
        self._pause_time = math.inf
        self._time_limit = math.inf

    @property
    def is_paused(self) -> bool:
        return not self._resumed.is_set()

    def set_paused(self, is_paused: bool) -> None:
        """Pause or resume the search. This never blocks."""
        with self._lock:
            if is_paused and not self.is_paused:
                self._pause_time = time.monotonic()
                self._resumed.clear()
            elif self.is_paused and not is_paused:
                self._time_limit += time.monotonic() - self._pause_time
                self._pause_time = math.inf
                self._resumed.set()

    def set_time_limit(self, seconds: float) -> None:
        """Stop the search after it has been unpaused for `seconds` more."""
        with self._lock:
            self._time_limit = min(time.monotonic(), self._pause_time) + seconds

    def get_stop_reason(self) -> StopReason | None:
        """Return why the search must stop, or None. This never blocks."""
        now = time.monotonic()
        # The order of these reads matches that of the writes in `set_paused`, so no lock is needed.
        is_overdue = now > self.deadline or min(now, self._pause_time) > self._time_limit
        return self.interrupt_reason or (StopReason.DEADLINE if is_overdue else None)

    def raise_if_stopped(self) -> None:
        if self.is_paused:
            self._wait_for_resume()
        if reason := self.get_stop_reason():
            raise SearchInterrupted(reason)

    def _wait_for_resume(self) -> None:
        self.timer.pause()
        while not (self.get_stop_reason() or self._resumed.wait(_POLL_INTERVAL_SECONDS)):
            pass
        self.timer.resume()
