"""An initial schedule from a resolvable transversal design, which local search alone rarely finds.

Arrange the items in rows of q, the number of groups. In round t, item (r, c) joins group c + r·t, with
arithmetic in the finite field of q elements. Two items of different rows then share a group in exactly
one of q rounds, and two items of the same row in none.
"""

from itertools import product

import numpy as np

from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Ints


def apply_transversal_design(structure: GroupStructure, assignment: Ints, rng: np.random.Generator) -> None:
    """Overwrite as many rounds of `assignment` as the design provides, which may be none."""
    for section in structure.sections:
        rounds = _draw_rounds(section.structure, rng)
        assignment[: len(rounds), section.items] = rounds + section.first_group


def _draw_rounds(structure: GroupStructure, rng: np.random.Generator) -> Ints:
    allows_equal_sizes = (
        structure.min_sizes[0] <= structure.item_count // structure.group_count
        and structure.max_sizes[0] * structure.group_count >= structure.item_count
    )
    if not allows_equal_sizes or structure.is_optional.any():
        return np.empty((0, structure.item_count), np.int64)
    rounds = _build_design(structure.item_count, structure.group_count, structure.round_count)
    return rounds[:, rng.permutation(structure.item_count)]


def _build_design(item_count: int, group_count: int, round_count: int) -> Ints:
    prime = next((p for p in range(2, group_count + 1) if group_count % p == 0), 2)
    degree = round(np.log(group_count) / np.log(prime))
    if group_count < 2 or prime**degree != group_count or item_count > group_count**2:
        return np.empty((0, item_count), np.int64)
    digit_weights = prime ** np.arange(degree)
    powers = _list_field_powers(prime, degree)
    logarithm = np.argsort(np.append(0, powers @ digit_weights)) - 1
    row, column = np.divmod(np.arange(item_count), group_count)
    rounds = []
    for round_index in range(min(group_count, round_count)):
        slope = (
            powers[(logarithm[row] + logarithm[round_index]) % (group_count - 1)]
            * (row * round_index != 0)[:, None]
        )
        rounds.append((column[:, None] // digit_weights + slope) % prime @ digit_weights)
    size = item_count // group_count
    if len(rounds) < round_count and item_count % group_count == 0 and group_count % size == 0:
        # Items of one row have not shared a group yet, so each row is a smaller instance of the problem.
        row_design = _build_design(group_count, group_count // size, round_count - group_count)
        row_design = row_design if len(row_design) else np.arange(group_count)[None] // size
        rounds += [row * (group_count // size) + inner[column] for inner in row_design]
    return np.array(rounds)


def _list_field_powers(prime: int, degree: int) -> Ints:
    """List the field's non-zero elements as coefficient rows: the powers of a primitive element."""
    one = (1,) + (0,) * (degree - 1)
    for feedback in product(range(prime), repeat=degree):
        powers = [one]
        for _ in range(prime**degree - 1):
            *lower, leading = powers[-1]
            powers.append(
                tuple((a + leading * b) % prime for a, b in zip((0, *lower), feedback, strict=True))
            )
            if powers[-1] == one:
                break
        if len(powers) == prime**degree and powers[-1] == one:
            return np.array(powers[:-1])
    raise AssertionError("every finite field has a primitive polynomial")
