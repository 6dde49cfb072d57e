"""The gRPC methods. They are registered by hand, since generated stubs would force their own grpcio on users."""

import asyncio
import contextlib
from collections.abc import Hashable
from typing import Any

import grpc
from google.protobuf.message import DecodeError

import executioner
from executioner.common import wire
from executioner.errors import ExecutionerError, InvalidRequestError, OverloadedError
from executioner.server import heartbeats, unary, workspaces
from executioner.server.heartbeats import Write
from executioner.server.segment_socket import Tickets
from executioner.supervisor.interpreter import Interpreter
from executioner.supervisor.plain import Plain
from executioner.supervisor.quota import Quota
from executioner.supervisor.slots import NoRoomError
from executioner.supervisor.supervisor import Client, NotAttachedError, Supervisor
from executioner.supervisor.uploads import Upload

Context = grpc.aio.ServicerContext[Any, Any]

_WINDOW = 64
_MAX_OPEN_BYTES = 128 << 10  # It stays in memory while its run waits.
# To end a stream whose client's side is still open, gRPC resets it, and HAProxy then drops what it has not passed on
# yet. So a client that may be behind a proxy gets this long to read the last message and end the stream itself.
_LINGER_SECONDS = 5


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
            "Interpret": grpc.stream_stream_rpc_method_handler(self._interpret),  # It parses for itself.
            "Workspace": grpc.stream_stream_rpc_method_handler(
                self._workspace, wire.WorkspaceRequest.FromString, serialize
            ),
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
        response.grace_seconds, response.window = settings.grace, _WINDOW
        response.segment_folder = self._supervisor.segment_folder
        response.heartbeat_seconds, response.run_slots = settings.heartbeat, settings.workers
        response.packed_version, response.code_limit = wire.PACKED_VERSION, settings.code_limit
        response.forks, response.peer_port = True, _peer_port(context)
        try:
            with self._tickets.issued_to(client) as ticket:
                response.ticket = b"" if response.segment_folder else ticket
                await context.write(response)
                beating = heartbeats.sending(context.write, wire.AttachResponse(), settings.heartbeat)
                with beating if request.heartbeats else contextlib.nullcontext():
                    await self._stopping.wait()
        finally:
            self._supervisor.detach(client)

    async def _admit(self, request: wire.AttachRequest, account: Hashable = None) -> Client:
        wire.check_version(request.protocol_version, wire.PROTOCOL_VERSION)
        if request.requires_sandbox and not self._supervisor.settings.sandbox:
            raise InvalidRequestError("this server has no sandbox; start it with --sandbox")
        if request.requirements or request.pyprojects:
            from executioner.supervisor import requirements

            origin = self._supervisor.origin
            check = requirements.Check(origin.python, origin.import_path)
            await asyncio.to_thread(check.run, request.requirements, request.pyprojects)
        client = self._supervisor.attach(account)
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
        with contextlib.ExitStack() as stack:
            write: Write = context.write
            lingering = 0
            try:
                request = _parse_open(first)
                _check_release(request)
                del first
                if request.heartbeats:
                    lingering = _LINGER_SECONDS
                    write = stack.enter_context(heartbeats.sending(write, b"", self._supervisor.settings.heartbeat))
                client, request = await self._client_for(request, stack)
                if not request.session and request.ByteSize() > _MAX_OPEN_BYTES:
                    raise InvalidRequestError("the Open of a run may have at most 128 KiB")
                interpreter = await self._supervisor.open(client, request)
            except ExecutionerError as error:
                await write(wire.Response(ended=self._refusal(error)).SerializeToString())
                await asyncio.sleep(lingering)
                return
            plain = None if request.packed else Plain(interpreter, self._supervisor.settings.message_limit)
            stack.callback((relaying := asyncio.create_task(_relay_requests(context, interpreter, plain))).cancel)
            stack.callback(interpreter.drop)
            with contextlib.suppress(grpc.aio.BaseError):  # The client has dropped the stream.
                while (frame := await (plain or interpreter).receive()) is not None:
                    await write(frame.SerializeToString())
                if lingering:
                    await asyncio.wait([relaying], timeout=lingering)

    async def _workspace(self, _: object, context: Context) -> None:
        if (first := await context.read()) is grpc.aio.EOF:
            return
        with contextlib.ExitStack() as stack, contextlib.suppress(grpc.aio.BaseError):
            write: Write = context.write
            lingering = 0
            try:
                opening = _parse_opening(first)
                if opening.heartbeats:
                    lingering = _LINGER_SECONDS
                    beat = self._supervisor.settings.heartbeat
                    write = stack.enter_context(heartbeats.sending(write, wire.WorkspaceResponse(), beat))
                client, opening = await self._client_for(opening, stack)
                await workspaces.serve(self._supervisor, client, opening, first.open, context, write)
            except ExecutionerError as error:
                await write(wire.WorkspaceResponse(ended=True, failure=_failure_of(error)))
                await asyncio.sleep(lingering)

    async def _client_for(self, request: wire.Open, stack: contextlib.ExitStack) -> tuple[Client, wire.Open]:
        if not request.HasField("attach"):
            return self._supervisor.client(request.client), request
        if not (client := self._attached_owner(request)):
            client = await self._admit(request.attach, account=("stream", request.client))
            stack.callback(self._supervisor.detach, client)
        request.ClearField("attach")
        return client, wire.Open.FromString(request.SerializeToString())  # Only this frees the code.

    def _attached_owner(self, request: wire.Open) -> Client | None:
        """The client that has the session to be forked, if it opened that before it had noticed a proxy."""
        with contextlib.suppress(NotAttachedError):
            client = self._supervisor.client(request.client)
            if request.fork_of and any(each.record.id == request.fork_of for each in client.interpreters):
                return client
        return None

    def _refusal(self, error: ExecutionerError) -> wire.Ended:
        failure = _failure_of(error)
        failure = failure if isinstance(error, NoRoomError) else self._supervisor.ledger.refusal(failure)
        return wire.Ended(failure=failure, not_attached=failure.not_attached)

    async def _create_segment(self, request: wire.CreateSegmentRequest, context: Context) -> wire.CreateSegmentResponse:
        try:
            segment = await self._supervisor.client(request.client).segments.create(request.size)
        except ExecutionerError as error:
            return wire.CreateSegmentResponse(failure=_failure_of(error))
        return wire.CreateSegmentResponse(segment=segment)

    async def _free_segments(self, request: wire.FreeSegmentsRequest, context: Context) -> wire.FreeSegmentsResponse:
        with contextlib.suppress(ExecutionerError):  # The segments of a client that is not attached are gone already.
            await self._supervisor.client(request.client).free_segments(list(request.segments))
        return wire.FreeSegmentsResponse()


