"""Stored rules as a table."""

from collections.abc import Iterable, Iterator, Sequence

from sqlite_utils import Database

from genlore_api.arrow import ColumnType
from genlore_core.results.rules import MEAN_MEASURES
from genlore_kb.rules import query, read
from genlore_kb.rules.query import Filter, SortOrder
from genlore_kb.rules.verdicts import VERDICT_NAMES
from genlore_server.encodings.result_table import Batch, ResultTable
from genlore_server.encodings.rules.messages import RATIOS, compute_ratios

_HEADER = ("if", "then", "count", *RATIOS, "p_value", "fitness", "covered", "rule_id", "verdict", "because")
_FIELDS = {"if": "if_text", "then": "then_text", "rule_id": "id"}
"""The field of `StoredRule` for each column whose name differs from it."""
_TEXT_COLUMNS = ("if", "then", "verdict", "collection", "decision")
_INTEGER_COLUMNS = ("count", "covered", "rule_id", "because", "fired", "correct", "run")


def build_run_table(db: Database, run: int) -> ResultTable:
    rule_count = sum(read.load_rule_set_summary(db, run).verdicts.values())
    return _build_table(read.iterate_run_columns(db, run), _list_run_columns(db, run), rule_count)


def build_listing_table(db: Database, filter: Filter, order: SortOrder, limit: int) -> ResultTable:
    """Return the first `limit` rules that match `filter`. A collection's have columns for their origin."""
    keys = query.select_rule_keys(db, filter, order, limit)
    extra_columns = (
        _list_run_columns(db, filter.run) if filter.run else (*MEAN_MEASURES, "decision", "collection", "run")
    )
    return _build_table(read.iterate_columns_by_keys(db, filter.run, keys), extra_columns, len(keys))


def _list_run_columns(db: Database, run: int) -> Sequence[str]:
    """Return the fields of `StoredRule` that follow `_HEADER` for the run's kind of rules."""
    is_list = read.load_rule_set_summary(db, run).is_classifier
    if read.has_mean_rules(db, run):
        return (*MEAN_MEASURES, "fired") if is_list else MEAN_MEASURES
    return ("fired", "correct", "probability") if is_list else ()


def _build_table(
    rule_batches: Iterable[read.Columns], extra_columns: Sequence[str], rule_count: int
) -> ResultTable:
    header = (*_HEADER, *extra_columns)

    def generate_batches() -> Iterator[Batch]:
        for fields in rule_batches:
            fields |= compute_ratios(fields["count"], fields["covered"], fields["concluded"], fields["rows"])
            fields["verdict"] = [VERDICT_NAMES[verdict] for verdict in fields["verdict"]]
            yield [fields[_FIELDS.get(name, name)] for name in header]

    return ResultTable(header, [*map(_get_column_type, header)], generate_batches(), rule_count)


def _get_column_type(name: str) -> ColumnType:
    return "string" if name in _TEXT_COLUMNS else "int64" if name in _INTEGER_COLUMNS else "double"
