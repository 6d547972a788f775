from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Vector(_message.Message):
    __slots__ = ("type", "values", "ids", "map_x", "map_y", "variables")
    class Variable(_message.Message):
        __slots__ = ("name", "integer", "real", "text")
        NAME_FIELD_NUMBER: _ClassVar[int]
        INTEGER_FIELD_NUMBER: _ClassVar[int]
        REAL_FIELD_NUMBER: _ClassVar[int]
        TEXT_FIELD_NUMBER: _ClassVar[int]
        name: str
        integer: int
        real: float
        text: str
        def __init__(self, name: _Optional[str] = ..., integer: _Optional[int] = ..., real: _Optional[float] = ..., text: _Optional[str] = ...) -> None: ...
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    MAP_X_FIELD_NUMBER: _ClassVar[int]
    MAP_Y_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    type: str
    values: _containers.RepeatedScalarFieldContainer[float]
    ids: _containers.RepeatedScalarFieldContainer[str]
    map_x: _containers.RepeatedScalarFieldContainer[float]
    map_y: _containers.RepeatedScalarFieldContainer[float]
    variables: _containers.RepeatedCompositeFieldContainer[Vector.Variable]
    def __init__(self, type: _Optional[str] = ..., values: _Optional[_Iterable[float]] = ..., ids: _Optional[_Iterable[str]] = ..., map_x: _Optional[_Iterable[float]] = ..., map_y: _Optional[_Iterable[float]] = ..., variables: _Optional[_Iterable[_Union[Vector.Variable, _Mapping]]] = ...) -> None: ...
