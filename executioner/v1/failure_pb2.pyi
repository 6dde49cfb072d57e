from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Failure(_message.Message):
    __slots__ = ("kind", "message", "execution", "python", "death", "limit", "call_id", "stack", "not_attached")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Failure.Kind]
        KIND_PYTHON: _ClassVar[Failure.Kind]
        KIND_CONVERSION: _ClassVar[Failure.Kind]
        KIND_INVALID_REQUEST: _ClassVar[Failure.Kind]
        KIND_UNAVAILABLE: _ClassVar[Failure.Kind]
        KIND_UNAUTHENTICATED: _ClassVar[Failure.Kind]
        KIND_OVERLOADED: _ClassVar[Failure.Kind]
        KIND_WORKER_DIED: _ClassVar[Failure.Kind]
        KIND_SESSION_LOST: _ClassVar[Failure.Kind]
        KIND_LIMIT_EXCEEDED: _ClassVar[Failure.Kind]
        KIND_DEADLINE_EXCEEDED: _ClassVar[Failure.Kind]
        KIND_CANCELLED: _ClassVar[Failure.Kind]
    KIND_UNSPECIFIED: Failure.Kind
    KIND_PYTHON: Failure.Kind
    KIND_CONVERSION: Failure.Kind
    KIND_INVALID_REQUEST: Failure.Kind
    KIND_UNAVAILABLE: Failure.Kind
    KIND_UNAUTHENTICATED: Failure.Kind
    KIND_OVERLOADED: Failure.Kind
    KIND_WORKER_DIED: Failure.Kind
    KIND_SESSION_LOST: Failure.Kind
    KIND_LIMIT_EXCEEDED: Failure.Kind
    KIND_DEADLINE_EXCEEDED: Failure.Kind
    KIND_CANCELLED: Failure.Kind
    class Execution(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        EXECUTION_UNSPECIFIED: _ClassVar[Failure.Execution]
        EXECUTION_NOT_STARTED: _ClassVar[Failure.Execution]
        EXECUTION_STARTED: _ClassVar[Failure.Execution]
    EXECUTION_UNSPECIFIED: Failure.Execution
    EXECUTION_NOT_STARTED: Failure.Execution
    EXECUTION_STARTED: Failure.Execution
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_FIELD_NUMBER: _ClassVar[int]
    PYTHON_FIELD_NUMBER: _ClassVar[int]
    DEATH_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    NOT_ATTACHED_FIELD_NUMBER: _ClassVar[int]
    kind: Failure.Kind
    message: str
    execution: Failure.Execution
    python: PythonError
    death: Death
    limit: Limit
    call_id: str
    stack: str
    not_attached: bool
    def __init__(self, kind: _Optional[_Union[Failure.Kind, str]] = ..., message: _Optional[str] = ..., execution: _Optional[_Union[Failure.Execution, str]] = ..., python: _Optional[_Union[PythonError, _Mapping]] = ..., death: _Optional[_Union[Death, _Mapping]] = ..., limit: _Optional[_Union[Limit, _Mapping]] = ..., call_id: _Optional[str] = ..., stack: _Optional[str] = ..., not_attached: bool = ...) -> None: ...

class PythonError(_message.Message):
    __slots__ = ("type", "line", "traceback", "client_exception")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    TRACEBACK_FIELD_NUMBER: _ClassVar[int]
    CLIENT_EXCEPTION_FIELD_NUMBER: _ClassVar[int]
    type: str
    line: int
    traceback: str
    client_exception: int
    def __init__(self, type: _Optional[str] = ..., line: _Optional[int] = ..., traceback: _Optional[str] = ..., client_exception: _Optional[int] = ...) -> None: ...

class Death(_message.Message):
    __slots__ = ("signal", "exit_code", "stack", "line", "exception_code")
    SIGNAL_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    EXCEPTION_CODE_FIELD_NUMBER: _ClassVar[int]
    signal: str
    exit_code: int
    stack: str
    line: int
    exception_code: int
    def __init__(self, signal: _Optional[str] = ..., exit_code: _Optional[int] = ..., stack: _Optional[str] = ..., line: _Optional[int] = ..., exception_code: _Optional[int] = ...) -> None: ...

class Limit(_message.Message):
    __slots__ = ("name", "value", "setting")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    SETTING_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: int
    setting: str
    def __init__(self, name: _Optional[str] = ..., value: _Optional[int] = ..., setting: _Optional[str] = ...) -> None: ...
