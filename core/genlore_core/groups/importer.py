"""Reading an external grouping from a table of ids and group names."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from genlore_core.errors import InputError, format_list
from genlore_core.results.groupings import Group, Grouping, Unplaced
from genlore_core.tables.table import Column, Table, format_count, normalize_text
from genlore_core.tables.transforms.record_linkage import find_id_columns, get_name_columns, get_own_emails

IMPORTED_TABLE_NAME = "grouping"
"""The name under which an import stores the columns that identify its people."""

_SINGLE_GROUP_NAMES = ("group", "group_name", "group1", "team", "cluster")
_GROUP_NAMES = (*_SINGLE_GROUP_NAMES, "groups")
_ID_NAMES = ("canvas_user_id", "user_id", "login_id", "username", "email", "email address")
_GROUP_SEPARATOR = ", "  # Moodle's, between the groups of one participant
_MAX_GROUP_PATTERNS = 200


def read_grouping(
    table: Table,
    id_column: str | None = None,
    group_column: str | None = None,
    group_patterns: Sequence[str] = (),
    groups_per_item: int = 0,
) -> Grouping:
    """Read the grouping in `table`. A row with no group is an unplaced item.

    Args:
        id_column: The preferred id column. The fallback is `id`, its name in an export.
        group_patterns: The groups to keep, by name, where `*` stands for any text. By default, all.
        groups_per_item: The most groups that an item may have in a round. By default 1, unless every item
            has a row for each of the same number of groups.
    """
    if not len(table):
        raise InputError("the grouping has no rows")
    groups, ids = _get_group_column(table, group_column), _get_id_column(table, id_column)
    rounds = _read_rounds(table)
    items, cells = ids.to_texts(), _select_groups(groups, group_patterns, groups_per_item > 1)
    if blank_rows := [row for row, item in enumerate(items) if not item]:
        raise InputError(f'the grouping has no "{ids.name}" on {ids.origin.format_rows(blank_rows)}')
    sources = [row for row, names in enumerate(cells) for _ in names]
    rows = [
        (item, name, number)
        for item, names, number in zip(items, cells, rounds, strict=True)
        for name in names
    ]
    _validate_membership_counts(rows, groups_per_item)
    members: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for item, group, round_number in rows:
        members[round_number, group].append(item)
    roles = _read_roles(table, rows, sources)
    named_groups = [
        Group(name, items, round_number, roles=roles[round_number, name])
        for (round_number, name), items in members.items()
        if name
    ]
    if not named_groups:
        raise InputError(f'no row of the grouping has a "{groups.name}"')
    named_groups.sort(key=lambda group: (group.round, len(group.name), group.name))
    placed = {(item, round_number) for item, group, round_number in rows if group}
    unplaced = dict.fromkeys(Unplaced(item, round_number) for item, _, round_number in rows)
    return Grouping(named_groups, [item for item in unplaced if item not in placed])


def _validate_membership_counts(rows: Sequence[tuple[str, str, int]], groups_per_item: int) -> None:
    row_counts = Counter((item, round_number) for item, _, round_number in rows)
    repeats = [(item, group) for (item, group, _), count in Counter(rows).items() if count > 1 and group]
    is_uniform = len(set(row_counts.values())) == 1 < len(row_counts) and all(group for _, group, _ in rows)
    limit = groups_per_item or (max(row_counts.values()) if is_uniform and not repeats else 1)
    excess = [item for (item, _), count in row_counts.items() if count > limit]
    if excess and limit == 1:
        remedy = "" if groups_per_item or repeats else ", or give `--groups-per-item`"
        raise InputError(
            f"the grouping lists {format_list(excess)} more than once; keep one row for each{remedy}"
        )
    if repeats:
        raise InputError(f'the grouping lists {repeats[0][0]} twice in "{repeats[0][1]}"; remove one row')
    if excess:
        raise InputError(
            f"the grouping lists {format_list(excess)} more than {format_count(limit, 'time')}, "
            "which is `groups_per_item`; remove the extra rows"
        )


def extract_roster(table: Table, id_column: str | None = None, group_column: str | None = None) -> Table:
    """Return one row for each id, with only the columns that identify a person: ids, names and emails."""
    ids, groups = _get_id_column(table, id_column), _get_group_column(table, group_column)
    identifying = [*get_name_columns(table), *get_own_emails(table), *find_id_columns(table)]
    columns = {column.name: column for column in [ids, *identifying] if column is ids or column is not groups}
    first_rows = np.sort(np.unique(ids.as_spellings().codes, return_index=True)[1])
    return Table(IMPORTED_TABLE_NAME, columns, ids.name).take(first_rows)


def find_group_column(table: Table) -> Column | None:
    """Return the column that has a usual header for groups, or None."""
    return next((column for name in _GROUP_NAMES if (column := table.find_column(name)) is not None), None)


def _get_group_column(table: Table, name: str | None) -> Column:
    return table.get_raw_column(name) if name else _find_column_by_role(table, _GROUP_NAMES, "group")


def _get_id_column(table: Table, name: str | None) -> Column:
    id_column = table.find_column(name or "id") or table.find_column("id")
    if id_column and (id_column.name == name or not id_column.is_index):
        return id_column
    if id_column and not any(map(table.find_column, _ID_NAMES)):  # a frame's unnamed index is the last resort
        return id_column
    if name and not id_column:
        return table.get_raw_column(name)
    # Canvas's export has three kinds of id, and only this one is always filled in.
    if (canvas_ids := table.find_column("canvas_user_id")) and not canvas_ids.missing.any():
        return canvas_ids
    return _find_column_by_role(table, _ID_NAMES, "id")


def _select_groups(column: Column, patterns: Sequence[str], allow_several: bool) -> list[list[str]]:
    """Return each row's groups, with "" for none."""
    if len(patterns) > _MAX_GROUP_PATTERNS:
        raise InputError(f"give at most {_MAX_GROUP_PATTERNS} group patterns, got {len(patterns)}")
    cells = column.to_texts()
    entries = _split_cells(column)
    all_names = sorted({name for names in entries.values() for name in names})
    selected = {cell: [] if patterns else names for cell, names in entries.items()}
    for pattern in patterns:
        matches = {cell: _match_groups(names, pattern) for cell, names in entries.items()}
        if not any(matches.values()):
            raise InputError(
                f'no group matches "{pattern[:60]}"; the groups are {format_list(all_names, 30)}'
            )
        selected = {cell: list(dict.fromkeys(selected[cell] + matches[cell])) for cell in entries}
    ambiguous = [row for row, cell in enumerate(cells) if len(selected.get(cell, ())) > 1]
    if ambiguous and not allow_several:
        first, second = (name[:60] for name in selected[cells[ambiguous[0]]][:2])
        raise InputError(
            f'"{column.name}" puts a person in several groups on {column.origin.format_rows(ambiguous)}, '
            f'such as "{first}" and "{second}". '
            "Choose the groups of one grouping with `import --only PATTERN` "
            f'(group_patterns in the API), as in --only "{second.strip().partition(" ")[0]}*". '
            f"The groups are {format_list(all_names, 30)}"
        )
    return [selected.get(cell) or [""] for cell in cells]