def _failure_of(error: ExecutionerError) -> wire.Failure:
    failure = wire.failure_of(error)
    failure.not_attached = isinstance(error, NotAttachedError)
    return failure


def _peer_port(context: Context) -> int:
    """gRPC names a peer as in `ipv4:127.0.0.1:40000`."""
    peer = context.peer()
    return int(peer.rpartition(":")[2]) if peer.startswith(("ipv4:", "ipv6:")) else 0


def _parse_open(body: bytes) -> wire.Open:
    with contextlib.suppress(DecodeError):
        if (frame := wire.Request.FromString(body)).HasField("open"):
            return frame.open
    raise InvalidRequestError("the first frame of Interpret must be Open")


def _check_release(request: wire.Open) -> None:
    """A client that sends protobuf values over gRPC may be of any release."""
    if (request.packed or request.HasField("lane")) and request.packed != wire.PACKED_VERSION:
        raise InvalidRequestError(
            f"this client is of another release than the server ({executioner.__version__}); upgrade the two together"
        )


def _parse_opening(first: wire.WorkspaceRequest) -> wire.Open:
    with contextlib.suppress(DecodeError):
        if first.HasField("open"):
            return wire.Open.FromString(first.open.open)
    raise InvalidRequestError("the first message of Workspace must be `open`, with a serialized Open")


async def _relay_requests(context: Context, interpreter: Interpreter, plain: Plain | None) -> None:
    try:
        while (body := await context.read()) is not grpc.aio.EOF:
            if not body:  # A heartbeat.
                continue
            frame = wire.Request.FromString(body)
            del body
            if plain:
                await plain.send(frame)
            elif frame.pieces:
                await interpreter.send(frame.pieces)
            elif frame.HasField("cancel"):
                interpreter.cancel(frame.cancel)
            else:
                interpreter.kill_for_protocol("with packed, a frame after Open has pieces or a Cancel")
            del frame
    except DecodeError as error:
        interpreter.kill_for_protocol(str(error))
    except grpc.aio.BaseError:
        interpreter.kill()
    else:
        interpreter.finish()
