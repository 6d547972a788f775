import datetime

from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Group(_message.Message):
    __slots__ = ("name", "members", "round", "figures", "roles")
    class Figure(_message.Message):
        __slots__ = ("name", "value")
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        name: str
        value: float
        def __init__(self, name: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class RolesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    name: str
    members: _containers.RepeatedScalarFieldContainer[str]
    round: int
    figures: _containers.RepeatedCompositeFieldContainer[Group.Figure]
    roles: _containers.ScalarMap[str, str]
    def __init__(self, name: _Optional[str] = ..., members: _Optional[_Iterable[str]] = ..., round: _Optional[int] = ..., figures: _Optional[_Iterable[_Union[Group.Figure, _Mapping]]] = ..., roles: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Grouping(_message.Message):
    __slots__ = ("groups", "unplaced", "moves", "lost_out", "published", "names")
    class Unplaced(_message.Message):
        __slots__ = ("id", "round")
        ID_FIELD_NUMBER: _ClassVar[int]
        ROUND_FIELD_NUMBER: _ClassVar[int]
        id: str
        round: int
        def __init__(self, id: _Optional[str] = ..., round: _Optional[int] = ...) -> None: ...
    class Move(_message.Message):
        __slots__ = ("id", "source", "target", "round")
        ID_FIELD_NUMBER: _ClassVar[int]
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        TARGET_FIELD_NUMBER: _ClassVar[int]
        ROUND_FIELD_NUMBER: _ClassVar[int]
        id: str
        source: str
        target: str
        round: int
        def __init__(self, id: _Optional[str] = ..., source: _Optional[str] = ..., target: _Optional[str] = ..., round: _Optional[int] = ...) -> None: ...
    class NamesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    UNPLACED_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    LOST_OUT_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[Group]
    unplaced: _containers.RepeatedCompositeFieldContainer[Grouping.Unplaced]
    moves: _containers.RepeatedCompositeFieldContainer[Grouping.Move]
    lost_out: _containers.RepeatedScalarFieldContainer[str]
    published: bool
    names: _containers.ScalarMap[str, str]
    def __init__(self, groups: _Optional[_Iterable[_Union[Group, _Mapping]]] = ..., unplaced: _Optional[_Iterable[_Union[Grouping.Unplaced, _Mapping]]] = ..., moves: _Optional[_Iterable[_Union[Grouping.Move, _Mapping]]] = ..., lost_out: _Optional[_Iterable[str]] = ..., published: bool = ..., names: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("run", "inputs", "grouping", "moves")
    RUN_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    run: str
    inputs: _inputs_pb2.RunRequest
    grouping: _inputs_pb2.Table
    moves: _containers.RepeatedCompositeFieldContainer[Grouping.Move]
    def __init__(self, run: _Optional[str] = ..., inputs: _Optional[_Union[_inputs_pb2.RunRequest, _Mapping]] = ..., grouping: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., moves: _Optional[_Iterable[_Union[Grouping.Move, _Mapping]]] = ...) -> None: ...

class RepairRequest(_message.Message):
    __slots__ = ("run", "inputs", "max_moves")
    RUN_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    MAX_MOVES_FIELD_NUMBER: _ClassVar[int]
    run: str
    inputs: _inputs_pb2.RunRequest
    max_moves: int
    def __init__(self, run: _Optional[str] = ..., inputs: _Optional[_Union[_inputs_pb2.RunRequest, _Mapping]] = ..., max_moves: _Optional[int] = ...) -> None: ...

class GetRunInputsRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...

class RunInputs(_message.Message):
    __slots__ = ("kind", "spec", "source_manifest", "predates_erasure")
    KIND_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    SOURCE_MANIFEST_FIELD_NUMBER: _ClassVar[int]
    PREDATES_ERASURE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    spec: _inputs_pb2.Spec
    source_manifest: str
    predates_erasure: bool
    def __init__(self, kind: _Optional[str] = ..., spec: _Optional[_Union[_inputs_pb2.Spec, _Mapping]] = ..., source_manifest: _Optional[str] = ..., predates_erasure: bool = ...) -> None: ...

class ExplainRequest(_message.Message):
    __slots__ = ("run", "item", "limit", "moves")
    RUN_FIELD_NUMBER: _ClassVar[int]
    ITEM_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    run: str
    item: str
    limit: int
    moves: _containers.RepeatedCompositeFieldContainer[Grouping.Move]
    def __init__(self, run: _Optional[str] = ..., item: _Optional[str] = ..., limit: _Optional[int] = ..., moves: _Optional[_Iterable[_Union[Grouping.Move, _Mapping]]] = ...) -> None: ...

class Explanation(_message.Message):
    __slots__ = ("item", "alternatives", "lower_is_better", "note", "names")
    class Change(_message.Message):
        __slots__ = ("term", "value", "contribution")
        TERM_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
        term: str
        value: float
        contribution: float
        def __init__(self, term: _Optional[str] = ..., value: _Optional[float] = ..., contribution: _Optional[float] = ...) -> None: ...
    class Alternative(_message.Message):
        __slots__ = ("round", "source", "target", "swap_with", "score_change", "changes", "breaks")
        ROUND_FIELD_NUMBER: _ClassVar[int]
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        TARGET_FIELD_NUMBER: _ClassVar[int]
        SWAP_WITH_FIELD_NUMBER: _ClassVar[int]
        SCORE_CHANGE_FIELD_NUMBER: _ClassVar[int]
        CHANGES_FIELD_NUMBER: _ClassVar[int]
        BREAKS_FIELD_NUMBER: _ClassVar[int]
        round: int
        source: str
        target: str
        swap_with: str
        score_change: float
        changes: _containers.RepeatedCompositeFieldContainer[Explanation.Change]
        breaks: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, round: _Optional[int] = ..., source: _Optional[str] = ..., target: _Optional[str] = ..., swap_with: _Optional[str] = ..., score_change: _Optional[float] = ..., changes: _Optional[_Iterable[_Union[Explanation.Change, _Mapping]]] = ..., breaks: _Optional[_Iterable[str]] = ...) -> None: ...
    class NamesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ITEM_FIELD_NUMBER: _ClassVar[int]
    ALTERNATIVES_FIELD_NUMBER: _ClassVar[int]
    LOWER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    item: str
    alternatives: _containers.RepeatedCompositeFieldContainer[Explanation.Alternative]
    lower_is_better: bool
    note: str
    names: _containers.ScalarMap[str, str]
    def __init__(self, item: _Optional[str] = ..., alternatives: _Optional[_Iterable[_Union[Explanation.Alternative, _Mapping]]] = ..., lower_is_better: bool = ..., note: _Optional[str] = ..., names: _Optional[_Mapping[str, str]] = ...) -> None: ...

class PublishGroupingRequest(_message.Message):
    __slots__ = ("run", "allow_infeasible", "withdraw")
    RUN_FIELD_NUMBER: _ClassVar[int]
    ALLOW_INFEASIBLE_FIELD_NUMBER: _ClassVar[int]
    WITHDRAW_FIELD_NUMBER: _ClassVar[int]
    run: str
    allow_infeasible: bool
    withdraw: bool
    def __init__(self, run: _Optional[str] = ..., allow_infeasible: bool = ..., withdraw: bool = ...) -> None: ...

class ImportGroupingRequest(_message.Message):
    __slots__ = ("collection", "name", "grouping", "id_column", "group_column", "draft", "request_id", "group_patterns", "source_manifest", "groups_per_item")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    GROUP_COLUMN_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    GROUP_PATTERNS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_MANIFEST_FIELD_NUMBER: _ClassVar[int]
    GROUPS_PER_ITEM_FIELD_NUMBER: _ClassVar[int]
    collection: str
    name: str
    grouping: _inputs_pb2.Table
    id_column: str
    group_column: str
    draft: bool
    request_id: str
    group_patterns: _containers.RepeatedScalarFieldContainer[str]
    source_manifest: str
    groups_per_item: int
    def __init__(self, collection: _Optional[str] = ..., name: _Optional[str] = ..., grouping: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., id_column: _Optional[str] = ..., group_column: _Optional[str] = ..., draft: bool = ..., request_id: _Optional[str] = ..., group_patterns: _Optional[_Iterable[str]] = ..., source_manifest: _Optional[str] = ..., groups_per_item: _Optional[int] = ...) -> None: ...

class GroupingSummary(_message.Message):
    __slots__ = ("run", "collection", "name", "groups", "items", "publish_time", "replaced_by")
    RUN_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_TIME_FIELD_NUMBER: _ClassVar[int]
    REPLACED_BY_FIELD_NUMBER: _ClassVar[int]
    run: str
    collection: str
    name: str
    groups: int
    items: int
    publish_time: _timestamp_pb2.Timestamp
    replaced_by: str
    def __init__(self, run: _Optional[str] = ..., collection: _Optional[str] = ..., name: _Optional[str] = ..., groups: _Optional[int] = ..., items: _Optional[int] = ..., publish_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., replaced_by: _Optional[str] = ...) -> None: ...

class ListGroupingsRequest(_message.Message):
    __slots__ = ("collection", "published_only", "page_size", "page_token")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_ONLY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    published_only: bool
    page_size: int
    page_token: str
    def __init__(self, collection: _Optional[str] = ..., published_only: bool = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListGroupingsResponse(_message.Message):
    __slots__ = ("groupings", "next_page_token")
    GROUPINGS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    groupings: _containers.RepeatedCompositeFieldContainer[GroupingSummary]
    next_page_token: str
    def __init__(self, groupings: _Optional[_Iterable[_Union[GroupingSummary, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
