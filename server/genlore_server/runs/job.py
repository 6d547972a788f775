"""The unit of scheduling: a run or a replay, and whose share it uses."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from genlore_server.transport.quota import NO_QUOTA, Quota

if TYPE_CHECKING:
    from genlore_server.runs.pausable_context import PausableContext


class Tenant(NamedTuple):
    collection: str
    caller: str
    """The token's name."""
    quota: Quota = NO_QUOTA


@dataclass(eq=False)
class Slot:
    """One unit of the queue's capacity."""

    tenant: Tenant


@dataclass(eq=False, kw_only=True)
class Job:
    slot: Slot
    context: "PausableContext"
    crash_count: int = 0
    is_replay: bool = False
    slice_count: int = 0
    """The time slices in which it has executed."""
    is_blocked: bool = False
    """Whether it waits for another resource, and so needs no worker."""
