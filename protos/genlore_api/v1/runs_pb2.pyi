import datetime

from genlore_api.v1 import experiment_types_pb2 as _experiment_types_pb2
from genlore_api.v1 import groupings_pb2 as _groupings_pb2
from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from genlore_api.v1 import rule_types_pb2 as _rule_types_pb2
from genlore_api.v1 import vectors_pb2 as _vectors_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Run(_message.Message):
    __slots__ = ("id", "name", "collection", "kind", "action", "state", "error", "score", "bound", "gap", "lower_is_better", "feasible", "terms", "constraints", "conflict", "measures", "notes", "grouping", "rules", "vector", "experiment", "front", "front_size", "solution_number", "front_units", "seed", "algorithm", "parameters", "generations", "evaluations", "search_seconds", "stop_reason", "engine_version", "caller", "parent", "create_time", "finish_time", "spec", "convergence")
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        STATE_UNSPECIFIED: _ClassVar[Run.State]
        QUEUED: _ClassVar[Run.State]
        RUNNING: _ClassVar[Run.State]
        SUCCEEDED: _ClassVar[Run.State]
        INFEASIBLE: _ClassVar[Run.State]
        CANCELLED: _ClassVar[Run.State]
        FAILED: _ClassVar[Run.State]
        INTERRUPTED: _ClassVar[Run.State]
    STATE_UNSPECIFIED: Run.State
    QUEUED: Run.State
    RUNNING: Run.State
    SUCCEEDED: Run.State
    INFEASIBLE: Run.State
    CANCELLED: Run.State
    FAILED: Run.State
    INTERRUPTED: Run.State
    class ParametersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    LOWER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    FEASIBLE_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_FIELD_NUMBER: _ClassVar[int]
    MEASURES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    EXPERIMENT_FIELD_NUMBER: _ClassVar[int]
    FRONT_FIELD_NUMBER: _ClassVar[int]
    FRONT_SIZE_FIELD_NUMBER: _ClassVar[int]
    SOLUTION_NUMBER_FIELD_NUMBER: _ClassVar[int]
    FRONT_UNITS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    ALGORITHM_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_FIELD_NUMBER: _ClassVar[int]
    GENERATIONS_FIELD_NUMBER: _ClassVar[int]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    SEARCH_SECONDS_FIELD_NUMBER: _ClassVar[int]
    STOP_REASON_FIELD_NUMBER: _ClassVar[int]
    ENGINE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    FINISH_TIME_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    CONVERGENCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    collection: str
    kind: str
    action: str
    state: Run.State
    error: str
    score: float
    bound: float
    gap: float
    lower_is_better: bool
    feasible: bool
    terms: _containers.RepeatedCompositeFieldContainer[Term]
    constraints: _containers.RepeatedCompositeFieldContainer[Constraint]
    conflict: Conflict
    measures: _containers.RepeatedCompositeFieldContainer[Measure]
    notes: _containers.RepeatedScalarFieldContainer[str]
    grouping: _groupings_pb2.Grouping
    rules: _rule_types_pb2.RuleSummary
    vector: _vectors_pb2.Vector
    experiment: _experiment_types_pb2.Experiment
    front: _containers.RepeatedCompositeFieldContainer[FrontSolution]
    front_size: int
    solution_number: int
    front_units: _containers.RepeatedScalarFieldContainer[str]
    seed: int
    algorithm: str
    parameters: _containers.ScalarMap[str, str]
    generations: int
    evaluations: int
    search_seconds: float
    stop_reason: str
    engine_version: str
    caller: str
    parent: str
    create_time: _timestamp_pb2.Timestamp
    finish_time: _timestamp_pb2.Timestamp
    spec: _inputs_pb2.Spec
    convergence: _containers.RepeatedCompositeFieldContainer[Progress]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., collection: _Optional[str] = ..., kind: _Optional[str] = ..., action: _Optional[str] = ..., state: _Optional[_Union[Run.State, str]] = ..., error: _Optional[str] = ..., score: _Optional[float] = ..., bound: _Optional[float] = ..., gap: _Optional[float] = ..., lower_is_better: bool = ..., feasible: bool = ..., terms: _Optional[_Iterable[_Union[Term, _Mapping]]] = ..., constraints: _Optional[_Iterable[_Union[Constraint, _Mapping]]] = ..., conflict: _Optional[_Union[Conflict, _Mapping]] = ..., measures: _Optional[_Iterable[_Union[Measure, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., grouping: _Optional[_Union[_groupings_pb2.Grouping, _Mapping]] = ..., rules: _Optional[_Union[_rule_types_pb2.RuleSummary, _Mapping]] = ..., vector: _Optional[_Union[_vectors_pb2.Vector, _Mapping]] = ..., experiment: _Optional[_Union[_experiment_types_pb2.Experiment, _Mapping]] = ..., front: _Optional[_Iterable[_Union[FrontSolution, _Mapping]]] = ..., front_size: _Optional[int] = ..., solution_number: _Optional[int] = ..., front_units: _Optional[_Iterable[str]] = ..., seed: _Optional[int] = ..., algorithm: _Optional[str] = ..., parameters: _Optional[_Mapping[str, str]] = ..., generations: _Optional[int] = ..., evaluations: _Optional[int] = ..., search_seconds: _Optional[float] = ..., stop_reason: _Optional[str] = ..., engine_version: _Optional[str] = ..., caller: _Optional[str] = ..., parent: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., finish_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., spec: _Optional[_Union[_inputs_pb2.Spec, _Mapping]] = ..., convergence: _Optional[_Iterable[_Union[Progress, _Mapping]]] = ...) -> None: ...

class FrontSolution(_message.Message):
    __slots__ = ("solution", "run", "score", "values", "terms", "published")
    SOLUTION_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    PUBLISHED_FIELD_NUMBER: _ClassVar[int]
    solution: int
    run: str
    score: float
    values: _containers.RepeatedScalarFieldContainer[float]
    terms: _containers.RepeatedCompositeFieldContainer[Term]
    published: bool
    def __init__(self, solution: _Optional[int] = ..., run: _Optional[str] = ..., score: _Optional[float] = ..., values: _Optional[_Iterable[float]] = ..., terms: _Optional[_Iterable[_Union[Term, _Mapping]]] = ..., published: bool = ...) -> None: ...

class Measure(_message.Message):
    __slots__ = ("name", "value", "unit")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: float
    unit: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[float] = ..., unit: _Optional[str] = ...) -> None: ...

class Term(_message.Message):
    __slots__ = ("label", "weight", "value", "unit", "contribution", "scaled", "random", "missing", "details", "items", "term_type", "argument", "bound", "priority")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    CONTRIBUTION_FIELD_NUMBER: _ClassVar[int]
    SCALED_FIELD_NUMBER: _ClassVar[int]
    RANDOM_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    TERM_TYPE_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    label: str
    weight: float
    value: float
    unit: str
    contribution: float
    scaled: float
    random: float
    missing: int
    details: _containers.RepeatedCompositeFieldContainer[Measure]
    items: _containers.RepeatedScalarFieldContainer[str]
    term_type: str
    argument: str
    bound: TermBound
    priority: int
    def __init__(self, label: _Optional[str] = ..., weight: _Optional[float] = ..., value: _Optional[float] = ..., unit: _Optional[str] = ..., contribution: _Optional[float] = ..., scaled: _Optional[float] = ..., random: _Optional[float] = ..., missing: _Optional[int] = ..., details: _Optional[_Iterable[_Union[Measure, _Mapping]]] = ..., items: _Optional[_Iterable[str]] = ..., term_type: _Optional[str] = ..., argument: _Optional[str] = ..., bound: _Optional[_Union[TermBound, _Mapping]] = ..., priority: _Optional[int] = ...) -> None: ...

class TermBound(_message.Message):
    __slots__ = ("value", "limit", "unit")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    value: float
    limit: float
    unit: str
    def __init__(self, value: _Optional[float] = ..., limit: _Optional[float] = ..., unit: _Optional[str] = ...) -> None: ...

class Constraint(_message.Message):
    __slots__ = ("label", "met", "detail", "items", "groups", "missing", "term_type", "argument")
    LABEL_FIELD_NUMBER: _ClassVar[int]
    MET_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    TERM_TYPE_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_FIELD_NUMBER: _ClassVar[int]
    label: str
    met: bool
    detail: str
    items: _containers.RepeatedScalarFieldContainer[str]
    groups: _containers.RepeatedScalarFieldContainer[str]
    missing: int
    term_type: str
    argument: str
    def __init__(self, label: _Optional[str] = ..., met: bool = ..., detail: _Optional[str] = ..., items: _Optional[_Iterable[str]] = ..., groups: _Optional[_Iterable[str]] = ..., missing: _Optional[int] = ..., term_type: _Optional[str] = ..., argument: _Optional[str] = ...) -> None: ...

class Conflict(_message.Message):
    __slots__ = ("constraints", "proved", "reason")
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    PROVED_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    constraints: _containers.RepeatedScalarFieldContainer[str]
    proved: bool
    reason: str
    def __init__(self, constraints: _Optional[_Iterable[str]] = ..., proved: bool = ..., reason: _Optional[str] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("generation", "evaluations", "seconds", "score", "feasible", "compiling", "bound")
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    FEASIBLE_FIELD_NUMBER: _ClassVar[int]
    COMPILING_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    generation: int
    evaluations: int
    seconds: float
    score: float
    feasible: bool
    compiling: bool
    bound: float
    def __init__(self, generation: _Optional[int] = ..., evaluations: _Optional[int] = ..., seconds: _Optional[float] = ..., score: _Optional[float] = ..., feasible: bool = ..., compiling: bool = ..., bound: _Optional[float] = ...) -> None: ...

class WatchRunRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...

class WatchRunResponse(_message.Message):
    __slots__ = ("progress", "run")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    progress: Progress
    run: Run
    def __init__(self, progress: _Optional[_Union[Progress, _Mapping]] = ..., run: _Optional[_Union[Run, _Mapping]] = ...) -> None: ...

class CancelRunRequest(_message.Message):
    __slots__ = ("run",)
    RUN_FIELD_NUMBER: _ClassVar[int]
    run: str
    def __init__(self, run: _Optional[str] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("run", "full")
    RUN_FIELD_NUMBER: _ClassVar[int]
    FULL_FIELD_NUMBER: _ClassVar[int]
    run: str
    full: bool
    def __init__(self, run: _Optional[str] = ..., full: bool = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("collection", "state", "page_size", "page_token")
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    state: Run.State
    page_size: int
    page_token: str
    def __init__(self, collection: _Optional[str] = ..., state: _Optional[_Union[Run.State, str]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ExportRunRequest(_message.Message):
    __slots__ = ("run", "format", "options", "allow_infeasible", "input_rows")
    class OptionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    RUN_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_INFEASIBLE_FIELD_NUMBER: _ClassVar[int]
    INPUT_ROWS_FIELD_NUMBER: _ClassVar[int]
    run: str
    format: str
    options: _containers.ScalarMap[str, str]
    allow_infeasible: bool
    input_rows: bool
    def __init__(self, run: _Optional[str] = ..., format: _Optional[str] = ..., options: _Optional[_Mapping[str, str]] = ..., allow_infeasible: bool = ..., input_rows: bool = ...) -> None: ...
