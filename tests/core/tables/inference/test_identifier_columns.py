import numpy as np
import pytest

from genlore_core.tables.inference.identifier_columns import is_identifier_column
from genlore_core.tables.table import Column

SERIAL, SCATTERED = np.arange(1.0, 41), np.arange(1.0, 41) ** 3


@pytest.mark.parametrize(
    "header", ["CustomerID", "student_id", "id_cliente", "Account number", "Invoice No.", "Ticket #"]
)
def test_named_identifier_needs_distinct_whole_numbers(header):
    assert is_identifier_column(Column(header, "numbers", SCATTERED))
    assert not is_identifier_column(Column(header, "numbers", SERIAL % 5))
    assert not is_identifier_column(Column(header, "numbers", SERIAL + 0.5))


@pytest.mark.parametrize("header", ["Unnamed: 0", "index", "Student"])
def test_counter_needs_consecutive_numbers(header):
    assert is_identifier_column(Column(header, "numbers", SERIAL))
    assert not is_identifier_column(Column(header, "numbers", SCATTERED))


@pytest.mark.parametrize("header", ["year", "calls", "paid", "number of visitors", "price index", "年龄"])
def test_measurement_is_no_identifier(header):
    assert not is_identifier_column(Column(header, "numbers", SERIAL))
