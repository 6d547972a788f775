"""`item_weight`: how much each item's requests count for."""

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups.model.expression_builder import ExpressionBuilder
from genlore_core.kernels.arrays import Floats
from genlore_core.tables.transforms.person_labels import format_people

_MIN_WEIGHT, _MAX_WEIGHT = 1e-3, 1e6
"""The range of a weight other than 0. Within it, rounding errors do not hide an item."""


def read_item_weights(builder: ExpressionBuilder, name: str | None, is_constraint: bool) -> Floats:
    """Return each item's weight, which is 1 for an empty cell and without a column `name`."""
    if name is None:
        return np.ones(builder.structure.item_count)
    if is_constraint:
        raise InputError(
            "a constraint holds for every item; remove `item_weight`, or move the term to `fitness`", name
        )
    weights = builder.get_finite_column(name).as_numbers(name)
    if len(rows := np.flatnonzero((weights > _MAX_WEIGHT) | ((weights < _MIN_WEIGHT) & (weights != 0)))):
        labels = format_people(builder.problem.items, rows)
        raise InputError(
            f'"{name}" must be 0, or from {_MIN_WEIGHT:g} to {_MAX_WEIGHT:,.0f}, and is not for {labels}',
            name,
        )
    if empty_count := np.count_nonzero(np.isnan(weights)):
        builder.notes.append(f'Items with no "{name}", which were given the weight 1: {empty_count:,}.')
    return np.nan_to_num(weights, nan=1)
