from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from genlore_api.v1 import runs_pb2 as _runs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AssignRequest(_message.Message):
    __slots__ = ("run", "table", "format")
    RUN_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    run: str
    table: _inputs_pb2.Table
    format: str
    def __init__(self, run: _Optional[str] = ..., table: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., format: _Optional[str] = ...) -> None: ...

class AssignResponse(_message.Message):
    __slots__ = ("ids", "groups", "distances", "notes", "file", "row_offset", "input_rows")
    IDS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    ROW_OFFSET_FIELD_NUMBER: _ClassVar[int]
    INPUT_ROWS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    groups: _containers.RepeatedScalarFieldContainer[str]
    distances: _containers.RepeatedScalarFieldContainer[float]
    notes: _containers.RepeatedScalarFieldContainer[str]
    file: _inputs_pb2.File
    row_offset: int
    input_rows: _inputs_pb2.InputRows
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., groups: _Optional[_Iterable[str]] = ..., distances: _Optional[_Iterable[float]] = ..., notes: _Optional[_Iterable[str]] = ..., file: _Optional[_Union[_inputs_pb2.File, _Mapping]] = ..., row_offset: _Optional[int] = ..., input_rows: _Optional[_Union[_inputs_pb2.InputRows, _Mapping]] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("run", "using", "ignore", "max_conditions", "significance", "round", "table", "id_column", "request_id")
    RUN_FIELD_NUMBER: _ClassVar[int]
    USING_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    MAX_CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    SIGNIFICANCE_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    run: str
    using: _containers.RepeatedScalarFieldContainer[str]
    ignore: _containers.RepeatedScalarFieldContainer[str]
    max_conditions: int
    significance: float
    round: int
    table: _inputs_pb2.Table
    id_column: str
    request_id: str
    def __init__(self, run: _Optional[str] = ..., using: _Optional[_Iterable[str]] = ..., ignore: _Optional[_Iterable[str]] = ..., max_conditions: _Optional[int] = ..., significance: _Optional[float] = ..., round: _Optional[int] = ..., table: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., id_column: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class GroupDescription(_message.Message):
    __slots__ = ("name", "size", "rules")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    name: str
    size: int
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    def __init__(self, name: _Optional[str] = ..., size: _Optional[int] = ..., rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("run", "groups", "summary")
    RUN_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    run: _runs_pb2.Run
    groups: _containers.RepeatedCompositeFieldContainer[GroupDescription]
    summary: str
    def __init__(self, run: _Optional[_Union[_runs_pb2.Run, _Mapping]] = ..., groups: _Optional[_Iterable[_Union[GroupDescription, _Mapping]]] = ..., summary: _Optional[str] = ...) -> None: ...
