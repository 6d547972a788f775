"""Random permutation groups of the items, as candidates for the symmetries of a schedule.

Apart from a few fixed points, the items form rows, each a copy of an abelian group of translations. One more
generator, the multiplier, applies an automorphism of that group to every row, and may also rotate the rows.
These are the groups of the method of differences (Bose, 1939).
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from genlore_core.kernels.arrays import Ints


@dataclass(frozen=True)
class GroupSamplingParams:
    """The distribution of groups and subgroups.

    Attributes:
        multiplier_probability: That a group has a multiplier.
        rotation_probability: That a multiplier rotates the rows.
        full_rank_probability: That a cyclic factor is repeated as often as the order allows.
        max_order: Larger groups are rejected.
        translation_generator_counts: A subgroup has one of these numbers of random translations as
            generators. The largest almost surely generates all translations.
    """

    multiplier_probability: float = 0.5
    rotation_probability: float = 0.4
    full_rank_probability: float = 0.7
    max_order: int = 512
    translation_generator_counts: tuple[int, ...] = (0, 0, 1, 1, 2, 3, 8)


_PARAMS = GroupSamplingParams()


class AbelianGroup(NamedTuple):
    """A group on the integers from 0, as its addition table, with one automorphism as a permutation."""

    sums: Ints
    automorphism: Ints


class PermutationGroup(NamedTuple):
    """Attributes:
    permutations: For each element, the image of each item. Element 0 is the identity.
    products: The multiplication table.
    translation_count: The first elements, up to this number, are the translations.
    """

    permutations: Ints
    products: Ints
    translation_count: int

    @property
    def order(self) -> int:
        return len(self.permutations)

    def sample_subgroup(self, rng: np.random.Generator) -> Ints:
        """Return the sorted elements of the subgroup that a few random elements generate."""
        generator_count = _choose_option(_PARAMS.translation_generator_counts, rng)
        is_member = np.zeros(self.order, np.bool_)
        is_member[0] = is_member[rng.integers(self.translation_count, size=generator_count)] = True
        if self.order > self.translation_count and rng.integers(2):
            is_member[rng.integers(self.order)] = True
        while True:
            members = np.flatnonzero(is_member)
            is_member[self.products[members[:, None], members]] = True
            if is_member.sum() == len(members):
                return members


def sample_group(item_count: int, max_fixed_points: int, rng: np.random.Generator) -> PermutationGroup:
    """Return a non-trivial group. The items that its translations fix are numbered first."""
    layouts = [
        (row_length, fixed_count)
        for fixed_count in range(min(max_fixed_points, item_count - 2) + 1)
        for row_length in range(2, item_count - fixed_count + 1)
        if (item_count - fixed_count) % row_length == 0
    ]
    while True:
        row_length, fixed_count = layouts[rng.integers(len(layouts))]
        row_count = (item_count - fixed_count) // row_length
        has_multiplier = rng.random() < _PARAMS.multiplier_probability
        translations = _sample_abelian_group(row_length, has_multiplier, rng)
        has_rotation = has_multiplier and row_count > 1 and rng.random() < _PARAMS.rotation_probability
        cycle_length = int(rng.integers(2, row_count + 1)) if has_rotation else 1
        fixed_images = _build_rotation(fixed_count, _choose_option((1, cycle_length), rng))
        row_starts = fixed_count + row_length * _build_rotation(row_count, cycle_length)
        multiplier = np.append(fixed_images, row_starts[:, None] + translations.automorphism)
        if len(powers := _list_powers(multiplier)) * row_length <= max(_PARAMS.max_order, item_count):
            return _build_semidirect_product(translations, powers, fixed_count)


def _build_semidirect_product(translations: AbelianGroup, powers: Ints, fixed_count: int) -> PermutationGroup:
    """Element `j * row_length + t` applies `powers[j]`, and then translation t."""
    sums, item_count = translations.sums, powers.shape[1]
    row_length = len(sums)
    shifts = np.tile(np.arange(item_count), (row_length, 1))
    columns = np.arange(item_count - fixed_count) % row_length
    shifts[:, fixed_count:] += sums[:, columns] - columns
    permutations = shifts[:, powers].transpose(1, 0, 2).reshape(-1, item_count)
    automorphisms = (powers[:, fixed_count : fixed_count + row_length] - fixed_count) % row_length
    exponents, offsets = np.divmod(np.arange(len(permutations)), row_length)
    product_offsets = sums[offsets[:, None], automorphisms[exponents][:, offsets]]
    products = (exponents[:, None] + exponents) % len(powers) * row_length + product_offsets
    return PermutationGroup(np.ascontiguousarray(permutations, np.int32), products, row_length)


def _sample_abelian_group(order: int, has_automorphism: bool, rng: np.random.Generator) -> AbelianGroup:
    factors = []
    for prime, multiplicity in _factorize_integer(order).items():
        while multiplicity:
            exponent = int(rng.integers(1, multiplicity + 1))
            rank = multiplicity // exponent
            rank = rank if rng.random() < _PARAMS.full_rank_probability else int(rng.integers(1, rank + 1))
            multiplicity -= exponent * rank
            factors.append(_sample_homocyclic_group(prime, prime**exponent, rank, has_automorphism, rng))
    return reduce(_build_direct_product, factors)


def _sample_homocyclic_group(
    prime: int, modulus: int, rank: int, has_automorphism: bool, rng: np.random.Generator
) -> AbelianGroup:
    """Return the vectors of length `rank` over the integers modulo `modulus`, a power of `prime`.

    The automorphism is a power of a random companion matrix. These include a finite field's multiplications.
    """
    digit_weights = modulus ** np.arange(rank)
    vectors = np.arange(modulus**rank)[:, None] // digit_weights % modulus
    sums = (vectors[:, None] + vectors) % modulus @ digit_weights
    if not has_automorphism:
        return AbelianGroup(sums, np.arange(len(sums)))
    matrix = np.eye(rank, k=1, dtype=np.int64)
    matrix[-1] = rng.integers(modulus, size=rank)
    matrix[-1, 0] += matrix[-1, 0] % prime == 0  # makes it invertible
    powers = _list_powers(vectors @ matrix % modulus @ digit_weights)
    divisors = tuple(number for number in range(1, len(powers) + 1) if len(powers) % number == 0)
    return AbelianGroup(sums, powers[_choose_option(divisors, rng) % len(powers)])


def _build_direct_product(first: AbelianGroup, second: AbelianGroup) -> AbelianGroup:
    order = len(second.sums)
    sums = first.sums[:, None, :, None] * order + second.sums[None, :, None, :]
    automorphism = (first.automorphism[:, None] * order + second.automorphism).ravel()
    return AbelianGroup(sums.reshape(len(automorphism), -1), automorphism)


def _build_rotation(count: int, cycle_length: int) -> Ints:
    """Return a permutation with as many cycles of `cycle_length` as fit, which fixes the remainder."""
    indices = np.arange(count)
    images = indices - indices % cycle_length + (indices + 1) % cycle_length
    return np.where(indices < count - count % cycle_length, images, indices)


def _list_powers(permutation: Ints) -> Ints:
    """List the distinct powers, from the identity."""
    powers: list[Ints] = [np.arange(len(permutation))]
    while ((power := permutation[powers[-1]]) != powers[0]).any():
        powers.append(power)
    return np.array(powers)


def _factorize_integer(number: int) -> dict[int, int]:
    """Return the multiplicity of each prime factor."""
    multiplicities: dict[int, int] = {}
    for divisor in range(2, number + 1):
        while number % divisor == 0:
            multiplicities[divisor] = multiplicities.get(divisor, 0) + 1
            number //= divisor
    return multiplicities


def _choose_option(options: tuple[int, ...], rng: np.random.Generator) -> int:
    return options[rng.integers(len(options))]
