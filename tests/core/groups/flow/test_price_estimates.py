import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from genlore_core.groups.flow import price_estimates
from tests.core.groups.factories import solve_spec


def generate_costs(seed, item_count, group_count):
    rng = np.random.default_rng(seed)
    popularity = np.outer(rng.random(item_count), rng.random(group_count))
    return -np.round(100 * popularity + 20 * rng.random(popularity.shape))


def test_prices_remove_most_of_the_excess_demand():
    costs, sizes = generate_costs(0, 600, 200), np.full(200, 6)

    def count_excess(prices):
        choices = np.argsort(costs + prices, axis=1)[:, :2]
        return np.maximum(np.bincount(choices.ravel(), minlength=200) - sizes, 0).sum()

    assert (
        count_excess(price_estimates.estimate_prices(costs, 2, (sizes, sizes), lambda: None))
        < count_excess(0) / 2
    )


@pytest.mark.parametrize(("seed", "min_size"), [(0, 0), (1, 0), (2, 3), (3, 3)])
def test_flow_from_estimated_prices_is_optimal(monkeypatch, seed, min_size):
    monkeypatch.setattr(price_estimates, "_MIN_CELLS", 0)
    costs = generate_costs(seed, 60, 20)
    bids = [{"item": f"p{i}", "group": f"g{g}", "cost": cost} for (i, g), cost in np.ndenumerate(costs)]
    data = {
        "items": [{"id": f"p{i}"} for i in range(60)],
        "groups": [{"name": f"g{g}", "min": min_size, "max": 4 - bool(min_size)} for g in range(20)],
        "bids": bids,
    }
    spec = {
        "data": {name: {"rows": rows} for name, rows in data.items()},
        "encoding": {"type": "groups", "groups": "groups"},
        "fitness": [{"minimize": "total(assigned(bids.cost))"}],
    }
    result, seats = solve_spec(spec), np.repeat(costs, 4 - bool(min_size), axis=1)
    assert (result.score, result.search.stop_reason) == (seats[linear_sum_assignment(seats)].sum(), "optimal")
