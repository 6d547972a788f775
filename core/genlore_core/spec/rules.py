"""`type: rules`, and its algorithms."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, WithJsonSchema

from genlore_core.results.conditions import parse_number_literal
from genlore_core.spec.base import Names, PopulationSize, Probability, SpecModel, Text
from genlore_core.spec.search import DualPopulation, Memetic, Search

MAX_KEEP = 1000
MAX_CONDITIONS = 12
MAX_BINS = 1000
MAX_CLASS_WEIGHT = 1e6


def _parse_bounded_int(value: Any, minimum: int, maximum: int) -> int | None:
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < 9 and minimum <= int(text) <= maximum else None


def _validate_keep(value: Any) -> Any:
    keep = str(value) if value in ("all", "classifier") else _parse_bounded_int(value, 1, MAX_KEEP)
    if keep is None:
        raise ValueError(f"expected a number of rules from 1 to {MAX_KEEP:,}, `all` or `classifier`")
    return keep


def _validate_bins(value: Any) -> Any:
    if not isinstance(value, dict):
        return _validate_bin_count(value)
    return {
        name: _validate_cut_points(bins) if isinstance(bins, list) else _validate_bin_count(bins)
        for name, bins in value.items()
    }


def _validate_bin_count(value: Any) -> int:
    if (count := _parse_bounded_int(value, 2, MAX_BINS)) is None:
        raise ValueError(f"expected a number of bins from 2 to {MAX_BINS:,}, or {{COLUMN: [CUT, CUT]}}")
    return count


def _validate_cut_points(values: list[Any]) -> tuple[float, ...]:
    try:
        cuts = sorted({float(value) for value in values})
    except (TypeError, ValueError):
        cuts = []
    if not 0 < len(cuts) < MAX_BINS or not all(abs(cut) < 1e308 for cut in cuts):
        raise ValueError("expected the numbers at which each new bin starts, such as [18, 25, 65]")
    return tuple(cuts)


def _validate_class_weight(value: Any) -> Any:
    if value == "balanced":
        return str(value)
    if not isinstance(value, dict) or not value:
        raise ValueError("expected `balanced`, or {VALUE: WEIGHT}")
    weights = {}
    for label, weight in value.items():
        weights[label] = parse_number_literal(str(weight))
        if not 1 / MAX_CLASS_WEIGHT <= weights[label] <= MAX_CLASS_WEIGHT:
            raise ValueError(
                f'the weight of "{label}" must be from {1 / MAX_CLASS_WEIGHT:f} to {MAX_CLASS_WEIGHT:,.0f}, '
                f"got {weight}"
            )
    return weights


ClassWeight = Annotated[
    Literal["balanced"] | dict[Text, float],
    PlainValidator(_validate_class_weight),
    WithJsonSchema({"anyOf": [{"enum": ["balanced"]}, {"type": "object"}]}),
]
Keep = Annotated[
    int | Literal["all", "classifier"],
    PlainValidator(_validate_keep),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 1}, {"enum": ["all", "classifier"]}]}),
]
Bins = Annotated[
    int | dict[Text, int | tuple[float, ...]],
    PlainValidator(_validate_bins),
    WithJsonSchema({"type": ["integer", "object"]}),
]


class RulesEncoding(SpecModel):
    """Mine rules from the first table."""

    type: Literal["rules"]
    then: Names = ()
    """A condition to conclude, or columns to conclude any value of. By default, any column."""
    target: Text | None = None
    """In place of `then`: a numeric column, for subgroups with an unusual mean or a list that predicts it."""
    using: Names = ()
    """Columns for the conditions. By default all but the id, the conclusion and what it was derived from."""
    ignore: Names = ()
    """Columns to leave out."""
    must_use: Names = ()
    """Columns on which every rule must have a condition."""
    max_conditions: Annotated[int, Field(ge=1, le=MAX_CONDITIONS)] = 3
    """The maximum number of conditions in a rule. An interval or a set of values is one."""
    keep: Keep = 20
    """How many of the best rules; `all` that meet the constraints; or an ordered list, a `classifier`."""
    prune: Literal["redundant"] | None = None
    """With `keep: all`: leave out each rule that a more general one equals or beats in confidence."""
    per_value: bool = False
    """With `keep: N`: up to N rules for each value of the `then` column, by default the best by `f1`."""
    bins: Bins = 5
    """How `keep: all` and the published methods cut numbers: a count, or {COLUMN: a count or the cuts}."""
    significance: Annotated[float, Field(gt=0, le=1)] = 0.01
    """With `keep: N`: the probability that pure noise yields any rule. 1 turns the tests off."""
    max_overlap: Annotated[float, Field(gt=0, le=1)] = 0.6
    """With `keep: N`: of two rules that share this fraction of their rows, the worse is dropped."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """With `keep: classifier`: the folds of the cross-validation that gives the held-out accuracy."""
    class_weight: ClassWeight | None = None
    """With `keep: classifier`: the cost of an error on each class, as `balanced` or {VALUE: WEIGHT}."""

    @property
    def concluded_names(self) -> tuple[str, ...]:
        return (self.target,) if self.target else tuple(self.then)


class SupportGa(Search):
    """Chen, Tu and Xu's genetic algorithm for frequent combinations of values."""

    algorithm: Literal["support-ga"]
    population: PopulationSize = 100
    """The population size."""
    crossover: Probability = 0.8
    """The probability that a pair is crossed."""
    mutation: Probability = 0.05
    """The fraction of the population that is mutated in each generation."""


RulesSearch = Memetic | SupportGa | DualPopulation


def reads_stored_rules(spec: Any) -> bool:
    """Return whether a run of the spec depends on the rules that its collection has stored."""
    if not isinstance(spec.encoding, RulesEncoding):
        return False
    formulas = [*spec.let.values(), *(str(term.argument) for term in (*spec.fitness, *spec.constraints))]
    return isinstance(spec.search, DualPopulation) or any("relative_coverage" in text for text in formulas)
