import random

from genlore_server.memory.budget import Budget, Grant

CAPACITY = 1200


def create_grant(budget, collection, byte_count):
    grant = Grant(collection)
    assert budget.try_grow(grant, byte_count)
    return grant


def enqueue_grant(budget, collection, byte_count):
    grant = Grant(collection)
    return grant, budget.enqueue_grant(grant, collection, byte_count)


def test_one_collection_leaves_room_for_the_small_grants_of_another():
    budget = Budget(CAPACITY)
    create_grant(budget, "a", 800)
    create_grant(budget, "a", 100)
    assert not budget.try_grow(Grant("a"), 1)
    assert not enqueue_grant(budget, "a", 800)[1].done()
    create_grant(budget, "b", 200)
    create_grant(budget, "c", 75)


def test_large_grants_of_a_collection_are_served_in_order():
    budget = Budget(CAPACITY)
    holder = create_grant(budget, "a", 500)
    (first, first_future), (_, second_future) = (enqueue_grant(budget, "a", size) for size in (800, 300))
    assert not (first_future.done() or second_future.done())
    budget.resize_grant(holder, 0)
    assert (first_future.done(), second_future.done()) == (True, False)
    budget.resize_grant(first, 0)
    assert second_future.done()


def test_overlapping_grants_of_one_collection_cannot_starve_another():
    budget = Budget(CAPACITY)
    holder = create_grant(budget, "a", 300)
    _, future = enqueue_grant(budget, "b", 800)
    assert not budget.try_grow(Grant("a"), 300)
    budget.resize_grant(holder, 0)
    assert future.done()


def test_waiting_grant_does_not_delay_a_collection_that_holds_less():
    budget = Budget(CAPACITY)
    create_grant(budget, "a", 500)
    enqueue_grant(budget, "a", 800)
    create_grant(budget, "b", 400)


def test_cancelled_wait_unblocks_later_grants():
    budget = Budget(CAPACITY)
    create_grant(budget, "a", 500)
    (first, _), (_, future) = (enqueue_grant(budget, "a", size) for size in (800, 300))
    budget.resize_grant(first, 0)
    assert future.done()
    assert not budget.waiting


def test_move_that_exceeds_the_share_changes_nothing():
    budget = Budget(CAPACITY)
    create_grant(budget, "a", 800)
    grant = create_grant(budget, "unknown", 200)
    assert not budget.move_grant(grant, "a")
    assert (grant.collection, grant.byte_count, budget.used_bytes) == ("unknown", 200, 1000)
    assert budget.move_grant(grant, "b")


def test_growing_grants_all_finish_within_the_capacity():
    rng = random.Random(0)
    for _ in range(100):
        budget = Budget(CAPACITY)
        peaks = {Grant(rng.choice("abc")): rng.randint(1, budget.max_grant_bytes) for _ in range(12)}
        while peaks:
            runnable = [grant for grant in peaks if grant not in budget.waiting]
            assert runnable, "deadlock"
            grant = rng.choice(runnable)
            byte_count = min(grant.byte_count + rng.randint(1, 300), peaks[grant])
            if grant.byte_count == peaks[grant]:
                budget.resize_grant(grant, 0)
                del peaks[grant]
            elif not budget.try_grow(grant, byte_count):
                budget.enqueue_grant(grant, grant.collection, byte_count)
            assert budget.used_bytes == sum(grant.byte_count for grant in peaks) <= CAPACITY
