"""The bulk path for delimited text, against the plain one. The thresholds are lowered to suit small files."""

import random

import pytest

from genlore_core.errors import InputError
from genlore_core.tables import parse
from genlore_core.tables.inference import column_types, raw_columns, table_builder
from genlore_core.tables.readers import delimited
from genlore_core.tables.readers.arrow import text_columns
from genlore_kb.runs.datasets import serialize_table
from tests.core.tables.helpers import read_table

GENERATORS = [
    lambda rng, row: f"{rng.uniform(-50, 50):.2f}",
    lambda rng, row: repr(rng.gauss(0, 1) * 10 ** rng.randint(-20, 20)),
    lambda rng, row: f"{rng.uniform(1, 900):.3f}",
    lambda rng, row: f"{rng.uniform(1, 900):.2f}".replace(".", ","),
    lambda rng, row: f"{rng.randrange(1000, 99999):,}",
    lambda rng, row: f"{rng.randrange(26) / 2:.2f}",
    lambda rng, row: f" {rng.random():.4f}",
    lambda rng, row: f"{rng.randrange(999)}.0",
    lambda rng, row: str(rng.randrange(-999, 999)),
    lambda rng, row: str(rng.randint(1, 12)),
    lambda rng, row: str(row),
    lambda rng, row: rng.choice(["red", "Red", "a b", "é", "日本", 'say "hi"', "x, y"]),
    lambda rng, row: f"name {rng.randrange(500)}",
]
STRAY_CELLS = [
    *(
        "",
        "",
        " ",
        "NA",
        "N/A",
        "None",
        "-",
        "?",
        "nan",
        "NaN",
        "nan(1)",
        "inf",
        "-Infinity",
        "1e999",
        "-999",
    ),
    *(
        "007",
        "+5",
        "-0",
        "1e2",
        "1E-2",
        ".5",
        "5.",
        "1.234",
        "1,234",
        "1,5",
        "1,234.5",
        "1 234",
        "1_0",
        "0x1F",
    ),
    *("12345678901234567", "0." + "1" * 500, "5%", "$5", "−2", "１２", "1\xa0", "\u200b3", "\ufeff4", "\x1c"),
    *("'=1", '="007"', " '=1", "absent", "two\nlines", 'a"b', "\t2", "1d3", "1e", "--1"),
]
STRAY_LINES = ["", " ", "# comment", "7", '"a" ,b', '"open', ",,,,,,,,", "\u3000"]
OPTIONS = [{}, {}, {}, {"missing": ["NA"]}, {"missing": ["-999"]}, {"decimal": "."}, {"decimal": ","}]


def generate_file(rng):
    delimiter, quotes_all = rng.choice(",,;\t|"), rng.random() < 0.15
    header = rng.sample(["id", "a", "b (kg)", "größe", "c.d", "", "e"], rng.randint(2, 4))

    def format_line(cells):
        return delimiter.join(
            '"' + cell.replace('"', '""') + '"' if quotes_all or {delimiter, '"', "\n"} & set(cell) else cell
            for cell in cells
        )

    generators = rng.choices(GENERATORS, k=len(header))
    rows = [[generate(rng, row) for generate in generators] for row in range(rng.randint(230, 420))]
    for cell in rng.choices(STRAY_CELLS, k=rng.choice([0, 1, 1, 2, 4])):
        index = rng.randrange(len(header))
        for row in rng.sample(rows, rng.choice([1, 1, 30])):
            row[index] = cell
    lines = list(map(format_line, [header, *rows]))
    strays = [*STRAY_LINES, lines[0], format_line([rng.choice(["", " ", "\x1c"])] * len(header))]
    for line in rng.choices(strays, k=rng.choice([0, 0, 0, 1])):
        lines.insert(rng.randrange(210, len(lines)), line)
    lines += rng.choice([[], [""], [""], ["", "Source: our survey"]])
    return rng.choice(["\n", "\r\n"]).join(lines)


def describe_outcome(content, options):
    try:
        table = read_table(content, **options)
    except InputError as error:
        return str(error)
    return serialize_table(table).hash, table.notes, table.origin.lines.tolist()


@pytest.fixture
def call_counts(monkeypatch):
    """Lower the thresholds, and count the successful uses of each bulk step."""
    monkeypatch.setattr(parse, "_MIN_BULK_LINES", 0)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 150)
    monkeypatch.setattr(table_builder, "_MIN_BULK_BLOCKS", 3)
    monkeypatch.setattr(raw_columns, "_BATCH_SIZE", 220)
    monkeypatch.setattr(raw_columns, "_MAX_DICTIONARY_SIZE", 22)
    for module in (raw_columns, column_types):
        monkeypatch.setattr(module, "MAX_SPELLING_COUNT", 60)
        monkeypatch.setattr(module, "MAX_SPELLED_ROW_COUNT", 350)
    counts = {"tokenize_rows": 0, "_merge_numbers": 0}

    def count_calls(module, name):
        function = getattr(module, name)

        def call(*arguments):
            result = function(*arguments)
            counts[name] += result is not None
            return result

        monkeypatch.setattr(module, name, call)

    count_calls(text_columns, "tokenize_rows")
    count_calls(column_types, "_merge_numbers")
    return counts


@pytest.mark.parametrize("file_count", [80, pytest.param(2000, marks=pytest.mark.soak)])
def test_bulk_path_gives_the_same_table(file_count, call_counts, monkeypatch):
    for seed in range(file_count):
        rng = random.Random(seed)
        content, options = generate_file(rng), rng.choice(OPTIONS)
        monkeypatch.setattr(parse, "_MIN_BULK_BYTES", 1 << 30)
        expected = describe_outcome(content, options)
        monkeypatch.setattr(parse, "_MIN_BULK_BYTES", 0)
        assert describe_outcome(content, options) == expected, f"seed {seed}"
    assert min(call_counts.values()) > file_count // 4
