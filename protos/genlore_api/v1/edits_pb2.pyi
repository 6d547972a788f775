from genlore_api.v1 import groupings_pb2 as _groupings_pb2
from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import runs_pb2 as _runs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetRosterRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...

class Roster(_message.Message):
    __slots__ = ("attributes", "items", "groups_per_item", "allows_unplaced", "tables")
    class Item(_message.Message):
        __slots__ = ("id", "name", "values")
        ID_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUES_FIELD_NUMBER: _ClassVar[int]
        id: str
        name: str
        values: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., values: _Optional[_Iterable[str]] = ...) -> None: ...
    ATTRIBUTES_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_PER_ITEM_FIELD_NUMBER: _ClassVar[int]
    ALLOWS_UNPLACED_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    attributes: _containers.RepeatedScalarFieldContainer[str]
    items: _containers.RepeatedCompositeFieldContainer[Roster.Item]
    groups_per_item: int
    allows_unplaced: bool
    tables: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, attributes: _Optional[_Iterable[str]] = ..., items: _Optional[_Iterable[_Union[Roster.Item, _Mapping]]] = ..., groups_per_item: _Optional[int] = ..., allows_unplaced: bool = ..., tables: _Optional[_Iterable[str]] = ...) -> None: ...

class EvaluateMovesRequest(_message.Message):
    __slots__ = ("run", "moves")
    RUN_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    run: str
    moves: _containers.RepeatedCompositeFieldContainer[_groupings_pb2.Grouping.Move]
    def __init__(self, run: _Optional[str] = ..., moves: _Optional[_Iterable[_Union[_groupings_pb2.Grouping.Move, _Mapping]]] = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("grouping", "score", "score_change", "lower_is_better", "feasible", "terms", "changes", "constraints", "group_names")
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    SCORE_CHANGE_FIELD_NUMBER: _ClassVar[int]
    LOWER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    FEASIBLE_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    GROUP_NAMES_FIELD_NUMBER: _ClassVar[int]
    grouping: _groupings_pb2.Grouping
    score: float
    score_change: float
    lower_is_better: bool
    feasible: bool
    terms: _containers.RepeatedCompositeFieldContainer[_runs_pb2.Term]
    changes: _containers.RepeatedCompositeFieldContainer[_groupings_pb2.Explanation.Change]
    constraints: _containers.RepeatedCompositeFieldContainer[_runs_pb2.Constraint]
    group_names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, grouping: _Optional[_Union[_groupings_pb2.Grouping, _Mapping]] = ..., score: _Optional[float] = ..., score_change: _Optional[float] = ..., lower_is_better: bool = ..., feasible: bool = ..., terms: _Optional[_Iterable[_Union[_runs_pb2.Term, _Mapping]]] = ..., changes: _Optional[_Iterable[_Union[_groupings_pb2.Explanation.Change, _Mapping]]] = ..., constraints: _Optional[_Iterable[_Union[_runs_pb2.Constraint, _Mapping]]] = ..., group_names: _Optional[_Iterable[str]] = ...) -> None: ...

class ReoptimizeRequest(_message.Message):
    __slots__ = ("run", "inputs", "locked_items", "locked_groups")
    RUN_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    LOCKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    LOCKED_GROUPS_FIELD_NUMBER: _ClassVar[int]
    run: str
    inputs: _inputs_pb2.RunRequest
    locked_items: _containers.RepeatedScalarFieldContainer[str]
    locked_groups: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, run: _Optional[str] = ..., inputs: _Optional[_Union[_inputs_pb2.RunRequest, _Mapping]] = ..., locked_items: _Optional[_Iterable[str]] = ..., locked_groups: _Optional[_Iterable[str]] = ...) -> None: ...

class ListVersionsRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...
