import errno
import weakref
from functools import partial

import numpy as np
import pytest

from genlore_core.memory import add_memory, require_memory, reserve_memory, track_arrays
from genlore_server.errors import OutOfMemoryError
from genlore_server.memory.budget import SINGLE_USER, Budget, Grant
from genlore_server.memory.reservation import MemoryPendingError, Reservation

MIB = 1 << 20


@pytest.fixture
def budget():
    return Budget(1200 * MIB)


def test_grant_is_the_peak_of_the_charges(budget):
    def allocate_memory():
        for _ in range(5):
            reserve_memory(10 * MIB, "a repeated purpose")
            require_memory(20 * MIB, "a temporary")
            array = np.empty(MIB)
            track_arrays((array, (array, array[1:])), "an array")
            del array

    reservation = Reservation(budget, "a")
    reservation.run(allocate_memory)
    assert budget.used_bytes == 30 * MIB
    reservation.close()
    assert budget.used_bytes == 0


def test_refusal_names_the_estimate_its_main_part_the_budget_and_the_remedy(budget):
    def allocate_memory():
        add_memory(100 * MIB, "the tables")
        add_memory(701 * MIB, "the population")

    expected = "801 MiB .* 701 MiB for the population, .* 800 MiB of a budget of 1,200 MiB; .*--memory"
    with pytest.raises(OutOfMemoryError, match=expected):
        Reservation(budget, "a").run(allocate_memory)


def test_single_user_may_exceed_the_budget_by_the_error_of_an_estimate():
    budget = Budget(100 * MIB, SINGLE_USER)
    reservation = Reservation(budget, "a", max_overcommit=4)
    reservation.run(partial(add_memory, 400 * MIB, "the tables"))
    assert budget.used_bytes == 100 * MIB
    with pytest.raises(OutOfMemoryError):
        reservation.run(partial(add_memory, 1, "the tables"))


def test_two_growing_reservations_do_not_deadlock(budget):
    first, second = Reservation(budget, "a"), Reservation(budget, "a")
    for reservation in (first, second):
        reservation.run(partial(require_memory, 400 * MIB, "the tables"))
    grow = partial(add_memory, 700 * MIB, "the search")
    with pytest.raises(MemoryPendingError):
        first.run(grow)
    granted = first.wait_for_memory()
    assert not granted.done()
    second.run(grow)
    second.close()
    assert granted.done()
    first.run(grow)


def test_committed_work_is_never_unwound(budget):
    assert budget.try_grow(Grant("a"), 800 * MIB)
    reservation = Reservation(budget, "a")

    def commit_and_allocate():
        reservation.mark_committed()
        add_memory(200 * MIB, "the response")

    reservation.run(commit_and_allocate)
    assert budget.used_bytes == 1000 * MIB


def test_cancelled_work_keeps_its_grant_until_its_thread_returns(budget):
    reservation = Reservation(budget, "a")

    def allocate_memory():
        add_memory(10 * MIB, "the tables")
        reservation.close()
        assert budget.used_bytes == 10 * MIB
        add_memory(10 * MIB, "the search")

    with pytest.raises(MemoryPendingError):
        reservation.run(allocate_memory)
    assert budget.used_bytes == 0


@pytest.mark.parametrize(
    "error", [MemoryError(), OSError(errno.ENOMEM, "no memory"), RuntimeError("can't start new thread")]
)
def test_failed_allocation_frees_locals_closures_and_cycles(budget, error):
    references = []

    def allocate_memory():
        cycle = [np.zeros(10)]
        cycle.append(cycle)
        references.append(weakref.ref(cycle[0]))

        def raise_error():
            assert cycle
            raise error

        raise_error()

    with pytest.raises(OutOfMemoryError, match="ran out of memory") as raised:
        Reservation(budget, "a").run(allocate_memory)
    assert raised.value.__context__ is None
    assert references[0]() is None
