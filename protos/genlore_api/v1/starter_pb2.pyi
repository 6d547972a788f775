from genlore_api.v1 import inputs_pb2 as _inputs_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DraftSpecRequest(_message.Message):
    __slots__ = ("roster", "survey", "name", "size", "roster_table", "survey_table")
    ROSTER_FIELD_NUMBER: _ClassVar[int]
    SURVEY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ROSTER_TABLE_FIELD_NUMBER: _ClassVar[int]
    SURVEY_TABLE_FIELD_NUMBER: _ClassVar[int]
    roster: _inputs_pb2.File
    survey: _inputs_pb2.File
    name: str
    size: int
    roster_table: str
    survey_table: str
    def __init__(self, roster: _Optional[_Union[_inputs_pb2.File, _Mapping]] = ..., survey: _Optional[_Union[_inputs_pb2.File, _Mapping]] = ..., name: _Optional[str] = ..., size: _Optional[int] = ..., roster_table: _Optional[str] = ..., survey_table: _Optional[str] = ...) -> None: ...

class DraftSpecResponse(_message.Message):
    __slots__ = ("text",)
    TEXT_FIELD_NUMBER: _ClassVar[int]
    text: str
    def __init__(self, text: _Optional[str] = ...) -> None: ...
