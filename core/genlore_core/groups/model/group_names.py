"""Finding groups by the names that the spec and its tables give them, and naming them after pins."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from genlore_core.errors import InputError, format_suggestion
from genlore_core.groups.model.group_structure import GroupStructure, Section, qualify_name
from genlore_core.kernels.arrays import Ints


def _index_names(section: Section) -> dict[str, int]:
    """Map each spelling of a section's groups to the group's index in the whole structure."""
    full_names = {
        name.casefold(): index for index, name in enumerate(section.structure.names, section.first_group)
    }
    plain_names = {section.strip_prefix(name): index for name, index in full_names.items()}
    if section.structure.table is not None:
        return plain_names | full_names
    numbers = {name.removeprefix("group "): index for name, index in plain_names.items()}
    return numbers | plain_names | full_names


def find_group_indices(
    structure: GroupStructure, names: Sequence[str], location: object, allow_unknown: bool = False
) -> Ints:
    """Look up groups by name. An unnamed group also matches its number, as "3" for "Group 3".

    An unknown name gives -1 if `allow_unknown`, and otherwise an InputError at `location`. A name that
    several sections have gives one of their groups; see `find_own_groups`.
    """
    index_by_name = {
        name: index for section in structure.sections for name, index in _index_names(section).items()
    }
    for name in names:
        if name.casefold() not in index_by_name and not allow_unknown:
            raise InputError(
                f'there is no group "{name}"{format_suggestion(name, structure.names)}', location
            )
    return np.array([index_by_name.get(name.casefold(), -1) for name in names], np.int64)


def find_own_groups(structure: GroupStructure, items: Ints, codes: Ints, names: Sequence[str]) -> Ints:
    """Return the group called `names[codes[i]]` in the section of `items[i]`, or -1 if it has none."""
    keys, inverse = np.unique(structure.item_sections[items] * len(names) + codes, return_inverse=True)
    indices = [_index_names(section) for section in structure.sections]
    groups = [indices[key // len(names)].get(names[key % len(names)].casefold(), -1) for key in keys.tolist()]
    return np.array(groups, np.int64)[inverse]


def list_pinned_names(structure: GroupStructure, pins: Sequence[Mapping[int, str]]) -> list[list[str]]:
    """List, for each section, the full names of the groups that its items are pinned to.

    A bare number means "Group N". A name with another section's prefix is left for `pin` to report.

    Args:
        structure: The groups.
        pins: For each `pin` term, the group name of each pinned row.
    """
    names: list[dict[str, str]] = [{} for _ in structure.sections]
    prefixes = tuple(section.prefix.casefold() for section in structure.sections if section.prefix)
    for row, name in (pin for term_pins in pins for pin in term_pins.items()):
        section = structure.sections[index := structure.item_sections[row]]
        plain_name = section.strip_prefix(name)
        if plain_name != name or not name.casefold().startswith(prefixes):
            full_name = qualify_name(section.name, re.sub(r"^(?=[0-9]+$)", "Group ", plain_name))
            names[index][full_name.casefold()] = full_name
    return [list(section_names.values()) for section_names in names]


def apply_pinned_names(structure: GroupStructure, pinned_names: Sequence[Sequence[str]]) -> GroupStructure:
    """Rename unnamed groups to the names that `list_pinned_names` returned."""
    return structure.replace_sections(list(map(_rename_groups, structure.sections, pinned_names)))


def _rename_groups(section: Section, pinned_names: Sequence[str]) -> GroupStructure:
    structure, pinned_keys = section.structure, {name.casefold() for name in pinned_names}
    available_names = [name for name in structure.names if name.casefold() not in pinned_keys]
    custom_names = [
        name
        for name in pinned_names
        if not re.fullmatch(r"group [0-9]+", section.strip_prefix(name).casefold())
    ]
    renamed = dict(zip(available_names, custom_names, strict=False))
    return replace(structure, names=[renamed.get(name, name) for name in structure.names])
