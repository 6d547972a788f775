from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Rule(_message.Message):
    __slots__ = ("id", "collection", "if_text", "then_text", "definitions", "prediction", "verdict", "because", "because_text", "earlier_confidence", "run", "rows", "covered", "count", "support", "confidence", "coverage", "recall", "f1", "lift", "leverage", "conviction", "p_value", "fitness", "stated", "fired", "correct", "probability", "mean", "mean_shift", "impact", "subsumed_by", "first_version", "is_superseded", "decision", "is_repeat")
    class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        VERDICT_UNSPECIFIED: _ClassVar[Rule.Verdict]
        WEAKENED: _ClassVar[Rule.Verdict]
        CONFIRMED: _ClassVar[Rule.Verdict]
        CONTRADICTS: _ClassVar[Rule.Verdict]
        EXCEPTION: _ClassVar[Rule.Verdict]
        SUBSUMED: _ClassVar[Rule.Verdict]
        NEW: _ClassVar[Rule.Verdict]
        INCONCLUSIVE: _ClassVar[Rule.Verdict]
        STRENGTHENED: _ClassVar[Rule.Verdict]
    VERDICT_UNSPECIFIED: Rule.Verdict
    WEAKENED: Rule.Verdict
    CONFIRMED: Rule.Verdict
    CONTRADICTS: Rule.Verdict
    EXCEPTION: Rule.Verdict
    SUBSUMED: Rule.Verdict
    NEW: Rule.Verdict
    INCONCLUSIVE: Rule.Verdict
    STRENGTHENED: Rule.Verdict
    class DefinitionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IF_TEXT_FIELD_NUMBER: _ClassVar[int]
    THEN_TEXT_FIELD_NUMBER: _ClassVar[int]
    DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    BECAUSE_FIELD_NUMBER: _ClassVar[int]
    BECAUSE_TEXT_FIELD_NUMBER: _ClassVar[int]
    EARLIER_CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COVERED_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUPPORT_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    F1_FIELD_NUMBER: _ClassVar[int]
    LIFT_FIELD_NUMBER: _ClassVar[int]
    LEVERAGE_FIELD_NUMBER: _ClassVar[int]
    CONVICTION_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    FITNESS_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    FIRED_FIELD_NUMBER: _ClassVar[int]
    CORRECT_FIELD_NUMBER: _ClassVar[int]
    PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    MEAN_FIELD_NUMBER: _ClassVar[int]
    MEAN_SHIFT_FIELD_NUMBER: _ClassVar[int]
    IMPACT_FIELD_NUMBER: _ClassVar[int]
    SUBSUMED_BY_FIELD_NUMBER: _ClassVar[int]
    FIRST_VERSION_FIELD_NUMBER: _ClassVar[int]
    IS_SUPERSEDED_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    IS_REPEAT_FIELD_NUMBER: _ClassVar[int]
    id: str
    collection: str
    if_text: str
    then_text: str
    definitions: _containers.ScalarMap[str, str]
    prediction: str
    verdict: Rule.Verdict
    because: str
    because_text: str
    earlier_confidence: float
    run: str
    rows: int
    covered: int
    count: int
    support: float
    confidence: float
    coverage: float
    recall: float
    f1: float
    lift: float
    leverage: float
    conviction: float
    p_value: float
    fitness: float
    stated: float
    fired: int
    correct: int
    probability: float
    mean: float
    mean_shift: float
    impact: float
    subsumed_by: str
    first_version: str
    is_superseded: bool
    decision: str
    is_repeat: bool
    def __init__(self, id: _Optional[str] = ..., collection: _Optional[str] = ..., if_text: _Optional[str] = ..., then_text: _Optional[str] = ..., definitions: _Optional[_Mapping[str, str]] = ..., prediction: _Optional[str] = ..., verdict: _Optional[_Union[Rule.Verdict, str]] = ..., because: _Optional[str] = ..., because_text: _Optional[str] = ..., earlier_confidence: _Optional[float] = ..., run: _Optional[str] = ..., rows: _Optional[int] = ..., covered: _Optional[int] = ..., count: _Optional[int] = ..., support: _Optional[float] = ..., confidence: _Optional[float] = ..., coverage: _Optional[float] = ..., recall: _Optional[float] = ..., f1: _Optional[float] = ..., lift: _Optional[float] = ..., leverage: _Optional[float] = ..., conviction: _Optional[float] = ..., p_value: _Optional[float] = ..., fitness: _Optional[float] = ..., stated: _Optional[float] = ..., fired: _Optional[int] = ..., correct: _Optional[int] = ..., probability: _Optional[float] = ..., mean: _Optional[float] = ..., mean_shift: _Optional[float] = ..., impact: _Optional[float] = ..., subsumed_by: _Optional[str] = ..., first_version: _Optional[str] = ..., is_superseded: bool = ..., decision: _Optional[str] = ..., is_repeat: bool = ...) -> None: ...

class RuleSummary(_message.Message):
    __slots__ = ("rule_count", "verdicts", "first", "is_classifier", "faded_count", "faded", "subsumed_count", "seen_row_count")
    class VerdictsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    RULE_COUNT_FIELD_NUMBER: _ClassVar[int]
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    IS_CLASSIFIER_FIELD_NUMBER: _ClassVar[int]
    FADED_COUNT_FIELD_NUMBER: _ClassVar[int]
    FADED_FIELD_NUMBER: _ClassVar[int]
    SUBSUMED_COUNT_FIELD_NUMBER: _ClassVar[int]
    SEEN_ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    rule_count: int
    verdicts: _containers.ScalarMap[str, int]
    first: _containers.RepeatedCompositeFieldContainer[Rule]
    is_classifier: bool
    faded_count: int
    faded: _containers.RepeatedCompositeFieldContainer[Rule]
    subsumed_count: int
    seen_row_count: int
    def __init__(self, rule_count: _Optional[int] = ..., verdicts: _Optional[_Mapping[str, int]] = ..., first: _Optional[_Iterable[_Union[Rule, _Mapping]]] = ..., is_classifier: bool = ..., faded_count: _Optional[int] = ..., faded: _Optional[_Iterable[_Union[Rule, _Mapping]]] = ..., subsumed_count: _Optional[int] = ..., seen_row_count: _Optional[int] = ...) -> None: ...
