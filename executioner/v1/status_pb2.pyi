from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StatusResponse(_message.Message):
    __slots__ = ("version", "pid", "uptime_seconds", "healthy", "draining", "sandbox", "why_spawned", "clients", "run_slots", "queued_runs", "shared_memory_bytes", "shared_memory_limit_bytes", "workers", "unavailable")
    class UnavailableEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    UPTIME_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HEALTHY_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    SANDBOX_FIELD_NUMBER: _ClassVar[int]
    WHY_SPAWNED_FIELD_NUMBER: _ClassVar[int]
    CLIENTS_FIELD_NUMBER: _ClassVar[int]
    RUN_SLOTS_FIELD_NUMBER: _ClassVar[int]
    QUEUED_RUNS_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    UNAVAILABLE_FIELD_NUMBER: _ClassVar[int]
    version: str
    pid: int
    uptime_seconds: float
    healthy: bool
    draining: bool
    sandbox: bool
    why_spawned: str
    clients: int
    run_slots: int
    queued_runs: int
    shared_memory_bytes: int
    shared_memory_limit_bytes: int
    workers: _containers.RepeatedCompositeFieldContainer[WorkerStatus]
    unavailable: _containers.ScalarMap[str, str]
    def __init__(self, version: _Optional[str] = ..., pid: _Optional[int] = ..., uptime_seconds: _Optional[float] = ..., healthy: bool = ..., draining: bool = ..., sandbox: bool = ..., why_spawned: _Optional[str] = ..., clients: _Optional[int] = ..., run_slots: _Optional[int] = ..., queued_runs: _Optional[int] = ..., shared_memory_bytes: _Optional[int] = ..., shared_memory_limit_bytes: _Optional[int] = ..., workers: _Optional[_Iterable[_Union[WorkerStatus, _Mapping]]] = ..., unavailable: _Optional[_Mapping[str, str]] = ...) -> None: ...

class WorkerStatus(_message.Message):
    __slots__ = ("id", "pid", "kind", "age_seconds", "memory_bytes", "calls", "call_id", "running_seconds", "snippet")
    ID_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    RUNNING_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SNIPPET_FIELD_NUMBER: _ClassVar[int]
    id: str
    pid: int
    kind: str
    age_seconds: float
    memory_bytes: int
    calls: int
    call_id: str
    running_seconds: float
    snippet: str
    def __init__(self, id: _Optional[str] = ..., pid: _Optional[int] = ..., kind: _Optional[str] = ..., age_seconds: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., calls: _Optional[int] = ..., call_id: _Optional[str] = ..., running_seconds: _Optional[float] = ..., snippet: _Optional[str] = ...) -> None: ...
