from collections import Counter

import pytest

from genlore_server.runs.job import Job, Slot, Tenant
from genlore_server.runs.pausable_context import PausableContext
from genlore_server.runs.scheduler import ISOLATE_AFTER_CRASHES, SERIALIZE_AFTER_CRASHES, RunScheduler
from genlore_server.transport.quota import NO_QUOTA, Quota


def create_job(collection, crash_count=0, caller="local", quota=NO_QUOTA, **fields):
    slot = Slot(Tenant(collection, caller, quota))
    return Job(slot=slot, context=PausableContext(0), crash_count=crash_count, **fields)


def list_started_indices(worker_count, *runs):
    """Return the indices of the (collection, crashes) pairs that start, in starting order."""
    jobs = [create_job(*run) for run in runs]
    return [jobs.index(job) for job in RunScheduler(list(jobs)).assign_workers(worker_count)]


def count_time_slices(scheduler, worker_count, slice_count):
    """Return the time slices that each collection gets."""
    counts = Counter()
    for _ in range(slice_count):
        scheduler.assign_workers(worker_count)
        scheduler.record_usage()
        counts.update(job.slot.tenant.collection for job in scheduler.started if not job.context.is_paused)
    return counts


def test_scheduler_alternates_between_collections():
    assert list_started_indices(3, ("a", 0), ("a", 0), ("a", 0), ("b", 0)) == [0, 3, 1]


def test_scheduler_serializes_crashed_runs_in_order_of_crash_count():
    runs = ("a", SERIALIZE_AFTER_CRASHES + 1), ("a", SERIALIZE_AFTER_CRASHES), ("a", 1), ("a", 0)
    assert list_started_indices(8, *runs) == [2, 3, 1]


def test_scheduler_runs_isolated_run_alone():
    assert list_started_indices(8, ("a", ISOLATE_AFTER_CRASHES), ("a", 0)) == [1]
    scheduler = RunScheduler([create_job("a", ISOLATE_AFTER_CRASHES)])
    assert scheduler.assign_workers(8)
    scheduler.waiting.append(create_job("b", 0))
    assert not scheduler.assign_workers(8)


def test_collection_alone_gets_every_worker_and_regains_them():
    scheduler = RunScheduler([create_job("a") for _ in range(20)])
    assert count_time_slices(scheduler, 8, 100) == {"a": 800}
    scheduler.waiting.append(short_job := create_job("b"))
    assert scheduler.assign_workers(8) == [short_job]
    assert scheduler.count_paused_jobs() == 1
    scheduler.started.remove(short_job)
    assert scheduler.assign_workers(8) == []
    assert (len(scheduler.started), scheduler.count_paused_jobs()) == (8, 0)


@pytest.mark.parametrize(("worker_count", "collection_count"), [(1, 2), (8, 2), (3, 2), (8, 3), (2, 7)])
def test_late_collections_converge_to_equal_shares(worker_count, collection_count):
    scheduler = RunScheduler()
    for index in range(collection_count):
        scheduler.waiting += [create_job(f"c{index}") for _ in range(20)]
        count_time_slices(scheduler, worker_count, 50)
    counts = count_time_slices(scheduler, worker_count, 420)
    expected = [420 * worker_count / collection_count] * collection_count
    assert list(counts.values()) == pytest.approx(expected, rel=0.05)
    assert max(Counter(job.slot.tenant for job in scheduler.started).values()) <= worker_count


def test_new_collection_starts_at_once_among_more_collections_than_workers():
    scheduler = RunScheduler([create_job(f"c{index}") for index in range(5)])
    count_time_slices(scheduler, 2, 50)
    scheduler.waiting.append(job := create_job("new"))
    assert scheduler.assign_workers(2) == [job]


@pytest.mark.parametrize("worker_count", [1, 8])
@pytest.mark.parametrize("tenant", [("c{}", "greedy"), ("c", "greedy{}")])
def test_more_collections_or_more_tokens_do_not_increase_a_share(worker_count, tenant):
    jobs = [create_job(tenant[0].format(index), caller=tenant[1].format(index)) for index in range(30)]
    scheduler = RunScheduler(jobs + [create_job("other", caller="modest") for _ in range(8)])
    counts = count_time_slices(scheduler, worker_count, 100)
    assert counts["other"] == pytest.approx(50 * worker_count, abs=2)


def test_new_collection_has_priority_on_the_cpus_for_a_few_time_slices():
    scheduler = RunScheduler([create_job("a") for _ in range(8)])
    count_time_slices(scheduler, 8, 5)
    scheduler.waiting.append(create_job("b"))
    running_jobs = []
    for _ in range(6):
        scheduler.assign_workers(8, cpu_count=2)
        scheduler.record_usage()
        running_jobs.append({job for job in scheduler.started if not job.context.is_paused})
    assert list(map(len, running_jobs)) == [3, 3, 3, 3, 8, 8]
    assert running_jobs[0] != running_jobs[1]


def test_max_running_spans_collections_and_leaves_workers_to_others():
    limited = [create_job(collection, caller="limited", quota=Quota(max_running=2)) for collection in "abcd"]
    scheduler = RunScheduler(limited + [create_job("e") for _ in range(9)])
    assert count_time_slices(scheduler, 8, 10) == {"a": 10, "b": 10, "e": 60}


def test_replay_does_not_wait_behind_runs_of_its_collection():
    scheduler = RunScheduler([create_job("a"), create_job("a")])
    count_time_slices(scheduler, 1, 5)
    scheduler.waiting.append(replay := create_job("a", is_replay=True))
    assert scheduler.assign_workers(1) == [replay]


def test_blocked_job_gives_up_its_worker():
    scheduler = RunScheduler([first := create_job("a"), second := create_job("a")])
    scheduler.assign_workers(1)
    first.is_blocked = True
    assert scheduler.assign_workers(1) == [second]
    assert first.context.is_paused
