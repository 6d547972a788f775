"""`type: groups`, and its algorithms."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from genlore_core.spec.base import CountRange, PopulationSize, Probability, SpecModel, Text
from genlore_core.spec.search import DualPopulation, Memetic, Search


class GroupsEncoding(SpecModel):
    """Put the first table's items into groups."""

    type: Literal["groups"]
    size: CountRange | None = None
    """Members in a group: a number, or [min, max]."""
    count: CountRange | None = None
    """How many groups: a number, or [min, max]."""
    groups: Text | None = None
    """A table of named groups, with the columns `name`, `min` and `max`."""
    groups_per_item: Annotated[int, Field(ge=1, le=100)] = 1
    """How many different groups each item joins. With `unplaced: allow`, it may join fewer."""
    optional: bool = False
    """A named group may stay empty."""
    unplaced: Literal["allow", "forbid"] = "forbid"
    """Whether items may stay out of every group."""
    rounds: Annotated[int, Field(ge=1, le=100)] = 1
    """How many groupings to plan together."""
    sit_outs: Literal["even", "any"] = "even"
    """With `rounds` and `unplaced: allow`: whether each item should be unplaced equally often."""
    split_by: Text | None = None
    """A column, such as a section. Each value has its own groups, to which `size` and `count` apply."""

    @model_validator(mode="after")
    def _validate_group_count(self) -> Self:
        if not (self.size or self.count or self.groups):
            raise ValueError("type: groups needs `size`, `count` or `groups`")
        if self.optional and not self.groups:
            raise ValueError("`optional` requires `groups`; for unnamed groups, give `count` a range")
        if self.groups and self.count:
            raise ValueError("`groups` determines the number of groups; remove `count`")
        return self


class Agrupos(Search):
    """Amorim's genetic algorithm for student groups."""

    algorithm: Literal["agrupos"]
    population: PopulationSize = 20
    """The population size."""
    mutation: Probability = 0.0001
    """The probability of a swap, for each ordered pair of groups and each member position."""


GroupsSearch = Memetic | Agrupos | DualPopulation
