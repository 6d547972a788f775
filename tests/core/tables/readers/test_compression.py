import gzip

import pytest

from genlore_core import limits
from tests.core.tables.helpers import get_contents, get_error_message, read_table

ATSP = "TYPE: ATSP\nDIMENSION: 2\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: FULL_MATRIX\n"
ATSP += "EDGE_WEIGHT_SECTION\n0 3\n5 0\nEOF\n"


def test_atsp_is_recognised():
    assert get_contents(read_table(ATSP, "br.atsp")) == {"id": [1, 2], "1": [0, 5], "2": [3, 0]}


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("id,x\na,1\n", "t.csv"),
        ("id\tx\na\t1\n", "t.tsv"),
        ("x y\n1 2\n3 4\n", "t.txt"),
        ('{"id": "a"}\n', "t.jsonl"),
        ('[{"id": "a"}]', "t.json"),
        ("p cnf 2 1\n1 -2 0\n", "t.cnf"),
        (ATSP, "br.ATSP"),
    ],
)
def test_gzip_file_is_read_as_its_content(text, file):
    assert get_contents(read_table(gzip.compress(text.encode()), f"{file}.gz")) == get_contents(
        read_table(text, file)
    )


def test_damaged_or_oversized_gzip_file_raises(monkeypatch):
    data = gzip.compress(b"id\n" + b"a\n" * 1000)
    assert "damaged" in get_error_message(read_table, data[:-10], "t.csv.gz")
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1000)
    assert "limit of 1,000 bytes" in get_error_message(read_table, data, "t.csv.gz")
