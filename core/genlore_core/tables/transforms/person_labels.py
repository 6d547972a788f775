"""Name the rows of a table in results and messages."""

from collections.abc import Iterable, Mapping, Sequence
from weakref import WeakKeyDictionary

from genlore_core.kernels.arrays import Ints
from genlore_core.tables.table import Table
from genlore_core.tables.transforms.record_linkage import list_full_names

_NAMES_BY_TABLE: WeakKeyDictionary[Table, dict[str, str]] = WeakKeyDictionary()


def get_names_by_id(table: Table) -> Mapping[str, str]:
    """Return the name of each row that has one which differs from its id."""
    if (names := _NAMES_BY_TABLE.get(table)) is None:
        full_names = next(iter(list_full_names(table)), ())
        pairs = zip(table.ids if full_names else (), full_names, strict=False)
        names = _NAMES_BY_TABLE[table] = {item: name for item, name in pairs if name not in ("", item)}
    return names


def format_item(item: str, names: Mapping[str, str]) -> str:
    """Return `Name (id)`, or the id if `names` lacks it."""
    return f"{names[item]} ({item})" if item in names else item


def format_items(items: Iterable[str], names: Mapping[str, str], max_count: int = 5) -> str:
    """List the first `max_count` items. No label is truncated, because erasure must recognise it."""
    ids = list(items)
    labels = [format_item(item, names) for item in ids[:max_count]]
    text = ("; " if any("," in label for label in labels) else ", ").join(labels)
    return text if len(ids) <= max_count else f"{text} and {len(ids) - max_count:,} more"


def format_person(table: Table, row: int) -> str:
    return format_item(table.ids[row], get_names_by_id(table))


def format_people(table: Table, rows: Sequence[int] | Ints, max_count: int = 5) -> str:
    return format_items(dict.fromkeys(table.ids[row] for row in rows), get_names_by_id(table), max_count)
