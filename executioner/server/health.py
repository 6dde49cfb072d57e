"""gRPC's standard health service. Its messages have one field each, which is not worth a dependency."""

import asyncio
from typing import Any

import grpc

from executioner import wire
from executioner.supervisor.supervisor import Supervisor

Context = grpc.aio.ServicerContext[Any, Any]

SERVICE = "grpc.health.v1.Health"
_SERVING, _NOT_SERVING, _SERVICE_UNKNOWN = (bytes([0x08, status]) for status in (1, 2, 3))
_KNOWN_REQUESTS = (b"", b"\x0a\x00", bytes([0x0A, len(wire.SERVICE)]) + wire.SERVICE.encode())
_WATCH_SECONDS = 0.5


def handler(supervisor: Supervisor) -> grpc.GenericRpcHandler:
    async def status(request: bytes) -> bytes:
        if request not in _KNOWN_REQUESTS:
            return _SERVICE_UNKNOWN
        return _SERVING if await supervisor.is_healthy() else _NOT_SERVING

    async def check(request: bytes, context: Context) -> bytes:
        if (answer := await status(request)) == _SERVICE_UNKNOWN:
            await context.abort(grpc.StatusCode.NOT_FOUND, "this server has no such service")
        return answer

    async def watch(request: bytes, context: Context) -> None:
        told = b""
        while not supervisor.is_closed:
            if (answer := await status(request)) != told:
                await context.write(told := answer)
            await asyncio.sleep(_WATCH_SECONDS)

    methods: dict[str, Any] = {
        "Check": grpc.unary_unary_rpc_method_handler(check),
        "Watch": grpc.unary_stream_rpc_method_handler(watch),
    }
    return grpc.method_handlers_generic_handler(SERVICE, methods)
