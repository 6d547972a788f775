"""The `data` section: where a table comes from, and how to read it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from genlore_core.spec.base import Names, SpecModel, Text


class SourceSpec(SpecModel):
    """Where rows come from, and how to turn them into columns."""

    file: Text | None = None
    """A path, relative to the spec."""
    rows: list[dict[str, Any]] | None = None
    """The rows themselves."""
    dataset: Text | None = None
    """The id of a table already uploaded."""
    format: (
        Literal[
            "delimited",
            "csv",
            "tsv",
            "xlsx",
            "json",
            "parquet",
            "arrow",
            "sqlite",
            "tsplib",
            "dimacs",
            "baskets",
        ]
        | None
    ) = None
    """By default, the format of the file's extension, or else delimited text."""
    sheet: Text | None = None
    """The sheet of a workbook. Needed when several hold data."""
    table: Text | None = None
    """The table or view of an SQLite file. Needed when it has several, unless there is a `query`."""
    query: Text | None = None
    """A SELECT statement, which the client runs read-only on an SQLite file."""
    charset: Text | None = None
    """The encoding of a text file that is not UTF-8, UTF-16 or Windows Western, such as gb18030."""
    delimiter: Text | None = None
    """The cell separator: one character, `tab` or `space`. By default it is detected from the file."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only when a column's numbers, such as 1,234, can be read both ways."""
    skip: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """Lines to skip before the header. By default, those that look like a title."""
    header: Names | None = None
    """Column names, for a file that has none."""
    missing: Names | None = None
    """Tokens that mean no value. By default -, N/A, null, #N/A and the like; see docs/data.md."""
    match_case: bool = False
    """Values that differ only in letter case are different values."""
    name: Annotated[Names, Field(min_length=1)] | None = None
    """The column that holds a person's name, or [FIRST, LAST]. By default it is detected from the headers."""
    time_format: Text | None = None
    """The format of times, in strptime codes such as "%d/%m/%Y %H.%M.%S". A join inherits its table's."""

    @model_validator(mode="after")
    def _validate_single_source(self) -> Self:
        source_keys = [key for key in ("file", "rows", "dataset") if getattr(self, key) is not None]
        if len(source_keys) > 1:
            raise ValueError(f"give `{source_keys[0]}` or `{source_keys[1]}`, not both")
        if self.table and self.query:
            raise ValueError("give `table` or `query`, not both")
        return self


def _expand_join_columns(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    return {name: name for name in names} if isinstance(names, list) and _is_all_text(names) else value


def _is_all_text(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


class JoinSpec(SourceSpec):
    """Another file, such as a survey, whose columns are added to the rows that it matches."""

    by: Annotated[
        dict[Text, Text],
        BeforeValidator(_expand_join_columns, json_schema_input_type=Text | list[Text] | dict[Text, Text]),
        Field(min_length=1),
    ]
    """{COLUMN HERE: COLUMN THERE}. With several, a reply is matched by whichever of them finds a row."""
    latest: Text | None = None
    """A column of times there. Of a person's several replies, the latest counts."""
    dates: Literal["day-first", "month-first"] | None = None
    """With `latest`: how to read 03/10/26, where the file is ambiguous and the order matters."""
    time_of_day: Text | None = None
    """A column of times in a log. The join then adds only `usual_time`, `usual_hour` and `events`."""
    same: dict[Text, Text] = Field(default_factory=dict)
    """{AS WRITTEN THERE: ID HERE}, to resolve replies that match no row or several."""
    ignore: Names = ()
    """Keys of unmatched replies to drop even if a constraint depends on them. "*" is all of them."""

    @model_validator(mode="after")
    def _validate_has_source(self) -> Self:
        if self.file is None and self.rows is None and self.dataset is None:
            raise ValueError("a join needs `file`, `rows` or `dataset`")
        return self


_OPTIONS_OF_TYPE = {
    "by": ("people",),
    "same": ("people",),
    "ignore": ("people",),
    "options": ("list", "ranking"),
    "complement": ("list",),
    "time_format": ("date",),
    "scale": ("ratings",),
    "separator": ("list", "ranking", "people"),
}


class ReadSpec(SpecModel):
    """A short name and a type for a column."""

    source: Names | None = Field(None, alias="from")
    """The column. `*` stands for any text, and may take in the several columns of a grid."""
    kind: Literal["category", "number", "date", "people", "list", "ranking", "ratings"] | None = Field(
        None, alias="as"
    )
    """How to read the cells. By default, as they were."""
    by: Names | None = None
    """With `people`: the columns that identify a person in an answer. By default ids, names and emails."""
    same: dict[Text, Text] = Field(default_factory=dict)
    """With `people`: {AS WRITTEN: ID, EMAIL OR NAME}, to resolve names that match no row or several."""
    ignore: Names = ()
    """With `people`: unmatched entries to drop even if a constraint depends on them. "*" is all of them."""
    options: Names | None = None
    """With `list` or `ranking`: every possible entry. Needed when one of them holds the separator."""
    complement: Names | None = None
    """With `list`: every possible entry. The column then holds those that were not ticked."""
    scale: Names | None = None
    """With `ratings`: every possible answer, from the worst to the best."""
    separator: Text | None = None
    """The separator of a cell's entries. By default `;` if any cell has one, or else a comma."""
    time_format: Text | None = None
    """With `date`: the format, in strptime codes such as "%d/%m/%Y". By default the table's, or detected."""

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        for option, kinds in _OPTIONS_OF_TYPE.items():
            if option in self.model_fields_set and self.kind not in kinds:
                raise ValueError(f"`{option}` goes with `as: {kinds[0]}`")
        if self.separator == "":
            raise ValueError("`separator` cannot be empty")
        return self


def _expand_read_shorthand(value: Any) -> Any:
    return {"from": value} if isinstance(value, str) else {} if value is None else value


def _wrap_single_join(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


class TableSpec(SourceSpec):
    """A named table."""

    id: Text | None = None
    """The column that identifies a row. By default the one named `id`, else the row number."""
    per: Text | None = None
    """With `format: baskets` and a row for each event: the column that identifies the basket."""
    item: Text | None = None
    """With `per`: the column that holds the item."""
    latest: Text | None = None
    """A column of times. Of the rows that share an id, such as repeated replies, the latest is kept."""
    dates: Literal["day-first", "month-first"] | None = None
    """With `latest`: how to read a date such as 09/10/2026."""
    join: Annotated[
        tuple[JoinSpec, ...],
        BeforeValidator(_wrap_single_join, json_schema_input_type=JoinSpec | list[JoinSpec]),
    ] = ()
    """Files whose columns to add. Every row of this table is kept."""
    read: dict[
        Text,
        Annotated[ReadSpec, BeforeValidator(_expand_read_shorthand, json_schema_input_type=str | ReadSpec)],
    ] = Field(default_factory=dict)
    """Short names and types for columns."""
    where: Text | None = None
    """A condition that rows must meet, applied after `join` and `read`."""

    @model_validator(mode="after")
    def _validate_event_columns(self) -> Self:
        if (self.per is None) != (self.item is None):
            raise ValueError("`per` and `item` go together, as in {per: student, item: event}")
        return self


def _expand_path_shorthand(value: Any) -> Any:
    return {"file": value} if isinstance(value, str) else {} if value is None else value


TableOrPath = Annotated[
    TableSpec, BeforeValidator(_expand_path_shorthand, json_schema_input_type=str | TableSpec)
]
SourceOrPath = Annotated[
    SourceSpec, BeforeValidator(_expand_path_shorthand, json_schema_input_type=str | SourceSpec)
]
