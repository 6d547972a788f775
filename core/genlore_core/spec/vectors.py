"""`type: binary`, `integer`, `real`, `permutation` and `mixed`, and their algorithms."""

import keyword
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, WithJsonSchema, model_validator

from genlore_core.spec.base import PopulationSize, Probability, SpecModel, Text
from genlore_core.spec.search import DualPopulation, Memetic, Search

MAX_LENGTH = 1_000_000
MAX_VARIABLES = 1000
MAX_CHOICES = 10_000
MAX_BOUND_MAGNITUDE = {"integer": 1e15, "real": 1e150}

BoundPair = tuple[Text, Text]


def _normalize_bounds(value: Any) -> Any:
    if isinstance(value, list) and value:
        pairs = value if isinstance(value[0], list) else [value]
        if all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
            return pairs
    raise ValueError("write bounds as [lowest, highest], or as a list with such a pair for each position")


Bounds = Annotated[
    tuple[BoundPair, ...],
    BeforeValidator(_normalize_bounds, json_schema_input_type=BoundPair | list[BoundPair]),
]


def _validate_choice(value: Any) -> Any:
    if not all(isinstance(label, str) and label for label in (value if isinstance(value, list) else [value])):
        raise ValueError("expected a list such as [steel, brass], or TABLE.COLUMN")
    return tuple(value) if isinstance(value, list) else value


def _validate_variable_name(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise ValueError("a variable needs a name that a formula can use, such as wall_thickness")
    return name


class VariableSpec(SpecModel):
    """One variable's type, with its bounds or choices."""

    integer: BoundPair | None = None
    """[lowest, highest]."""
    real: BoundPair | None = None
    """[lowest, highest]."""
    choice: Annotated[
        str | tuple[str, ...] | None,
        PlainValidator(_validate_choice),
        WithJsonSchema({"type": ["array", "string"]}),
    ] = None
    """A list of texts or of numbers, or TABLE.COLUMN for that column's values."""

    @model_validator(mode="after")
    def _validate_single_type(self) -> Self:
        if len(self.model_fields_set) != 1:
            raise ValueError("a variable has one of `integer`, `real` and `choice`, as in {real: [0, 1]}")
        return self


class VectorsEncoding(SpecModel):
    """Search for a vector `x`, or for named variables."""

    type: Literal["binary", "integer", "real", "permutation", "mixed"]
    length: Annotated[int, Field(ge=1, le=MAX_LENGTH)] | None = None
    """How many positions. By default, one for each row (or CNF variable) of the first table."""
    bounds: Bounds | None = None
    """[lowest, highest], as numbers, columns or formulas; or one such pair for each position."""
    variables: dict[Annotated[Text, AfterValidator(_validate_variable_name)], VariableSpec] | None = Field(
        None, max_length=MAX_VARIABLES
    )
    """For type: mixed, each variable by name."""

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if (self.type == "mixed") != bool(self.variables):
            raise ValueError(
                "type: mixed and `variables` go together, as in variables: {wall: {integer: [1, 9]}}"
            )
        if self.type == "mixed" and (self.bounds or self.length):
            raise ValueError("type: mixed has no `bounds` or `length`; each variable has its own bounds")
        if self.type in ("integer", "real") and not self.bounds:
            raise ValueError(f"type: {self.type} needs `bounds`, such as [0, 10]")
        if self.type in ("binary", "permutation") and self.bounds:
            raise ValueError(f"type: {self.type} has no `bounds`; leave them out, or use type: integer")
        return self


class Simple(Search):
    """The textbook genetic algorithm: generational, with no local search."""

    algorithm: Literal["simple"]
    population: PopulationSize = 100
    """The population size."""
    selection: Literal["tournament", "roulette", "rank"] = "tournament"
    """The parent selection method."""
    tournament: Annotated[int, Field(ge=1, le=100)] = 3
    """The tournament size."""
    crossover: Literal["one-point", "two-point", "uniform", "blend", "order", "partially-mapped"] | None = (
        None
    )
    """By default `order` for a permutation, `blend` for reals and otherwise `two-point`."""
    crossover_rate: Probability = 0.9
    """The probability that two parents are crossed."""
    mutation: Literal["flip", "reset", "gaussian", "swap", "insert", "invert"] | None = None
    """By default `flip` for bits, `reset` for integers, `gaussian` for reals, `invert` for a permutation."""
    mutation_rate: Probability | None = None
    """The probability that a position mutates. By default, 1 / length."""
    elite: Annotated[int, Field(ge=0)] = 1
    """How many of the best survive unchanged."""


VectorsSearch = Memetic | Simple | DualPopulation
