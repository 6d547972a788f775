"""The search space: the attributes that are allowed on each side of a rule."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError, format_suggestion
from genlore_core.formula.parser import parse_formula
from genlore_core.formula.scope import Definitions
from genlore_core.kernels.arrays import Bools, Ints
from genlore_core.results import conditions
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import MEAN_MEASURES
from genlore_core.rules.language.columns import (
    RowScope,
    find_dependencies,
    find_equivalent_columns,
    is_condition,
)
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.parser import parse_condition
from genlore_core.rules.objective import MEASURE_NAMES
from genlore_core.spec.rules import RulesEncoding
from genlore_core.tables.inference.identifier_columns import describe_identifiers, is_identifier_column
from genlore_core.tables.inference.number_parsing import is_long_integer
from genlore_core.tables.table import Column, Table, normalize_text


@dataclass(eq=False)
class Attribute:
    """A column, a derived column or a single condition, and where a rule may use it."""

    column: Column
    sources: frozenset[str]
    definitions: conditions.DefinitionTexts = ()
    outcomes: Sequence[Condition] = ()
    """For a Boolean attribute: the condition that each code represents."""
    in_antecedent: bool = False
    in_consequent: bool = False
    is_required: bool = False
    is_explicit: bool = False
    """`using` or `must_use` names it, so it is allowed even if it makes a tautology."""
    excluded_items: set[str] = field(default_factory=set)
    """Items of a list column that are ignored, or that are attributes of their own."""
    has_dates: bool = False
    """Whether the numbers of `column` are timestamps."""

    @cached_property
    def has_missing_values(self) -> bool:
        return bool(self.column.missing.any())

    def build_equality(self, code: int) -> Condition:
        if self.outcomes:
            return self.outcomes[code]
        kind = "has" if self.column.has_lists else "values"
        return Condition(self.column.name, kind, (self.column.labels[code],), definitions=self.definitions)  # type: ignore[arg-type]

    def build_range(self, low: float, high: float) -> Condition:
        unit = conditions.DATES if self.has_dates else ()
        condition = Condition(
            self.column.name, "range", unit, False, float(low), float(high), self.definitions
        )
        if self.has_dates and low == high:  # as its text is parsed
            return Condition.from_values(self.column.name, [condition.prediction], False, self.definitions)
        return condition

    def get_usable_codes(self) -> Bools:
        if self.excluded_items:
            return np.array(
                [label.casefold() not in self.excluded_items for label in self.column.labels], np.bool_
            )
        return np.ones(len(self.column.labels), np.bool_)


@dataclass(frozen=True)
class RulesProblem:
    """The table, its usable attributes, and the spec's `encoding` options."""

    matcher: Matcher
    attributes: Sequence[Attribute]
    options: RulesEncoding
    notes: Sequence[str] = ()

    @property
    def row_count(self) -> int:
        return len(self.matcher.table)

    @property
    def targets(self) -> list[Attribute]:
        return [attribute for attribute in self.attributes if attribute.in_consequent]

    @cached_property
    def equivalent_attributes(self) -> list[list[int]]:
        """Groups of attributes that map one to one. Empty with `then` or `keep: all`."""
        if self.options.concluded_names or self.options.keep == "all":
            return []
        return find_equivalent_columns([attribute.column for attribute in self.attributes])

    @cached_property
    def tautologies(self) -> Bools:
        """[a, b]: whether a rule from attribute b to attribute a would only restate a derivation."""
        is_tautology = np.zeros((len(self.attributes),) * 2, np.bool_)
        attributes_by_source: dict[str, list[int]] = {}
        for index, attribute in enumerate(self.attributes):
            for source in attribute.sources:
                attributes_by_source.setdefault(source, []).append(index)
        for indices in [*attributes_by_source.values(), *self.equivalent_attributes]:
            is_tautology[np.ix_(indices, indices)] = True
        is_tautology[:, [attribute.is_explicit for attribute in self.attributes]] = False
        subjects = [
            (a.outcomes[0].subject if a.outcomes else (a.column.name.casefold(), "", a.definitions))
            for a in self.attributes
        ]
        for indices in attributes_by_source.values():
            items = [n for n in indices if self.attributes[n].column.has_lists or subjects[n][1]]
            is_tautology[np.ix_(items, items)] = False  # two items of one basket are independent
            for index in (n for n in indices if not self.attributes[n].column.has_lists):
                is_tautology[index, [other for other in indices if subjects[other] == subjects[index]]] = True
        return is_tautology


