"""gRPC's reflection service, so that a generic client needs no files. Its own package would pin protobuf."""

from collections.abc import Iterator
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, empty_pb2, text_format, unknown_fields, wrappers_pb2

from executioner import wire
from executioner.server import health

_FILE_BY_NAME, _FILE_BY_SYMBOL, _LIST_SERVICES = 3, 4, 7
_ORIGINAL_REQUEST, _FILES, _SERVICES, _ERROR = 2, 4, 6, 7
_NOT_FOUND = b"\x08\x05"
_HEALTH = """
name: "grpc/health/v1/health.proto" package: "grpc.health.v1" syntax: "proto3"
message_type { name: "HealthCheckRequest" field { name: "service" number: 1 type: TYPE_STRING } }
message_type {
  name: "HealthCheckResponse"
  field { name: "status" number: 1 type: TYPE_ENUM type_name: "ServingStatus" }
  enum_type { name: "ServingStatus" value [
    { name: "UNKNOWN" number: 0 }, { name: "SERVING" number: 1 },
    { name: "NOT_SERVING" number: 2 }, { name: "SERVICE_UNKNOWN" number: 3 }] }
}
service { name: "Health" method [
  { name: "Check" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" },
  { name: "Watch" input_type: "HealthCheckRequest" output_type: "HealthCheckResponse" server_streaming: true }] }
"""


def handlers() -> list[grpc.GenericRpcHandler]:
    pool = descriptor_pool.DescriptorPool()
    pool.Add(text_format.Parse(_HEALTH, descriptor_pb2.FileDescriptorProto()))
    for file in dict.fromkeys(_with_imports(wire.Request.DESCRIPTOR.file)):
        pool.AddSerializedFile(file.serialized_pb)

    async def reflect(_: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
        while (request := await context.read()) is not grpc.aio.EOF:
            await context.write(_field(_ORIGINAL_REQUEST, request) + _answer(pool, request))

    methods: dict[str, Any] = {"ServerReflectionInfo": grpc.stream_stream_rpc_method_handler(reflect)}
    services = (f"grpc.reflection.{version}.ServerReflection" for version in ("v1", "v1alpha"))
    return [grpc.method_handlers_generic_handler(service, methods) for service in services]


def _answer(pool: Any, request: bytes) -> bytes:
    fields: Any = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(request))
    asked = {each.field_number: each.data for each in fields}
    if _LIST_SERVICES in asked:
        return _field(
            _SERVICES, b"".join(_field(1, _field(1, name.encode())) for name in (wire.SERVICE, health.SERVICE))
        )
    name = asked.get(_FILE_BY_NAME) or asked.get(_FILE_BY_SYMBOL)
    text = name.decode("ascii", "replace") if isinstance(name, bytes) else ""
    # Some versions of protobuf find a method only by its service.
    for find, key in (
        (pool.FindFileByName, text),
        *((pool.FindFileContainingSymbol, each) for each in (text, text.rpartition(".")[0])),
    ):
        try:
            files = dict.fromkeys(reversed(list(_with_imports(find(key)))))
        except KeyError:
            continue
        return _field(_FILES, b"".join(_field(1, file.serialized_pb) for file in files))
    return _field(_ERROR, _NOT_FOUND + _field(2, b"this server has no such file or symbol"))


def _with_imports(file: Any) -> Iterator[Any]:
    for imported in file.dependencies:
        yield from _with_imports(imported)
    yield file


def _field(number: int, content: bytes) -> bytes:
    """A field of bytes, text or a message, with a number below 16."""
    length_and_content = wrappers_pb2.BytesValue(value=content).SerializeToString()[1:] or b"\0"
    return bytes([number << 3 | 2]) + length_and_content
