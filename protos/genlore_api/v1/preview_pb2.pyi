from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PreviewTablesResponse(_message.Message):
    __slots__ = ("tables", "unmatched", "unmatched_count", "people")
    TABLES_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_COUNT_FIELD_NUMBER: _ClassVar[int]
    PEOPLE_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[TablePreview]
    unmatched: _containers.RepeatedCompositeFieldContainer[UnmatchedText]
    unmatched_count: int
    people: _containers.RepeatedCompositeFieldContainer[PersonChoice]
    def __init__(self, tables: _Optional[_Iterable[_Union[TablePreview, _Mapping]]] = ..., unmatched: _Optional[_Iterable[_Union[UnmatchedText, _Mapping]]] = ..., unmatched_count: _Optional[int] = ..., people: _Optional[_Iterable[_Union[PersonChoice, _Mapping]]] = ...) -> None: ...

class TablePreview(_message.Message):
    __slots__ = ("name", "row_count", "id_column", "columns")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    name: str
    row_count: int
    id_column: str
    columns: _containers.RepeatedCompositeFieldContainer[ColumnPreview]
    def __init__(self, name: _Optional[str] = ..., row_count: _Optional[int] = ..., id_column: _Optional[str] = ..., columns: _Optional[_Iterable[_Union[ColumnPreview, _Mapping]]] = ...) -> None: ...

class ColumnPreview(_message.Message):
    __slots__ = ("name", "kind", "value_count", "examples", "distinct_count")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    VALUE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EXAMPLES_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_COUNT_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    value_count: int
    examples: _containers.RepeatedScalarFieldContainer[str]
    distinct_count: int
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., value_count: _Optional[int] = ..., examples: _Optional[_Iterable[str]] = ..., distinct_count: _Optional[int] = ...) -> None: ...

class UnmatchedText(_message.Message):
    __slots__ = ("spec_path", "text", "file", "line", "respondents", "suggestions")
    SPEC_PATH_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    RESPONDENTS_FIELD_NUMBER: _ClassVar[int]
    SUGGESTIONS_FIELD_NUMBER: _ClassVar[int]
    spec_path: _containers.RepeatedScalarFieldContainer[str]
    text: str
    file: str
    line: int
    respondents: _containers.RepeatedScalarFieldContainer[str]
    suggestions: _containers.RepeatedCompositeFieldContainer[PersonChoice]
    def __init__(self, spec_path: _Optional[_Iterable[str]] = ..., text: _Optional[str] = ..., file: _Optional[str] = ..., line: _Optional[int] = ..., respondents: _Optional[_Iterable[str]] = ..., suggestions: _Optional[_Iterable[_Union[PersonChoice, _Mapping]]] = ...) -> None: ...

class PersonChoice(_message.Message):
    __slots__ = ("id", "label")
    ID_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    id: str
    label: str
    def __init__(self, id: _Optional[str] = ..., label: _Optional[str] = ...) -> None: ...
