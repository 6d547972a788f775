import io
import random
import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.tables.readers import compression
from tests.core.tables.helpers import get_contents, get_error_message, read_table
from tests.core.tables.readers.arrow.helpers import write_parquet, write_stream

COLUMNS = {
    "a": [1.5, None, 3.0, 4.0],
    "b": ["x", "yy", None, "z"],
    "c": [["p"], [], None, ["q", "p"]],
    "d": pa.array(["u", "v", "u", None]).dictionary_encode(),
    "e": pa.array(["long enough for a buffer", "", None, "w"], pa.string_view()),
    "f": pa.array([0, 1, 2, None], pa.timestamp("s", "UTC")),
    "g": [{"h": 1}, None, {"h": 2}, {"h": None}],
}
LONG_TEXT = "x" * 100_000


@pytest.fixture
def small_limit(monkeypatch):
    """Lower the unpacked size limit to about 30 MB."""
    monkeypatch.setattr(compression, "_BASE_UNPACKED_BYTES", 30 << 20)
    monkeypatch.setattr(compression, "_MAX_COMPRESSION_RATIO", 1)


def test_stream_that_is_truncated_or_extended_is_refused():
    content = write_stream(COLUMNS, batch_rows=2)
    for damaged in [*(content[:length] for length in range(8, len(content), 8)), content * 2]:
        assert "damaged or truncated" in get_error_message(read_table, damaged, "t.arrow")


@pytest.mark.parametrize("file_count", [300, pytest.param(20_000, marks=pytest.mark.soak)])
def test_corrupt_stream_is_read_or_refused(file_count):
    content, rng, refusal_count = write_stream(COLUMNS, batch_rows=2), random.Random(1), 0
    for _ in range(file_count):
        damaged = bytearray(content)
        damaged[rng.randrange(len(damaged))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        try:
            table = read_table(bytes(damaged), "t.arrow")
        except InputError:
            refusal_count += 1
        else:
            assert len(set(map(len, get_contents(table).values()))) == 1
    assert 0 < refusal_count < file_count


def test_damaged_parquet_is_refused():
    content = write_parquet({"a": [0.5, 0.25]}, compression="none", write_page_checksum=True)
    changed_value = content.replace(struct.pack("<d", 0.5), struct.pack("<d", 0.75), 1)
    for damaged in (content[:-20], changed_value):
        assert "t.parquet: this Parquet file is damaged" in get_error_message(
            read_table, damaged, "t.parquet"
        )


def test_encrypted_parquet_is_refused():
    content = b"PARE" + bytes(range(40)) + struct.pack("<I", 20) + b"PARE"
    assert "encrypted" in get_error_message(read_table, content, "t.parquet")


@pytest.mark.parametrize("write", [write_parquet, write_stream])
def test_too_many_rows_are_refused(write):
    content = write({"a": pa.nulls(limits.MAX_ROWS + 1)})
    assert len(content) < 100_000
    assert "limit of 20,000,000 rows" in get_error_message(read_table, content, "t.arrow")


def write_repeated_text():
    """Return a Parquet file whose metadata counts a long text once, and whose 2,000 rows all have it."""
    column = pa.DictionaryArray.from_arrays(np.zeros(2_000, np.int32), [LONG_TEXT])
    return write_parquet({"a": column}, store_schema=False)


def write_repeated_view():
    view = pa.array([LONG_TEXT], pa.string_view())
    return write_stream(
        {
            "a": pa.Array.from_buffers(
                view.type,
                2_000,
                [None, pa.py_buffer(view.buffers()[1].to_pybytes()[:16] * 2_000), view.buffers()[2]],
            )
        }
    )


def write_long_list():
    return write_stream(
        {"a": pa.LargeListArray.from_arrays([0, 1 << 30], pa.Array.from_buffers(pa.null(), 1 << 30, [None]))}
    )


def write_compressed_zeros():
    return write_stream({"a": np.zeros(10_000_000)}, "zstd")


@pytest.mark.usefixtures("small_limit")
@pytest.mark.parametrize(
    "write", [write_repeated_text, write_repeated_view, write_long_list, write_compressed_zeros]
)
def test_small_file_that_expands_is_refused(write):
    content = write()
    assert len(content) < 200_000
    assert "unpacked size limit" in get_error_message(read_table, content, "t.arrow")


def test_dictionary_that_expands_is_refused():
    content = write_stream({"a": pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int8), [LONG_TEXT])})
    assert 't.arrow: the text of "a" exceeds' in get_error_message(read_table, content, "t.arrow")


def test_dictionaries_may_differ_between_row_groups():
    file, schema = io.BytesIO(), pa.schema({"a": pa.dictionary(pa.int8(), pa.string())})
    labels = [[f"{group}-{index}" for index in range(100)] for group in "ab"]
    with pq.ParquetWriter(file, schema) as writer:
        for group in labels:
            writer.write_table(pa.table({"a": group}, schema))
    assert get_contents(read_table(file.getvalue(), "t.parquet")) == {"a": labels[0] + labels[1]}


def test_column_with_an_invalid_time_zone_is_left_out():
    table = read_table(write_stream(COLUMNS).replace(b"UTC", b"U\xffC"), "t.arrow")
    assert table.notes == ('t: "f" was left out: its time zone is unknown.',)
