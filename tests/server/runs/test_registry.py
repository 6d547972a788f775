from contextlib import suppress
from types import SimpleNamespace

import pytest

from genlore_server.errors import QueueFullError, QuotaExceededError, ShuttingDownError
from genlore_server.runs.active_run import ActiveRun
from genlore_server.runs.job import Slot, Tenant
from genlore_server.runs.registry import RunRegistry
from genlore_server.transport.quota import Quota

TENANT = Tenant("a", "local")


@pytest.fixture
def registry(kb):
    return RunRegistry(kb, worker_count=1, max_waiting_runs=1)


def create_active_run(slot):
    return ActiveRun(SimpleNamespace(id=1), None, None, slot=slot, context=None)


def count_admissions(registry, tenants):
    count = 0
    for tenant in tenants:
        with suppress(QueueFullError):
            count += bool(registry.acquire_slot(tenant))
    return count


def test_acquire_slot_raises_when_full_or_shutting_down(registry):
    registry.acquire_slot(TENANT)
    slot = registry.acquire_slot(TENANT)
    with pytest.raises(QueueFullError):
        registry.acquire_slot(TENANT)
    registry.release_slot(slot)
    registry.acquire_slot(TENANT)
    registry.is_accepting = False
    with pytest.raises(ShuttingDownError):
        registry.acquire_slot(TENANT)


def test_full_queue_admits_another_collection_for_half_of_the_workers(kb):
    registry = RunRegistry(kb, worker_count=8, max_waiting_runs=64)
    counts = [count_admissions(registry, [Tenant(collection, "local")] * 100) for collection in "abca"]
    assert counts == [72, 4, 4, 0]


def test_token_with_many_collections_is_bounded_and_blocks_no_other_token(registry):
    assert count_admissions(registry, [Tenant(f"c{index}", "greedy") for index in range(1000)]) == 2 + 32
    assert count_admissions(registry, [Tenant("other", "modest")] * 2) == 1


def test_max_runs_spans_collections_and_counts_a_queued_run_once(registry):
    first, second, third = (Tenant(collection, "grader", Quota(max_runs=2)) for collection in "abc")
    active = create_active_run(registry.acquire_slot(first))
    registry.add_run(active)
    registry.acquire_slot(second)
    registry.release_slot(active.slot)  # the end of the reservation, whose slot the run keeps
    with pytest.raises(QuotaExceededError, match="max_runs = 2"):
        registry.acquire_slot(third)
    registry.remove_run(active)
    assert registry.acquire_slot(third)


def test_remove_run_keeps_newer_attempt_with_same_id(registry):
    first, retry = (create_active_run(Slot(TENANT)) for _ in range(2))
    registry.add_run(first)
    registry.add_run(retry)
    registry.remove_run(first)
    assert (registry.list_runs(), registry.used_slot_count) == ([retry], 1)
    assert (first.ended.done(), retry.ended.done()) == (True, False)


def test_peek_owner_creates_no_lock_file(registry, kb):
    assert registry.peek_owner() is None
    assert not list(kb.parent.iterdir())
