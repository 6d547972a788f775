"""Warnings about the memberships that importing a file into Canvas or Moodle leaves unchanged."""

from collections.abc import Sequence

from genlore_core.results.groupings import Grouping
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.person_labels import format_item, get_names_by_id


def format_moodle_name(prefix: str, group: str) -> str:
    """Prefix a group name. A numeric name becomes "Group N", because Moodle would read it as an id."""
    name = f"Group {group}" if group.isdecimal() else group
    return f"{prefix} {name}" if prefix and not name.startswith(f"{prefix} ") else name


def describe_unassigned(grouping: Grouping, round: int, items: Table | None, format: str) -> list[str]:
    """Return a warning that lists the items with no group in `round`, if there are any."""
    if not (ids := [item.id for item in grouping.unplaced if item.round == round]):
        return []
    labels = _build_labels(items)
    note = f"Unplaced, and so not in this file: {'; '.join(labels.get(item, item) for item in ids)}."
    if format == "canvas":
        note += " Canvas keeps them in any group that they have in the group set; remove them there by hand."
    return [note]


def describe_removals(
    grouping: Grouping, earlier: Sequence[tuple[Grouping, Table | None]], round: int, prefix: str | None
) -> list[str]:
    """Return warnings that list the memberships of earlier versions which the import will not remove.

    Args:
        grouping: The exported version.
        earlier: Each earlier version, with its roster.
        round: The exported round.
        prefix: The prefix of Moodle's group names. None for Canvas, which moves the people listed.
    """

    def format_name(name: str) -> str:
        return name if prefix is None else format_moodle_name(prefix, name)

    groups = [group for group in grouping.groups if group.round == round]
    listed_ids = {item for group in groups for item in group.members}
    memberships = {(item, format_name(group.name)) for group in groups for item in group.members}
    removals: dict[str, dict[str, str]] = {}
    for version, items in earlier:
        labels = _build_labels(items)
        for group in (group for group in version.groups if group.round == round):
            name = format_name(group.name)
            for item in group.members:
                if item not in listed_ids or (prefix is not None and (item, name) not in memberships):
                    removals.setdefault(name, {}).setdefault(item, labels.get(item, item))
    if not removals:
        return []
    cause = (
        "Canvas keeps the members that a file omits" if prefix is None else "Moodle never removes a member"
    )
    return [
        f"{cause}. If an earlier version of this grouping was imported, remove these memberships by hand.",
        *(f'Remove from "{name}": {"; ".join(members.values())}.' for name, members in removals.items()),
    ]


def _build_labels(items: Table | None) -> dict[str, str]:
    """Return `Name (id)` by id, for the rows that have a name."""
    names = {} if items is None else get_names_by_id(items)
    return {item: format_item(item, names) for item in names}
