import datetime

from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DecideRuleRequest(_message.Message):
    __slots__ = ("rule", "reason")
    RULE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    rule: str
    reason: str
    def __init__(self, rule: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class DeleteRuleResponse(_message.Message):
    __slots__ = ("deleted_rules", "unreplayable_runs")
    DELETED_RULES_FIELD_NUMBER: _ClassVar[int]
    UNREPLAYABLE_RUNS_FIELD_NUMBER: _ClassVar[int]
    deleted_rules: _containers.RepeatedScalarFieldContainer[str]
    unreplayable_runs: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, deleted_rules: _Optional[_Iterable[str]] = ..., unreplayable_runs: _Optional[_Iterable[str]] = ...) -> None: ...

class GetRuleHistoryRequest(_message.Message):
    __slots__ = ("rule",)
    RULE_FIELD_NUMBER: _ClassVar[int]
    rule: str
    def __init__(self, rule: _Optional[str] = ...) -> None: ...

class ConfidenceEstimate(_message.Message):
    __slots__ = ("count", "covered", "confidence", "low", "high")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    COVERED_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    count: int
    covered: int
    confidence: float
    low: float
    high: float
    def __init__(self, count: _Optional[int] = ..., covered: _Optional[int] = ..., confidence: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class RuleHistory(_message.Message):
    __slots__ = ("versions", "measurements", "decisions")
    class Measurement(_message.Message):
        __slots__ = ("rule", "action", "caller", "create_time", "estimate", "pooled")
        RULE_FIELD_NUMBER: _ClassVar[int]
        ACTION_FIELD_NUMBER: _ClassVar[int]
        CALLER_FIELD_NUMBER: _ClassVar[int]
        CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
        ESTIMATE_FIELD_NUMBER: _ClassVar[int]
        POOLED_FIELD_NUMBER: _ClassVar[int]
        rule: _rule_types_pb2.Rule
        action: str
        caller: str
        create_time: _timestamp_pb2.Timestamp
        estimate: ConfidenceEstimate
        pooled: ConfidenceEstimate
        def __init__(self, rule: _Optional[_Union[_rule_types_pb2.Rule, _Mapping]] = ..., action: _Optional[str] = ..., caller: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., estimate: _Optional[_Union[ConfidenceEstimate, _Mapping]] = ..., pooled: _Optional[_Union[ConfidenceEstimate, _Mapping]] = ...) -> None: ...
    class Decision(_message.Message):
        __slots__ = ("rule", "action", "reason", "caller", "create_time")
        RULE_FIELD_NUMBER: _ClassVar[int]
        ACTION_FIELD_NUMBER: _ClassVar[int]
        REASON_FIELD_NUMBER: _ClassVar[int]
        CALLER_FIELD_NUMBER: _ClassVar[int]
        CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
        rule: str
        action: str
        reason: str
        caller: str
        create_time: _timestamp_pb2.Timestamp
        def __init__(self, rule: _Optional[str] = ..., action: _Optional[str] = ..., reason: _Optional[str] = ..., caller: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    MEASUREMENTS_FIELD_NUMBER: _ClassVar[int]
    DECISIONS_FIELD_NUMBER: _ClassVar[int]
    versions: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    measurements: _containers.RepeatedCompositeFieldContainer[RuleHistory.Measurement]
    decisions: _containers.RepeatedCompositeFieldContainer[RuleHistory.Decision]
    def __init__(self, versions: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., measurements: _Optional[_Iterable[_Union[RuleHistory.Measurement, _Mapping]]] = ..., decisions: _Optional[_Iterable[_Union[RuleHistory.Decision, _Mapping]]] = ...) -> None: ...
