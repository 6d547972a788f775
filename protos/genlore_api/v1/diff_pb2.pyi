from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DiffRunsRequest(_message.Message):
    __slots__ = ("before", "after")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    before: str
    after: str
    def __init__(self, before: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...

class RunDiff(_message.Message):
    __slots__ = ("before", "after", "rules", "grouping", "score_before", "score_after", "terms", "spec", "tables", "settings")
    class Rules(_message.Message):
        __slots__ = ("gained", "lost", "changed", "gained_count", "lost_count", "changed_count", "unchanged_count")
        class Change(_message.Message):
            __slots__ = ("before", "after")
            BEFORE_FIELD_NUMBER: _ClassVar[int]
            AFTER_FIELD_NUMBER: _ClassVar[int]
            before: _rule_types_pb2.Rule
            after: _rule_types_pb2.Rule
            def __init__(self, before: _Optional[_Union[_rule_types_pb2.Rule, _Mapping]] = ..., after: _Optional[_Union[_rule_types_pb2.Rule, _Mapping]] = ...) -> None: ...
        GAINED_FIELD_NUMBER: _ClassVar[int]
        LOST_FIELD_NUMBER: _ClassVar[int]
        CHANGED_FIELD_NUMBER: _ClassVar[int]
        GAINED_COUNT_FIELD_NUMBER: _ClassVar[int]
        LOST_COUNT_FIELD_NUMBER: _ClassVar[int]
        CHANGED_COUNT_FIELD_NUMBER: _ClassVar[int]
        UNCHANGED_COUNT_FIELD_NUMBER: _ClassVar[int]
        gained: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
        lost: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
        changed: _containers.RepeatedCompositeFieldContainer[RunDiff.Rules.Change]
        gained_count: int
        lost_count: int
        changed_count: int
        unchanged_count: int
        def __init__(self, gained: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., lost: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., changed: _Optional[_Iterable[_Union[RunDiff.Rules.Change, _Mapping]]] = ..., gained_count: _Optional[int] = ..., lost_count: _Optional[int] = ..., changed_count: _Optional[int] = ..., unchanged_count: _Optional[int] = ...) -> None: ...
    class Grouping(_message.Message):
        __slots__ = ("moves", "move_count", "unchanged_count")
        class Move(_message.Message):
            __slots__ = ("id", "round", "before", "after", "change")
            ID_FIELD_NUMBER: _ClassVar[int]
            ROUND_FIELD_NUMBER: _ClassVar[int]
            BEFORE_FIELD_NUMBER: _ClassVar[int]
            AFTER_FIELD_NUMBER: _ClassVar[int]
            CHANGE_FIELD_NUMBER: _ClassVar[int]
            id: str
            round: int
            before: _containers.RepeatedScalarFieldContainer[str]
            after: _containers.RepeatedScalarFieldContainer[str]
            change: str
            def __init__(self, id: _Optional[str] = ..., round: _Optional[int] = ..., before: _Optional[_Iterable[str]] = ..., after: _Optional[_Iterable[str]] = ..., change: _Optional[str] = ...) -> None: ...
        MOVES_FIELD_NUMBER: _ClassVar[int]
        MOVE_COUNT_FIELD_NUMBER: _ClassVar[int]
        UNCHANGED_COUNT_FIELD_NUMBER: _ClassVar[int]
        moves: _containers.RepeatedCompositeFieldContainer[RunDiff.Grouping.Move]
        move_count: int
        unchanged_count: int
        def __init__(self, moves: _Optional[_Iterable[_Union[RunDiff.Grouping.Move, _Mapping]]] = ..., move_count: _Optional[int] = ..., unchanged_count: _Optional[int] = ...) -> None: ...
    class Term(_message.Message):
        __slots__ = ("label", "unit", "before", "after", "gain")
        LABEL_FIELD_NUMBER: _ClassVar[int]
        UNIT_FIELD_NUMBER: _ClassVar[int]
        BEFORE_FIELD_NUMBER: _ClassVar[int]
        AFTER_FIELD_NUMBER: _ClassVar[int]
        GAIN_FIELD_NUMBER: _ClassVar[int]
        label: str
        unit: str
        before: float
        after: float
        gain: float
        def __init__(self, label: _Optional[str] = ..., unit: _Optional[str] = ..., before: _Optional[float] = ..., after: _Optional[float] = ..., gain: _Optional[float] = ...) -> None: ...
    class Table(_message.Message):
        __slots__ = ("name", "rows_before", "rows_after", "added_columns", "removed_columns", "changed_columns", "added_rows", "removed_rows", "changed_rows")
        NAME_FIELD_NUMBER: _ClassVar[int]
        ROWS_BEFORE_FIELD_NUMBER: _ClassVar[int]
        ROWS_AFTER_FIELD_NUMBER: _ClassVar[int]
        ADDED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
        REMOVED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
        CHANGED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
        ADDED_ROWS_FIELD_NUMBER: _ClassVar[int]
        REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
        CHANGED_ROWS_FIELD_NUMBER: _ClassVar[int]
        name: str
        rows_before: int
        rows_after: int
        added_columns: _containers.RepeatedScalarFieldContainer[str]
        removed_columns: _containers.RepeatedScalarFieldContainer[str]
        changed_columns: _containers.RepeatedScalarFieldContainer[str]
        added_rows: int
        removed_rows: int
        changed_rows: int
        def __init__(self, name: _Optional[str] = ..., rows_before: _Optional[int] = ..., rows_after: _Optional[int] = ..., added_columns: _Optional[_Iterable[str]] = ..., removed_columns: _Optional[_Iterable[str]] = ..., changed_columns: _Optional[_Iterable[str]] = ..., added_rows: _Optional[int] = ..., removed_rows: _Optional[int] = ..., changed_rows: _Optional[int] = ...) -> None: ...
    class Setting(_message.Message):
        __slots__ = ("name", "before", "after")
        NAME_FIELD_NUMBER: _ClassVar[int]
        BEFORE_FIELD_NUMBER: _ClassVar[int]
        AFTER_FIELD_NUMBER: _ClassVar[int]
        name: str
        before: str
        after: str
        def __init__(self, name: _Optional[str] = ..., before: _Optional[str] = ..., after: _Optional[str] = ...) -> None: ...
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    SCORE_BEFORE_FIELD_NUMBER: _ClassVar[int]
    SCORE_AFTER_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    before: str
    after: str
    rules: RunDiff.Rules
    grouping: RunDiff.Grouping
    score_before: float
    score_after: float
    terms: _containers.RepeatedCompositeFieldContainer[RunDiff.Term]
    spec: str
    tables: _containers.RepeatedCompositeFieldContainer[RunDiff.Table]
    settings: _containers.RepeatedCompositeFieldContainer[RunDiff.Setting]
    def __init__(self, before: _Optional[str] = ..., after: _Optional[str] = ..., rules: _Optional[_Union[RunDiff.Rules, _Mapping]] = ..., grouping: _Optional[_Union[RunDiff.Grouping, _Mapping]] = ..., score_before: _Optional[float] = ..., score_after: _Optional[float] = ..., terms: _Optional[_Iterable[_Union[RunDiff.Term, _Mapping]]] = ..., spec: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[RunDiff.Table, _Mapping]]] = ..., settings: _Optional[_Iterable[_Union[RunDiff.Setting, _Mapping]]] = ...) -> None: ...
