from executioner.v1 import call_pb2 as _call_pb2
from executioner.v1 import failure_pb2 as _failure_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WorkspaceRequest(_message.Message):
    __slots__ = ("open", "execute", "cancel", "write", "read", "delete", "list", "checkpoint", "rollback", "forget")
    OPEN_FIELD_NUMBER: _ClassVar[int]
    EXECUTE_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    LIST_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    open: WorkspaceSettings
    execute: str
    cancel: int
    write: WorkspaceFile
    read: str
    delete: str
    list: bool
    checkpoint: bool
    rollback: int
    forget: int
    def __init__(self, open: _Optional[_Union[WorkspaceSettings, _Mapping]] = ..., execute: _Optional[str] = ..., cancel: _Optional[int] = ..., write: _Optional[_Union[WorkspaceFile, _Mapping]] = ..., read: _Optional[str] = ..., delete: _Optional[str] = ..., list: bool = ..., checkpoint: bool = ..., rollback: _Optional[int] = ..., forget: _Optional[int] = ...) -> None: ...

class WorkspaceSettings(_message.Message):
    __slots__ = ("open", "atomic", "timeout_seconds", "cpu_seconds", "disk_limit", "process_limit", "idle_seconds", "network")
    OPEN_FIELD_NUMBER: _ClassVar[int]
    ATOMIC_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CPU_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DISK_LIMIT_FIELD_NUMBER: _ClassVar[int]
    PROCESS_LIMIT_FIELD_NUMBER: _ClassVar[int]
    IDLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    NETWORK_FIELD_NUMBER: _ClassVar[int]
    open: bytes
    atomic: bool
    timeout_seconds: float
    cpu_seconds: float
    disk_limit: int
    process_limit: int
    idle_seconds: float
    network: bool
    def __init__(self, open: _Optional[bytes] = ..., atomic: bool = ..., timeout_seconds: _Optional[float] = ..., cpu_seconds: _Optional[float] = ..., disk_limit: _Optional[int] = ..., process_limit: _Optional[int] = ..., idle_seconds: _Optional[float] = ..., network: bool = ...) -> None: ...

class WorkspaceFile(_message.Message):
    __slots__ = ("path", "content")
    PATH_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    path: str
    content: bytes
    def __init__(self, path: _Optional[str] = ..., content: _Optional[bytes] = ...) -> None: ...

class WorkspaceResponse(_message.Message):
    __slots__ = ("number", "failure", "ended", "cell", "content", "paths", "not_restored")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ENDED_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    NOT_RESTORED_FIELD_NUMBER: _ClassVar[int]
    number: int
    failure: _failure_pb2.Failure
    ended: bool
    cell: CellResult
    content: bytes
    paths: _containers.RepeatedScalarFieldContainer[str]
    not_restored: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, number: _Optional[int] = ..., failure: _Optional[_Union[_failure_pb2.Failure, _Mapping]] = ..., ended: bool = ..., cell: _Optional[_Union[CellResult, _Mapping]] = ..., content: _Optional[bytes] = ..., paths: _Optional[_Iterable[str]] = ..., not_restored: _Optional[_Iterable[str]] = ...) -> None: ...

class CellResult(_message.Message):
    __slots__ = ("stdout", "stderr", "displays", "changed", "deleted", "failure", "rolled_back", "variables_lost", "not_restored")
    STDOUT_FIELD_NUMBER: _ClassVar[int]
    STDERR_FIELD_NUMBER: _ClassVar[int]
    DISPLAYS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    ROLLED_BACK_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_LOST_FIELD_NUMBER: _ClassVar[int]
    NOT_RESTORED_FIELD_NUMBER: _ClassVar[int]
    stdout: str
    stderr: str
    displays: _containers.RepeatedCompositeFieldContainer[_call_pb2.Display]
    changed: _containers.RepeatedScalarFieldContainer[str]
    deleted: _containers.RepeatedScalarFieldContainer[str]
    failure: _failure_pb2.Failure
    rolled_back: bool
    variables_lost: bool
    not_restored: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stdout: _Optional[str] = ..., stderr: _Optional[str] = ..., displays: _Optional[_Iterable[_Union[_call_pb2.Display, _Mapping]]] = ..., changed: _Optional[_Iterable[str]] = ..., deleted: _Optional[_Iterable[str]] = ..., failure: _Optional[_Union[_failure_pb2.Failure, _Mapping]] = ..., rolled_back: bool = ..., variables_lost: bool = ..., not_restored: _Optional[_Iterable[str]] = ...) -> None: ...
