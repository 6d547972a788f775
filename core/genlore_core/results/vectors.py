"""The solution of `type: binary`, `integer`, `real`, `permutation` and `mixed`."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Vector:
    type: str
    values: Sequence[float]
    """One value for each position. For a permutation, the values are 1-based row numbers."""
    ids: Sequence[str] = ()
    """The id of the row that each position stands for. For a permutation, the ids in their new order."""
    points: Sequence[tuple[float, float]] = ()
    """For a tour over coordinates: each city's coordinates, in the order visited."""
    names: Sequence[str] = ()
    """For `type: mixed`: each variable's name."""
    types: Sequence[str] = ()
    """Likewise `integer`, `real`, `choice` among numbers, or `text`, whose value is its position from 1."""
    choices: Sequence[str] = ()
    """Likewise the chosen label, or an empty string."""

    @property
    def variables(self) -> dict[str, str | float]:
        """Each named variable's value: its text, or its number."""
        entries = zip(self.names, self.types, self.values, self.choices, strict=False)
        return {
            name: choice if type == "text" else int(value) if type != "real" and _is_integer(value) else value
            for name, type, value, choice in entries
        }


def _is_integer(value: float) -> bool:
    return value % 1 == 0 and abs(value) < 2**53