def _split_cells(column: Column) -> dict[str, list[str]]:
    """Map each distinct cell to the groups that it lists.

    A comma is part of a name under a header such as `group`, and a separator under Moodle's `Groups`.
    Under any other header, such as a translated one, it is a separator if an entry recurs in two cells.
    """
    labels, header = column.as_spellings().labels, normalize_text(column.name)
    entries = {label: [name for name in label.split(_GROUP_SEPARATOR) if name.strip()] for label in labels}
    counts = Counter(name for names in entries.values() for name in set(names))
    has_recurring_entry = header not in _SINGLE_GROUP_NAMES and max(counts.values(), default=0) > 1
    return entries if header == "groups" or has_recurring_entry else {label: [label] for label in labels}


def _match_groups(names: Sequence[str], pattern: str) -> list[str]:
    """A pattern with a comma matches consecutive entries, so that it can select "Writing, editing"."""
    width, glob = pattern.count(_GROUP_SEPARATOR) + 1, normalize_text(pattern[:200]).replace("[", "[[]")
    candidates = (_GROUP_SEPARATOR.join(names[start : start + width]) for start in range(len(names)))
    return [name for name in candidates if fnmatchcase(normalize_text(name), glob)]


def _find_column_by_role(table: Table, standard_names: tuple[str, ...], role: str) -> Column:
    matches = [column for name in standard_names if (column := table.find_column(name)) is not None]
    if len(matches) == 1 or (matches and role == "group"):
        return matches[0]
    names = format_list([column.name for column in matches] or list(table.columns), 12)
    raise InputError(f'which column of the grouping is the {role}? Name one of {names}, or call it "{role}"')


def _read_roles(
    table: Table, rows: Sequence[tuple[str, str, int]], sources: Sequence[int]
) -> Mapping[tuple[int, str], dict[str, str]]:
    """Return the cells of the column `role`, if there is one, by round and group and then by id.

    `sources` has the row of `table` for each of `rows`.
    """
    roles: defaultdict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    if (column := table.find_column("role")) is not None and not column.has_lists:
        texts = column.to_texts()
        for (item, group, round_number), source in zip(rows, sources, strict=True):
            if role := texts[source]:
                roles[round_number, group][item] = role
    return roles


def _read_rounds(table: Table) -> list[int]:
    if (column := table.find_column("round")) is None:
        return [0] * len(table)
    numbers = column.as_numbers()
    if not ((numbers >= 0) & (numbers <= 1000) & (numbers % 1 == 0)).all():
        raise InputError('each row of the grouping needs a whole number in "round"')
    return [int(number) for number in numbers]
