import json
from contextlib import suppress
from dataclasses import fields, replace

from hypothesis import given, settings
from hypothesis import strategies as st

from genlore_core.errors import InputError
from genlore_core.tables.erasure.erase import collect_identifiers, erase_from_table
from genlore_core.tables.loading import parse_tables
from genlore_core.tables.sources import FileSource
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.pairs import read_pairs
from tests.core.tables.helpers import (
    apply_transforms,
    get_contents,
    get_error_message,
    has_note,
    load_tables,
    parse_data_section,
)


def test_inline_rows_are_parsed():
    [table] = load_tables(
        "  t:\n    rows: [{id: 007, x: 1, tags: [a, b]}, {id: no}]\n    read: {tags: {as: list}}"
    )
    assert table.ids == ["007", "no"]
    assert get_contents(table)["x"] == [1, None] and get_contents(table)["tags"] == [["a", "b"], None]


def test_parse_tables_reports_errors_of_all_tables():
    spec, _ = parse_data_section("  people: a.csv\n  friends: a.csv", a="id\n1\n")
    message = get_error_message(
        parse_tables, spec, {"people": FileSource("a.csv", b""), "freinds": FileSource("a.csv", b"")}
    )
    assert (
        "a.csv: this file is empty" in message
        and 'did you mean "friends"' in message
        and "was not sent" in message
    )


def test_source_overrides_inline_rows():
    spec, _ = parse_data_section("  t: {rows: [{id: a}]}")
    assert get_contents(parse_tables(spec, {"t": FileSource("t.csv", b"id\nb\n")})["t"]) == {"id": ["b"]}


def test_invalid_ids_are_reported_with_line_numbers():
    message = get_error_message(load_tables, "  t: t.csv", t="id,x\ns1,1\n\n,2\nS1,3\n")
    assert "t.csv:4" in message and "empty on line 4" in message and '"s1" is on lines 2, 5' in message
    assert "no rows" in get_error_message(load_tables, "  t: t.csv", t="id,x\n")
    assert 'did you mean "email"' in get_error_message(
        load_tables, "  t: {file: t.csv, id: emial}", t="email\na\n"
    )


def test_renamed_column_can_be_the_id():
    [table] = load_tables(
        "  t: {file: t.csv, id: who, read: {who: Student number}}", t="Student number,x\n01,1\n"
    )
    assert (table.id_column, table.ids, list(table.columns)) == ("who", ["01"], ["who", "x"])


def test_where_notes_excluded_rows():
    [table] = load_tables("  t: {file: t.csv, where: x > 1}", t="id,x,y\na,1,p\nb,2,q\nc,,r\n")
    assert get_contents(table) == {"id": ["b"], "x": [2], "y": ["q"]} and table.columns["y"].labels == ["q"]
    assert has_note(table, "2 of 3", "a, c") and has_note(table, "lack a value", "line 4")
    assert "no row" in get_error_message(load_tables, "  t: {file: t.csv, where: x > 9}", t="x\n1\n")


def test_where_does_not_renumber_rows():
    assert load_tables("  t: {file: t.csv, where: x > 1}", t="x\n1\n2\n3\n")[0].ids == ["2", "3"]


def test_transform_tables_needs_only_stored_fields():
    spec, tables = parse_data_section("""
  t:
    file: canvas_gradebook.csv
    join:
      - {file: google_forms_via_sheets.csv, by: {SIS Login ID: Email Address}, latest: Timestamp}
      - {rows: [{Section: Lab A, room: 12}], by: Section}
    read: {friends: {from: Name up to*, as: people}}
    where: ID != 907
""")

    def copy_stored_fields(record, kind):
        return kind(**{field.name: getattr(record, field.name) for field in fields(record)})

    sources = {
        key: replace(
            copy_stored_fields(table, Table),
            columns={name: copy_stored_fields(c, Column) for name, c in table.columns.items()},
        )
        for key, table in tables.items()
    }
    [first], [reloaded] = apply_transforms(spec, tables), apply_transforms(spec, parse_tables(spec, sources))
    assert get_contents(reloaded) == get_contents(first) and len(first) == 7
    assert get_contents(first)["room"] == [12, None, None, None, 12, None, None]
    assert has_note(first, "no longer names Fennimore, Idris (907)")


CELLS = st.sampled_from(
    ["", "1", "007", "2,5", "Ada Row", "row, ada", "a@example.org", "a;b", "1st", "1/2/26 9:00", "n/a"]
)
COLUMNS = st.sampled_from(["id", "name", "email", "x", "x [a]", "x [b]"])
TABLES = st.lists(COLUMNS, min_size=1, unique=True).flatmap(
    lambda names: st.lists(st.fixed_dictionaries(dict.fromkeys(names, CELLS)), max_size=4)
)
JOINS = st.fixed_dictionaries(
    {"rows": TABLES, "by": st.dictionaries(COLUMNS, COLUMNS, min_size=1, max_size=2)},
    optional={"latest": COLUMNS, "time_of_day": COLUMNS},
)
KINDS = st.sampled_from(["category", "number", "people", "list", "ranking"])
READS = st.dictionaries(
    COLUMNS, st.fixed_dictionaries({}, optional={"from": COLUMNS | st.just("x*"), "as": KINDS}), max_size=2
)
WHERES = st.sampled_from(["x > 1", 'name != ""', '"a" in x', "0"])
TABLE_SPECS = st.fixed_dictionaries(
    {"rows": TABLES}, optional={"join": JOINS, "read": READS, "where": WHERES, "id": COLUMNS}
)


@settings(max_examples=300)
@given(TABLE_SPECS, TABLE_SPECS, CELLS)
def test_random_transforms_succeed_or_raise_input_error(items, others, person):
    spec, tables = parse_data_section("  " + json.dumps({"t": items, "p": others}))
    identity = collect_identifiers(person, spec, tables)
    for table in tables.values():
        erased = erase_from_table(table, identity)
        assert len(erased.table) == len(table) - erased.row_count
    with suppress(InputError):
        first, second = apply_transforms(spec, tables)
        assert len(first) == len(set(first.ids)) == len(tables["t"]) - len(first.filtered_out)
        assert {len(column) for column in first.columns.values()} == {len(first)}
        pairs = read_pairs(second, first)
        assert {*pairs.first, *pairs.second} <= set(range(len(first)))