def build_rules_problem(
    table: Table,
    options: RulesEncoding,
    definitions: Definitions,
    diagnostics: DiagnosticCollector,
    tests_emptiness: bool = False,
) -> RulesProblem:
    """Resolve `then`, `using`, `ignore` and `must_use` to attributes. Errors are added to `diagnostics`.

    With `tests_emptiness`, the conditions may also test whether a column that they can use has a value.
    """
    if not len(table):
        raise InputError(f"{table.name} has no rows to mine", options)
    factory = _AttributeFactory(table, definitions, options)
    initial_error_count = len(diagnostics.diagnostics)

    def resolve_attributes(names: Sequence[str], as_conclusion: bool = False) -> list[Attribute]:
        attributes = []
        for name in names:
            with diagnostics.collect(name):
                attributes.append(
                    factory.resolve_consequent(name) if as_conclusion else factory.resolve_attribute(name)
                )
        return attributes

    ignored = resolve_attributes(options.ignore)
    using = resolve_attributes(options.using)
    required = resolve_attributes(options.must_use)
    targets = resolve_attributes(options.concluded_names, as_conclusion=True)
    defaults = (
        [] if options.using else [a for a in factory.list_default_attributes(diagnostics) if a not in ignored]
    )
    identifiers = [a for a in defaults if a not in (*targets, *required) and factory.is_identifier(a)]
    defaults = [attribute for attribute in defaults if attribute not in identifiers]
    if len(targets) > 1 and any(attribute.column.has_lists for attribute in using):
        using += [target for target in targets if factory.is_item(target)]
    for attribute in targets or [*(using or defaults), *required]:
        attribute.in_consequent = True
    for attribute in [*(using or defaults), *required]:
        is_basket = attribute.column.has_lists and attribute.column.name == conditions.BASKET_COLUMN
        # One conclusion can be a condition of another.
        attribute.in_antecedent = attribute not in ignored and (is_basket or set(targets) != {attribute})
        attribute.is_explicit = bool(targets) and (attribute in using or attribute in required)
    for attribute, name in zip(required, options.must_use, strict=False):
        attribute.is_required = True
        if not attribute.in_antecedent:
            diagnostics.add(f'"{name}" must be used, but is also in `ignore` or `then`', name)
    if len(set(required)) > options.max_conditions:
        diagnostics.add(
            f"{len(required)} columns need `max_conditions: {len(required)}`",
            options.get_key_location("must_use"),
        )
    for name in options.bins if isinstance(options.bins, dict) else ():
        with diagnostics.collect(name):
            factory.resolve_attribute(name).column.as_numbers(name)

    if tests_emptiness:
        factory.add_emptiness_attributes({source for target in targets for source in target.sources})
    problem = RulesProblem(
        factory.matcher,
        [a for a in factory.attributes.values() if a.in_antecedent or a.in_consequent],
        options,
        [describe_identifiers([a.column.name for a in identifiers], "using")] if identifiers else [],
    )
    for attribute in problem.attributes:
        with diagnostics.collect(options):
            if attribute.column.type_warning:
                table.get_column(attribute.column.name)  # raises, naming the invalid cells
    sides = np.ix_(
        [a.in_consequent for a in problem.attributes], [a.in_antecedent for a in problem.attributes]
    )
    if (
        len(diagnostics.diagnostics) == initial_error_count
        and problem.tautologies[sides].all()
        and not problem.equivalent_attributes
    ):
        raise InputError("no column is left for the conditions; check `using`, `ignore` and `then`", options)
    return problem


