"""The gRPC methods. They are registered by hand, since generated stubs would force their own grpcio on users."""

import asyncio
import contextlib
import os
from typing import Any

import grpc
from google.protobuf.message import DecodeError

import executioner
from executioner import system, wire
from executioner.errors import ExecutionerError, InvalidRequestError, OverloadedError
from executioner.server import unary
from executioner.server.segment_socket import Tickets
from executioner.supervisor import inheritance
from executioner.supervisor.interpreter import Interpreter
from executioner.supervisor.quota import Quota
from executioner.supervisor.supervisor import Client, Supervisor
from executioner.supervisor.uploads import Upload

Context = grpc.aio.ServicerContext[Any, Any]

_MAX_OPEN_BYTES = 128 << 10  # It stays in memory while its run waits.


class Service:
    def __init__(self, supervisor: Supervisor, tickets: Tickets, segment_socket: str) -> None:
        self._segment_socket = segment_socket
        self._supervisor = supervisor
        self._tickets = tickets
        self._stopping = asyncio.Event()
        # A unary request, unlike a call on a stream, is in the server's memory while it waits.
        most = 2 * supervisor.settings.message_limit + wire.MESSAGE_SLACK
        self._unary_bytes = Quota("waiting requests", most, "--message-limit", 1, OverloadedError)

    def handler(self) -> grpc.GenericRpcHandler:
        def serialize(message: Any) -> bytes:
            return bytes(message.SerializeToString())

        one, many = grpc.unary_unary_rpc_method_handler, grpc.unary_stream_rpc_method_handler
        methods: dict[str, Any] = {
            "Run": one(self._run, wire.RunRequest.FromString, serialize),
            "Attach": many(self._attach, wire.AttachRequest.FromString, serialize),
            "Interpret": grpc.stream_stream_rpc_method_handler(self._interpret),  # Relays bytes as they are.
            "CreateSegment": one(self._create_segment, wire.CreateSegmentRequest.FromString, serialize),
            "FreeSegments": one(self._free_segments, wire.FreeSegmentsRequest.FromString, serialize),
            "Status": one(self._status, wire.StatusRequest.FromString, serialize),
        }
        return grpc.method_handlers_generic_handler(wire.SERVICE, methods)

    def stop(self) -> None:
        self._stopping.set()

    async def _run(self, request: wire.RunRequest, context: Context) -> wire.RunResponse:
        return await unary.run(self._supervisor, self._unary_bytes, request)

    async def _status(self, request: wire.StatusRequest, context: Context) -> wire.StatusResponse:
        return await self._supervisor.full_status()

    async def _attach(self, request: wire.AttachRequest, context: Context) -> None:
        response = wire.AttachResponse(protocol_version=wire.PROTOCOL_VERSION, server_version=executioner.__version__)
        try:
            client = await self._admit(request)
        except ExecutionerError as error:
            response.failure.CopyFrom(wire.failure_of(error))
            await context.write(response)
            return
        settings = self._supervisor.settings
        response.client = client.name
        response.message_limit, response.output_limit = settings.message_limit, settings.output_limit
        response.depth_limit, response.handle_limit = settings.depth_limit, settings.handle_limit
        response.call_queue_limit, response.queue_timeout_seconds = settings.call_queue_limit, settings.queue_timeout
        response.segment_socket, response.sandbox = self._segment_socket, settings.sandbox
        response.grace_seconds, response.window = settings.grace, system.serving.window
        response.segment_folder = self._supervisor.segment_folder
        try:
            with self._tickets.issued_to(client) as ticket:
                response.ticket = b"" if response.segment_folder else ticket
                await context.write(response)
                await self._stopping.wait()
        finally:
            self._supervisor.detach(client)

    async def _admit(self, request: wire.AttachRequest) -> Client:
        wire.check_version(request.protocol_version, wire.PROTOCOL_VERSION)
        if request.requirements:
            from executioner.supervisor import requirements

            import_path = inheritance.import_path(self._supervisor.settings, os.environ)
            await asyncio.to_thread(requirements.check, request.requirements, import_path)
        client = self._supervisor.attach()
        try:
            if request.import_path:
                client.upload = Upload(self._supervisor.directory)
                await client.upload.write(request.import_path)
        except BaseException:
            self._supervisor.detach(client)
            raise
        return client

    async def _interpret(self, _: object, context: Context) -> None:
        if (first := await context.read()) is grpc.aio.EOF:
            return
        try:
            request = _parse_open(first)
            del first
            interpreter = await self._supervisor.open(self._supervisor.client(request.client), request)
        except ExecutionerError as error:
            failure = self._supervisor.ledger.refusal(wire.failure_of(error))
            await context.write(wire.Response(ended=wire.Ended(failure=failure)).SerializeToString())
            return
        reading = asyncio.create_task(_relay_requests(context, interpreter))
        try:
            while (body := await interpreter.receive()) is not None:
                await context.write(body)
        except grpc.aio.BaseError:
            pass  # The client has dropped the stream.
        finally:
            interpreter.drop()
            reading.cancel()

    async def _create_segment(self, request: wire.CreateSegmentRequest, context: Context) -> wire.CreateSegmentResponse:
        try:
            segment = await self._supervisor.client(request.client).segments.create(request.size)
        except ExecutionerError as error:
            return wire.CreateSegmentResponse(failure=wire.failure_of(error))
        return wire.CreateSegmentResponse(segment=segment)

    async def _free_segments(self, request: wire.FreeSegmentsRequest, context: Context) -> wire.FreeSegmentsResponse:
        with contextlib.suppress(ExecutionerError):  # The segments of a client that is not attached are gone already.
            await self._supervisor.client(request.client).free_segments(list(request.segments))
        return wire.FreeSegmentsResponse()


def _parse_open(body: bytes) -> wire.Open:
    with contextlib.suppress(DecodeError):
        if len(body) <= _MAX_OPEN_BYTES and (frame := wire.Request.FromString(body)).HasField("open"):
            return frame.open
    raise InvalidRequestError("the first frame of Interpret must be Open, and at most 128 KiB")


async def _relay_requests(context: Context, interpreter: Interpreter) -> None:
    try:
        while (body := await context.read()) is not grpc.aio.EOF:
            await interpreter.send(body or b"")
    except grpc.aio.BaseError:
        interpreter.kill()
    else:
        interpreter.finish()
