from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from genlore_api.v1 import runs_pb2 as _runs_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class MineRulesResponse(_message.Message):
    __slots__ = ("run", "rules", "next_page_token")
    RUN_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run: _runs_pb2.Run
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    next_page_token: str
    def __init__(self, run: _Optional[_Union[_runs_pb2.Run, _Mapping]] = ..., rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class RuleFilter(_message.Message):
    __slots__ = ("collection", "run", "column", "conclusion", "verdicts", "where", "redundant", "decision")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    CONCLUSION_FIELD_NUMBER: _ClassVar[int]
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    REDUNDANT_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    run: str
    column: str
    conclusion: str
    verdicts: _containers.RepeatedScalarFieldContainer[_rule_types_pb2.Rule.Verdict]
    where: _containers.RepeatedScalarFieldContainer[str]
    redundant: bool
    decision: str
    def __init__(self, collection: _Optional[str] = ..., run: _Optional[str] = ..., column: _Optional[str] = ..., conclusion: _Optional[str] = ..., verdicts: _Optional[_Iterable[_Union[_rule_types_pb2.Rule.Verdict, str]]] = ..., where: _Optional[_Iterable[str]] = ..., redundant: bool = ..., decision: _Optional[str] = ...) -> None: ...

class ListRulesRequest(_message.Message):
    __slots__ = ("filter", "order_by", "page_size", "page_token")
    FILTER_FIELD_NUMBER: _ClassVar[int]
    ORDER_BY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    filter: RuleFilter
    order_by: str
    page_size: int
    page_token: str
    def __init__(self, filter: _Optional[_Union[RuleFilter, _Mapping]] = ..., order_by: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRulesResponse(_message.Message):
    __slots__ = ("rules", "next_page_token")
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    next_page_token: str
    def __init__(self, rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ExportRulesRequest(_message.Message):
    __slots__ = ("filter", "order_by", "format", "limit")
    FILTER_FIELD_NUMBER: _ClassVar[int]
    ORDER_BY_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    filter: RuleFilter
    order_by: str
    format: str
    limit: int
    def __init__(self, filter: _Optional[_Union[RuleFilter, _Mapping]] = ..., order_by: _Optional[str] = ..., format: _Optional[str] = ..., limit: _Optional[int] = ...) -> None: ...

class AddRulesRequest(_message.Message):
    __slots__ = ("collection", "rules", "let", "table", "file_name", "request_id")
    class LetEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    LET_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    rules: _containers.RepeatedScalarFieldContainer[str]
    let: _containers.ScalarMap[str, str]
    table: _inputs_pb2.Table
    file_name: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., rules: _Optional[_Iterable[str]] = ..., let: _Optional[_Mapping[str, str]] = ..., table: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., file_name: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddRulesResponse(_message.Message):
    __slots__ = ("run", "rules", "next_page_token")
    RUN_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run: _runs_pb2.Run
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    next_page_token: str
    def __init__(self, run: _Optional[_Union[_runs_pb2.Run, _Mapping]] = ..., rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ApplyRulesRequest(_message.Message):
    __slots__ = ("filter", "table", "format", "page_size", "page_token")
    FILTER_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    filter: RuleFilter
    table: _inputs_pb2.Table
    format: str
    page_size: int
    page_token: str
    def __init__(self, filter: _Optional[_Union[RuleFilter, _Mapping]] = ..., table: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., format: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ("id", "prediction", "rule")
    ID_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_FIELD_NUMBER: _ClassVar[int]
    RULE_FIELD_NUMBER: _ClassVar[int]
    id: str
    prediction: str
    rule: str
    def __init__(self, id: _Optional[str] = ..., prediction: _Optional[str] = ..., rule: _Optional[str] = ...) -> None: ...

class PredictionColumns(_message.Message):
    __slots__ = ("row_offset", "ids", "outcome_numbers", "outcomes", "prediction_type", "input_rows")
    class Outcome(_message.Message):
        __slots__ = ("rule", "prediction", "text", "confidence")
        RULE_FIELD_NUMBER: _ClassVar[int]
        PREDICTION_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
        rule: _rule_types_pb2.Rule
        prediction: str
        text: str
        confidence: float
        def __init__(self, rule: _Optional[_Union[_rule_types_pb2.Rule, _Mapping]] = ..., prediction: _Optional[str] = ..., text: _Optional[str] = ..., confidence: _Optional[float] = ...) -> None: ...
    ROW_OFFSET_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_NUMBERS_FIELD_NUMBER: _ClassVar[int]
    OUTCOMES_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_TYPE_FIELD_NUMBER: _ClassVar[int]
    INPUT_ROWS_FIELD_NUMBER: _ClassVar[int]
    row_offset: int
    ids: _containers.RepeatedScalarFieldContainer[str]
    outcome_numbers: _containers.RepeatedScalarFieldContainer[int]
    outcomes: _containers.RepeatedCompositeFieldContainer[PredictionColumns.Outcome]
    prediction_type: str
    input_rows: _inputs_pb2.InputRows
    def __init__(self, row_offset: _Optional[int] = ..., ids: _Optional[_Iterable[str]] = ..., outcome_numbers: _Optional[_Iterable[int]] = ..., outcomes: _Optional[_Iterable[_Union[PredictionColumns.Outcome, _Mapping]]] = ..., prediction_type: _Optional[str] = ..., input_rows: _Optional[_Union[_inputs_pb2.InputRows, _Mapping]] = ...) -> None: ...

class ApplyRulesResponse(_message.Message):
    __slots__ = ("predictions", "rules", "next_page_token", "file", "rows", "matched", "notes", "columns")
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    predictions: _containers.RepeatedCompositeFieldContainer[Prediction]
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    next_page_token: str
    file: _inputs_pb2.File
    rows: int
    matched: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    columns: PredictionColumns
    def __init__(self, predictions: _Optional[_Iterable[_Union[Prediction, _Mapping]]] = ..., rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., file: _Optional[_Union[_inputs_pb2.File, _Mapping]] = ..., rows: _Optional[int] = ..., matched: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ..., columns: _Optional[_Union[PredictionColumns, _Mapping]] = ...) -> None: ...

class RecheckRulesRequest(_message.Message):
    __slots__ = ("filter", "table", "request_id")
    FILTER_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    filter: RuleFilter
    table: _inputs_pb2.Table
    request_id: str
    def __init__(self, filter: _Optional[_Union[RuleFilter, _Mapping]] = ..., table: _Optional[_Union[_inputs_pb2.Table, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class RecheckRulesResponse(_message.Message):
    __slots__ = ("run", "rules", "next_page_token")
    RUN_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run: _runs_pb2.Run
    rules: _containers.RepeatedCompositeFieldContainer[_rule_types_pb2.Rule]
    next_page_token: str
    def __init__(self, run: _Optional[_Union[_runs_pb2.Run, _Mapping]] = ..., rules: _Optional[_Iterable[_Union[_rule_types_pb2.Rule, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
