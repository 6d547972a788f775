from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Spec(_message.Message):
    __slots__ = ("text", "file_name", "overrides")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FILE_NAME_FIELD_NUMBER: _ClassVar[int]
    OVERRIDES_FIELD_NUMBER: _ClassVar[int]
    text: str
    file_name: str
    overrides: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, text: _Optional[str] = ..., file_name: _Optional[str] = ..., overrides: _Optional[_Iterable[str]] = ...) -> None: ...

class File(_message.Message):
    __slots__ = ("name", "data", "notes", "offset")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    name: str
    data: bytes
    notes: _containers.RepeatedScalarFieldContainer[str]
    offset: int
    def __init__(self, name: _Optional[str] = ..., data: _Optional[bytes] = ..., notes: _Optional[_Iterable[str]] = ..., offset: _Optional[int] = ...) -> None: ...

class InputRows(_message.Message):
    __slots__ = ("table", "row_count", "id_column", "id_type", "id_is_index")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    ROW_COUNT_FIELD_NUMBER: _ClassVar[int]
    ID_COLUMN_FIELD_NUMBER: _ClassVar[int]
    ID_TYPE_FIELD_NUMBER: _ClassVar[int]
    ID_IS_INDEX_FIELD_NUMBER: _ClassVar[int]
    table: str
    row_count: int
    id_column: str
    id_type: str
    id_is_index: bool
    def __init__(self, table: _Optional[str] = ..., row_count: _Optional[int] = ..., id_column: _Optional[str] = ..., id_type: _Optional[str] = ..., id_is_index: bool = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "numbers", "texts")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NUMBERS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    numbers: _containers.RepeatedScalarFieldContainer[float]
    texts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., numbers: _Optional[_Iterable[float]] = ..., texts: _Optional[_Iterable[str]] = ...) -> None: ...

class Columns(_message.Message):
    __slots__ = ("columns",)
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Column]
    def __init__(self, columns: _Optional[_Iterable[_Union[Column, _Mapping]]] = ...) -> None: ...

class Table(_message.Message):
    __slots__ = ("file", "columns", "dataset")
    FILE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    file: File
    columns: Columns
    dataset: str
    def __init__(self, file: _Optional[_Union[File, _Mapping]] = ..., columns: _Optional[_Union[Columns, _Mapping]] = ..., dataset: _Optional[str] = ...) -> None: ...

class RunRequest(_message.Message):
    __slots__ = ("spec", "tables", "seed", "seconds", "threads", "request_id", "source_manifest")
    class TablesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Table
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Table, _Mapping]] = ...) -> None: ...
    SPEC_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_MANIFEST_FIELD_NUMBER: _ClassVar[int]
    spec: Spec
    tables: _containers.MessageMap[str, Table]
    seed: int
    seconds: float
    threads: int
    request_id: str
    source_manifest: str
    def __init__(self, spec: _Optional[_Union[Spec, _Mapping]] = ..., tables: _Optional[_Mapping[str, Table]] = ..., seed: _Optional[int] = ..., seconds: _Optional[float] = ..., threads: _Optional[int] = ..., request_id: _Optional[str] = ..., source_manifest: _Optional[str] = ...) -> None: ...

class Mistake(_message.Message):
    __slots__ = ("file", "line", "column", "message")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    column: int
    message: str
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., column: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class CheckSpecResponse(_message.Message):
    __slots__ = ("mistakes", "notes", "rows", "impossible")
    class RowsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MISTAKES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    IMPOSSIBLE_FIELD_NUMBER: _ClassVar[int]
    mistakes: _containers.RepeatedCompositeFieldContainer[Mistake]
    notes: _containers.RepeatedScalarFieldContainer[str]
    rows: _containers.ScalarMap[str, int]
    impossible: str
    def __init__(self, mistakes: _Optional[_Iterable[_Union[Mistake, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., rows: _Optional[_Mapping[str, int]] = ..., impossible: _Optional[str] = ...) -> None: ...

class GetSpecSchemaRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class UploadDatasetRequest(_message.Message):
    __slots__ = ("header", "chunk", "rows")
    class Header(_message.Message):
        __slots__ = ("spec", "table", "collection", "file_name")
        SPEC_FIELD_NUMBER: _ClassVar[int]
        TABLE_FIELD_NUMBER: _ClassVar[int]
        COLLECTION_FIELD_NUMBER: _ClassVar[int]
        FILE_NAME_FIELD_NUMBER: _ClassVar[int]
        spec: Spec
        table: str
        collection: str
        file_name: str
        def __init__(self, spec: _Optional[_Union[Spec, _Mapping]] = ..., table: _Optional[str] = ..., collection: _Optional[str] = ..., file_name: _Optional[str] = ...) -> None: ...
    HEADER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    header: UploadDatasetRequest.Header
    chunk: bytes
    rows: Columns
    def __init__(self, header: _Optional[_Union[UploadDatasetRequest.Header, _Mapping]] = ..., chunk: _Optional[bytes] = ..., rows: _Optional[_Union[Columns, _Mapping]] = ...) -> None: ...

class Dataset(_message.Message):
    __slots__ = ("id", "collection", "rows", "columns")
    ID_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    id: str
    collection: str
    rows: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., collection: _Optional[str] = ..., rows: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...