class _AttributeFactory:
    """Creates and caches attributes, from a column's name, a `let`'s name or a condition."""

    def __init__(self, table: Table, definitions: Definitions, options: RulesEncoding) -> None:
        self.table, self.definitions = table, definitions
        self.both_outcomes = options.keep == "classifier" or options.per_value
        binned_names = options.bins if isinstance(options.bins, dict) else ()
        self.numeric_names = set(map(normalize_text, [options.target or "", *binned_names]))
        self.scope, self.matcher = RowScope(definitions, table), Matcher(table)
        self.attributes: dict[object, Attribute] = {}

    def list_default_attributes(self, diagnostics: DiagnosticCollector) -> list[Attribute]:
        """List every column except the id, and every `let` over columns."""
        table = self.table
        names = [n for n in table.columns if n != table.id_column and n not in self.definitions.trees]
        for name, tree in self.definitions.trees.items():
            sources = find_dependencies(tree, self.definitions)[1]
            measures = sources & {*MEASURE_NAMES, *MEAN_MEASURES}
            if sources - measures and all(map(table.find_column, measures)):
                with diagnostics.collect():
                    self._get_column_attribute(name)
                    names.append(name)
        items = [attribute for attribute in self.attributes.values() if self.is_item(attribute)]
        return [*map(self._get_column_attribute, names), *items]

    def is_identifier(self, attribute: Attribute) -> bool:
        is_plain = not (attribute.definitions or attribute.outcomes or attribute.has_dates)
        return is_plain and is_identifier_column(attribute.column)

    def add_emptiness_attributes(self, target_sources: set[str]) -> None:
        """Add `c == ""` and `c != ""` for each antecedent column, unless a category has the same rows."""
        attributes = [attribute for attribute in self.attributes.values() if attribute.in_antecedent]
        categories = [
            a.column.codes
            for a in attributes
            if a.column.kind == "categories" and target_sources.isdisjoint(a.sources)
        ]
        for attribute in attributes:
            missing = attribute.column.missing
            if attribute.outcomes or not 0 < np.count_nonzero(missing) < len(missing):
                continue
            if not any(_is_one_category(missing, codes) for codes in categories):
                condition = Condition.from_values(
                    attribute.column.name, [conditions.EMPTY], definitions=attribute.definitions
                )
                emptiness = self._get_condition_attribute(condition, attribute.sources, both_outcomes=True)
                emptiness.in_antecedent = True
                categories.append(emptiness.column.codes)

    def resolve_attribute(self, name: str) -> Attribute:
        if name in self.definitions.trees or self.table.find_column(name):
            return self._get_column_attribute(name)
        has_operator = any(symbol in name for symbol in "(<>=\"'") or " in " in name
        if not (has_operator or name.startswith("not ")):
            valid_names = [*self.table.columns, *self.definitions.trees]
            basket = self.table.find_column(conditions.BASKET_COLUMN)
            is_item = basket and basket.has_lists and basket.find_code(name) is not None
            hint = f'; for the item, write has("{name}")' if is_item else format_suggestion(name, valid_names)
            raise InputError(f'no column "{name}" in {self.table.name}{hint}', name)
        tree = parse_formula(name)
        if (
            isinstance(tree, ast.Call)
            and not is_condition(tree, self.definitions)
            and name.startswith("col(")
        ):
            return self._get_column_attribute(self.scope.evaluate_column(tree).name)
        # Evaluation reports unknown columns and misspelt values at their source locations.
        self.scope.evaluate_numbers(tree)
        return self._get_condition_attribute(
            parse_condition(name, self.definitions), find_dependencies(tree, self.definitions)[1]
        )

    def resolve_consequent(self, name: str) -> Attribute:
        attribute = self.resolve_attribute(name)
        if name in self.definitions.trees and attribute.outcomes:
            # Resolve an alias of one item to that item; otherwise the whole basket would be its source.
            condition = parse_condition(ast.unparse(self.definitions.trees[name]), self.definitions)
            if condition.kind == "has":
                return self._get_condition_attribute(condition, attribute.sources, self.both_outcomes)
        if attribute.outcomes and not self.both_outcomes:
            return self._get_condition_attribute(attribute.outcomes[0], attribute.sources)
        if attribute.outcomes and len(attribute.outcomes) == 1:
            return self._get_condition_attribute(attribute.outcomes[0], attribute.sources, both_outcomes=True)
        return attribute

    def _get_column_attribute(self, name: str) -> Attribute:
        if name not in self.definitions.trees:
            name = self.table.get_raw_column(name).name
        if name in self.attributes:
            return self.attributes[name]
        derived = name in self.definitions.trees
        column = self.scope.get_column(name) if derived else self.table.get_raw_column(name)
        required_definitions, sources = (
            find_dependencies(ast.Name(name), self.definitions) if derived else ((), frozenset([name]))
        )
        if derived and is_condition(self.definitions.trees[name], self.definitions):
            return self._get_condition_attribute(
                Condition(str(name), "holds", definitions=required_definitions), sources, both_outcomes=True
            )
        if has_dates := column.has_dates:
            column = Column(column.name, "numbers", column.as_timestamps())
        elif normalize_text(name) not in self.numeric_names and _has_long_integer_codes(column):
            column = replace(column.as_spellings(), declared=True)
        self.attributes[name] = Attribute(
            replace(column, name=str(name)), sources, required_definitions, has_dates=has_dates
        )
        return self.attributes[name]

    def _get_condition_attribute(
        self, condition: Condition, sources: frozenset[str], both_outcomes: bool = False
    ) -> Attribute:
        if (key := (condition.key, both_outcomes)) not in self.attributes:
            outcomes = [condition, condition.negate()] if both_outcomes else [condition]
            codes = np.select([self.matcher.match_condition(c) for c in outcomes], range(len(outcomes)), -1)
            labels = [outcome.text for outcome in outcomes]
            column = Column(condition.text, "categories", codes=codes.astype(np.int32), labels=labels)
            self.attributes[key] = Attribute(column, sources, condition.definitions, outcomes)
            if condition.kind == "has":
                self._get_column_attribute(condition.column).excluded_items.add(
                    condition.values[0].casefold()
                )
        return self.attributes[key]

    @staticmethod
    def is_item(attribute: Attribute) -> bool:
        return bool(attribute.outcomes) and attribute.outcomes[0].kind == "has"


def _has_long_integer_codes(column: Column) -> bool:
    """Return whether the column is repeated integers that floats would round, such as account numbers."""
    return (
        column.kind == "numbers"
        and any(is_long_integer(label) and int(label) != float(label) for label in column.labels)
        and 2 * len(np.unique(column.numbers)) <= len(column)
    )


def _is_one_category(is_selected: Bools, codes: Ints) -> bool:
    """Return whether the selected rows are exactly those of one category."""
    code = codes[is_selected.argmax()]
    # A cheap first pass eliminates most columns.
    return code >= 0 and all(
        np.array_equal(codes[rows] == code, is_selected[rows]) for rows in (slice(1000), slice(None))
    )
