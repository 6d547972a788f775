"""The variables and rows that assign each unit to one group of a valid size."""

import numpy as np

from genlore_core.exact.affine import Affine, expand_ranges
from genlore_core.exact.builder import ModelBuilder, VariableType
from genlore_core.groups.exact.domain import Domain, restrict_to_sections
from genlore_core.groups.exact.merged_domain import merge_copies
from genlore_core.groups.genetic.construction import complete_assignment
from genlore_core.groups.model.copies import align_pinned_copies, list_copies
from genlore_core.groups.model.group_structure import GroupStructure
from genlore_core.kernels.arrays import Floats, Ints


class AssignmentModel:
    """The part of a model that the encoding determines, before any term.

    Attributes:
        choices: For each candidate of the domain, whether the unit joins that lane. See also `merge_copies`.
        wildcards: For each unit, whether it joins a lane that is not its candidate.
        wildcard_counts: For each lane, its number of such items.
        sizes: For each lane, its number of items.
        member_items: With `member_lanes` and `memberships`, the candidates of each item, sorted likewise.
    """

    def __init__(self, builder: ModelBuilder, structure: GroupStructure, domain: Domain) -> None:
        domain = restrict_to_sections(structure, domain)
        domain = merge_copies(structure, domain) if structure.copy_count > 1 else domain
        self.builder, self.structure, self.domain = builder, structure, domain
        self.lane_count = structure.round_count * structure.extended_group_count
        self.lane_groups = np.arange(self.lane_count) % structure.extended_group_count
        self.is_real = self.lane_groups < structure.group_count
        self.lane_sections = structure.group_sections[self.lane_groups]
        self.is_optional = np.append(structure.is_optional, False)[self.lane_groups]
        self.min_sizes = np.append(structure.min_sizes, 0)[self.lane_groups]
        self.max_sizes = np.append(structure.max_sizes, structure.item_count)[self.lane_groups]
        self._first_copies = list_copies(structure, np.arange(len(domain.item_units)))[0]
        self._add_choices()
        starts = np.searchsorted(domain.units, np.arange(len(domain.has_wildcard) + 1))
        self.member_items, candidates = expand_ranges(
            starts[domain.item_units], starts[domain.item_units + 1]
        )
        self.member_lanes, self.memberships = domain.lanes[candidates], self.choices[candidates]
        self._counts = self.memberships.sum_by(self.member_lanes, self.lane_count) + self.wildcard_counts
        self._switches = np.full(self.lane_count, -1)
        self._is_open: Affine | None = None
        self._add_size_bounds()

    def _add_choices(self) -> None:
        builder, domain = self.builder, self.domain
        unit_count = len(domain.has_wildcard)
        is_forced = np.bincount(domain.units, minlength=unit_count) + domain.has_wildcard == 1
        lower, upper = domain.count_bounds or (is_forced[domain.units], np.ones(len(domain.units)))
        self.choices = builder.add_variables(lower * 1.0, upper * 1.0, VariableType.INTEGER)
        self.wildcards = builder.add_variables(
            (is_forced & domain.has_wildcard) * 1.0, domain.has_wildcard * 1.0, VariableType.IMPLIED_INTEGER
        )
        counts = np.zeros(unit_count)
        counts[domain.item_units[self._first_copies]] = self.structure.copy_count
        builder.add_rows(self.choices.sum_by(domain.units, unit_count) + self.wildcards, counts, counts)
        wildcard_total = self.wildcards[domain.item_units].sum_lanes()
        limits = np.minimum(self.max_sizes, wildcard_total.upper) * domain.accepts_wildcard
        self.wildcard_counts = builder.add_variables(limits * 0.0, limits, VariableType.INTEGER)
        builder.add_rows(self.wildcard_counts.sum_lanes() - wildcard_total, 0, 0)
        if self.structure.is_split and domain.has_wildcard.any():
            structure, section_count = self.structure, len(self.structure.sections)
            item_sections = np.tile(structure.item_sections, structure.round_count)
            supplies = self.wildcards[domain.item_units].sum_by(item_sections, section_count)
            demands = self.wildcard_counts[self.is_real].sum_by(
                self.lane_sections[self.is_real], section_count
            )
            builder.add_rows(demands - supplies, upper=0)  # the rest of a supply is unassigned

    def _add_size_bounds(self) -> None:
        structure, min_sizes = self.structure, np.where(self.is_optional, 0, self.min_sizes)
        is_balanced = structure.has_balanced_sizes and self.is_optional.any()
        self.sizes = self._counts.narrow_bounds(min_sizes, self.max_sizes)
        if is_balanced or (self.is_optional & (self.min_sizes > 1)).any():
            is_open = self.is_open
            self.builder.add_rows(
                self._counts[~self.is_optional],
                min_sizes[~self.is_optional],
                self.max_sizes[~self.is_optional],
            )
            if is_balanced:
                self._add_balance(is_open)
        else:
            self.builder.add_rows(self._counts, min_sizes, self.max_sizes)

    def _add_balance(self, is_open: Affine) -> None:
        """Require the sizes of the open groups of each round and section to differ by at most one."""
        structure = self.structure
        limits = np.full(structure.round_count * len(structure.sections), float(self.max_sizes.max()))
        base_sizes = self.builder.add_variables(limits * 0, limits, VariableType.INTEGER)
        lane_rounds = np.arange(self.lane_count) // structure.extended_group_count
        excess = self.sizes - base_sizes[lane_rounds * len(structure.sections) + self.lane_sections]
        self.builder.add_rows(excess, upper=1)
        self.builder.add_conditional_rows(-excess, 0, 1 - is_open)

    @property
    def is_open(self) -> Affine:
        """For each lane, whether it is required or has members. Its variables are added on first use."""
        # Not `cached_property`: a search paused in the builder would hold a lock that all instances share.
        if self._is_open is None:
            self._is_open = self._add_is_open()
        return self._is_open

    def _add_is_open(self) -> Affine:
        builder, domain, is_optional = self.builder, self.domain, self.is_optional
        lower, upper = ~is_optional | (self._counts.lower > 0), ~is_optional | (self._counts.upper > 0)
        is_open = builder.add_variables(lower * 1.0, upper * 1.0, VariableType.INTEGER)
        builder.add_rows((self._counts - is_open * np.maximum(self.min_sizes, 1))[is_optional], lower=0)
        builder.add_rows((self._counts - is_open * self.max_sizes)[is_optional], upper=0)
        if not (domain.symmetry and domain.symmetry.is_dominant):
            is_weak = is_optional & (self.max_sizes > 1)  # the row above lets a lane be fractionally open
            builder.add_rows((self.choices - is_open[domain.lanes])[is_weak[domain.lanes]], upper=0)
        if domain.symmetry:
            predecessors = domain.symmetry.predecessors[self.lane_groups]
            lanes = np.flatnonzero(predecessors >= 0)
            builder.add_rows(
                is_open[lanes] - is_open[(predecessors - self.lane_groups)[lanes] + lanes], upper=0
            )
        self._switches[is_open.lanes] = is_open.variables
        for form in (self._counts, is_open):
            self.register_lane_variables(form)
        return is_open

    def register_lane_variables(self, form: Affine) -> None:
        """Declare that the variables of each lane of `form` are 0 when that lane is closed."""
        self.builder.switches[form.variables] = self._switches[form.lanes]

    def encode_assignment(self, assignment: Ints) -> Floats:
        """Return the values of the assignment's variables, and NaN for all others."""
        domain, structure = self.domain, self.structure
        if domain.symmetry:
            assignment = domain.symmetry.canonicalize_assignment(assignment)
        item_lanes = (
            assignment + np.arange(structure.round_count)[:, None] * structure.extended_group_count
        ).ravel()
        unit_items = np.zeros(len(domain.has_wildcard), np.int64)
        unit_items[domain.item_units] = np.arange(len(item_lanes))
        is_chosen = (item_lanes[list_copies(structure, unit_items[domain.units])] == domain.lanes).sum(axis=0)
        is_wildcard = (np.bincount(domain.units, is_chosen, len(unit_items)) == 0) & (
            structure.copy_count == 1
        )
        wildcard_counts = np.bincount(item_lanes, is_wildcard[domain.item_units], self.lane_count)
        forms = [
            (self.choices, is_chosen),
            (self.wildcards, is_wildcard),
            (self.wildcard_counts, wildcard_counts),
        ]
        if self._is_open is not None:
            forms.append((self.is_open, np.bincount(item_lanes, minlength=self.lane_count) > 0))
        values = np.full(self.builder.variable_count, np.nan)
        for form, lane_values in forms:
            values[form.variables] = lane_values[form.lanes]
        return values

    def _decode_memberships(self, solution: Floats) -> Ints:
        """Return each item's chosen group, or -1. The groups of a first copy are dealt to all its copies."""
        structure, counts = self.structure, np.rint(self.memberships.evaluate_lanes(solution)).clip(0)
        chosen = np.repeat(np.arange(len(counts)), counts.astype(np.int64))
        items = self.member_items[chosen]
        copies = np.minimum(np.arange(len(items)) - np.searchsorted(items, items), structure.copy_count - 1)
        groups = np.full(len(self.domain.item_units), -1)
        groups[items + copies * structure.source_item_count] = self.lane_groups[self.member_lanes[chosen]]
        return groups

    def decode_solution(self, solution: Floats, pins: Ints) -> Ints:
        """Return an assignment that satisfies the size bounds and `pins`, whatever the solver's rounding."""
        structure = self.structure
        groups = self._decode_memberships(solution)
        counts = np.maximum(np.rint(self.wildcard_counts.evaluate_lanes(solution)), 0).astype(np.int64)
        items = np.flatnonzero(groups < 0)
        items = items[np.argsort(self.domain.item_units[items], kind="stable")]
        slots = np.repeat(self.lane_groups, counts)
        item_sections = structure.item_sections[items % structure.item_count]
        groups[items] = structure.group_count if (slots == structure.group_count).any() else -1
        for section in np.unique(item_sections):
            members, own_slots = (
                items[item_sections == section],
                slots[structure.group_sections[slots] == section],
            )
            groups[members[: len(own_slots)]] = own_slots[: len(members)]
        rng, rounds = np.random.default_rng(0), groups.reshape(structure.round_count, -1)
        rounds = align_pinned_copies(structure, rounds, pins)
        return np.array([complete_assignment(structure, round_groups, pins, rng) for round_groups in rounds])
