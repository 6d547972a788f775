from genlore_server.memory.budget import Budget
from genlore_server.memory.cache import CollectionCache


def test_entries_are_charged_evicted_and_cleared_by_collection():
    cache = CollectionCache(budget := Budget(1000))
    for collection, key in (("a", 1), ("b", 1), ("a", 2)):
        cache.add_value(collection, key, f"{collection}{key}", 100, cache.generation)
        assert cache.get_value("a", 1) == "a1"
    assert (cache.get_value("b", 1), budget.used_bytes) == (None, 200)
    cache.add_value("b", 2, "small", 10, cache.generation)
    cache.add_value("b", 3, "too large", 251, cache.generation)
    cache.clear("a")
    assert (cache.get_value("a", 1), cache.get_value("b", 2), budget.used_bytes) == (None, "small", 10)
    cache.clear()
    assert budget.used_bytes == 0


def test_a_value_that_was_loaded_before_a_clear_is_not_kept():
    cache = CollectionCache(Budget(1000))
    generation = cache.generation
    cache.clear("a")
    cache.add_value("a", 1, "stale", 10, generation)
    assert cache.get_value("a", 1) is None
