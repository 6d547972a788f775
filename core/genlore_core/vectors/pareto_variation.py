"""Variation for the multi-objective search. Each operator changes a block of parents in place."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints
from genlore_core.pareto.interface import Mating
from genlore_core.vectors.search_space import SearchSpace


@dataclass(frozen=True)
class VariationParams:
    """The operators' rates.

    Attributes:
        sparse_crossover_rate: The largest fraction of positions that sparse differential mutation changes.
        scale_factors: The range of differential mutation's factor F.
        min_step_fraction: A real step is log-uniform from this fraction of the position's range to all of it.
        exchange_probabilities: Those of a first and a second step, in each direction of an exchange.
        min_position_weight: The weight of a position at which the whole population agrees.
        position_sample_size: An exchange draws its positions from a weighted sample of this size.
        candidate_count: It takes the first of this many that is not at its bound.
        max_mutated_count: The most positions that a mutation of a discrete vector changes.
    """

    sparse_crossover_rate: float = 0.4
    scale_factors: tuple[float, float] = (0.3, 1.0)
    min_step_fraction: float = 1e-3
    exchange_probabilities: tuple[float, ...] = (0.9, 0.3)
    min_position_weight: float = 0.05
    position_sample_size: int = 256
    candidate_count: int = 6
    max_mutated_count: int = 3


_PARAMS = VariationParams()

_Operator: TypeAlias = Callable[[Floats, Floats, Floats, np.random.Generator], None]
"""Called with the parents, their mates and the whole population."""


class VectorVariation:
    """Divides the offspring among the operators that suit the search space."""

    def __init__(self, space: SearchSpace, is_integer: Bools) -> None:
        self._space, self._is_integer = space, is_integer
        self._operators: list[_Operator]
        self._exploring_operators: list[_Operator] = [self._mutate]
        if space.is_permutation:
            self._exploring_operators = [_swap_values, _reverse_segments, _move_values]
            self._operators = [*self._exploring_operators, _link_to_mates]
        elif is_integer.all():
            self._operators = [self._exchange_units, self._exchange_units, _cross_segments, self._mutate]
            self._operators += [_add_differences] if (space.high - space.low).max() > 1 else []
        else:
            self._operators = [_add_sparse_differences, _add_differences, _cross_uniformly, self._mutate]

    def vary_vectors(self, mating: Mating, rng: np.random.Generator) -> Floats:
        x, operators = mating.parents, self._exploring_operators if mating.is_exploring else self._operators
        count = len(operators)
        for offset, index in enumerate(rng.permutation(count)[: len(x)]):
            operators[index](x[offset::count], mating.mates[offset::count], mating.population, rng)
        if _add_differences in operators:
            np.rint(x, out=x, where=self._is_integer)
            np.clip(x, self._space.low, self._space.high, out=x)
        return x

    def _mutate(self, x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
        """Add a step of random scale to one position, or to a few of a discrete vector."""
        space = self._space
        for divisor in range(1, 1 + (_PARAMS.max_mutated_count if self._is_integer.all() else 1)):
            rows = np.arange(0, len(x), divisor)
            positions = rng.integers(x.shape[1], size=len(rows))
            low, high, values = space.low[positions], space.high[positions], x[rows, positions]
            exponents, directions = rng.random((2, len(rows)))
            steps = np.where(
                self._is_integer[positions],
                np.floor((high - low + 1) ** exponents),
                (high - low) * _PARAMS.min_step_fraction ** (exponents**2),
            )
            is_upward = (values <= low) | ((values < high) & (directions < 0.5))
            x[rows, positions] = np.clip(np.where(is_upward, values + steps, values - steps), low, high)

    def _exchange_units(self, x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
        """Raise a few positions by 1 and lower a few, mostly those at which the population differs."""
        disagreements = np.count_nonzero(population != population[rng.permutation(len(population))], axis=0)
        weights = np.cumsum(np.sqrt(disagreements) + _PARAMS.min_position_weight)
        samples = np.searchsorted(weights, weights[-1] * rng.random(_PARAMS.position_sample_size))
        for step, bound in ((1, self._space.high), (-1, self._space.low)):
            for probability in _PARAMS.exchange_probabilities:
                rows = np.flatnonzero(rng.random(len(x)) < probability)
                candidates = rng.choice(samples, (len(rows), _PARAMS.candidate_count))
                is_movable = x[rows[:, None], candidates] != bound[candidates]
                positions = candidates[np.arange(len(rows)), is_movable.argmax(axis=1)]
                x[rows, positions] += step * is_movable.any(axis=1)


def _sample_scale_factors(count: int, rng: np.random.Generator) -> Floats:
    return rng.uniform(*_PARAMS.scale_factors, (count, 1))


def _add_differences(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    """Move along the line through the mate, and for half of the rows also along a random difference."""
    x += rng.uniform(-1, 1, (len(x), 1)) * (mates - x)
    first, second = population[rng.integers(len(population), size=(2, len(x[::2])))]
    x[::2] += _sample_scale_factors(len(first), rng) * rng.random((len(first), 1)) * (first - second)


def _add_sparse_differences(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    """Apply DE/rand/1/bin (Storn and Price, 1997) with a low crossover rate, and the mate as its base."""
    first, second = population[rng.integers(len(population), size=(2, len(x)))]
    keys = rng.random(x.shape)
    rates = np.maximum(_PARAMS.sparse_crossover_rate * rng.random(len(x)), keys.min(axis=1))
    np.copyto(x, mates + _sample_scale_factors(len(x), rng) * (first - second), where=keys <= rates[:, None])


def _cross_uniformly(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    np.copyto(x, mates, where=rng.random(x.shape) < 0.5)


def _cross_segments(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    """Apply two-point crossover."""
    first, last = np.sort(rng.integers(x.shape[1], size=(2, len(x), 1)), axis=0)
    positions = np.arange(x.shape[1])
    np.copyto(x, mates, where=(first <= positions) & (positions <= last))


def _swap_values(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    rows, (first, second) = np.arange(len(x)), rng.integers(x.shape[1], size=(2, len(x)))
    x[rows, first], x[rows, second] = x[rows, second], x[rows, first]


def _reverse_segments(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    _reverse_between(x, *np.sort(rng.integers(x.shape[1], size=(2, len(x), 1)), axis=0))


def _reverse_between(x: Floats, first: Ints, last: Ints) -> None:
    positions = np.arange(x.shape[1])
    is_inside = (first <= positions) & (positions <= last)
    x[:] = np.take_along_axis(x, np.where(is_inside, first + last - positions, positions), axis=1)


def _move_values(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    """Remove one value of each permutation, and insert it at a random position."""
    source, target = rng.integers(x.shape[1], size=(2, len(x), 1))
    positions = np.arange(x.shape[1])
    is_shifted = (np.minimum(source, target) <= positions) & (positions <= np.maximum(source, target))
    indices = np.where(positions == target, source, positions + is_shifted * np.sign(target - source))
    x[:] = np.take_along_axis(x, indices, axis=1)


def _link_to_mates(x: Floats, mates: Floats, population: Floats, rng: np.random.Generator) -> None:
    """Reverse a segment so that two values which are adjacent in the mate become adjacent."""
    rows, index = np.arange(len(x)), rng.integers(x.shape[1], size=len(x))
    positions = [(x == mates[rows, index - offset, None]).argmax(axis=1) for offset in (0, 1)]
    first, last = np.sort(positions, axis=0)[:, :, None]
    keeps_first = rng.integers(2, size=first.shape)
    _reverse_between(x, first + keeps_first, last - 1 + keeps_first)
