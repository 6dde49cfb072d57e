"""A client that is attached to a server: its limits and its shared memory."""

import contextlib
import functools
import itertools
import math
import os
import queue
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import grpc

from executioner.client.channel import ANSWER_SECONDS, Channel
from executioner.client.shared import SegmentFiles, SegmentSocket, SharedArray
from executioner.common import wire
from executioner.errors import InvalidRequestError, UnavailableError
from executioner.system.contract import SEGMENT_SUFFIX, Mapped

_MAX_CODE_BYTES = 64 << 20
_Greeting = queue.SimpleQueue[wire.AttachResponse | grpc.RpcError | None]


class Connection:
    def __init__(
        self,
        channel: Channel,
        requirements: Sequence[str] = (),
        import_path: Sequence[Path] = (),
        *,
        sandbox: bool = False,
        timeout: float | None = None,
    ) -> None:
        """Takes over the channel. A server that is silent is given up after `timeout`, if that is the shorter wait."""
        self.channel = channel
        self.numbers = itertools.count(1 << 62)  # For transfers and callbacks. Segments' ids stay below.
        self._forgotten: list[int] = []  # Segments whose mapping nothing uses any more.
        self.may_share = True
        self._sharing = threading.Lock()
        self._attaches_each_stream = threading.Event()
        try:
            self._needs = wire.AttachRequest(
                protocol_version=wire.PROTOCOL_VERSION, requirements=requirements, heartbeats=True
            )
            self._needs.import_path.extend(map(_folder, import_path))
            self.welcome = self._attach(timeout)
            if sandbox and not self.welcome.sandbox:
                raise InvalidRequestError(f"the server at {channel.target} has no sandbox; start it with --sandbox")
            self._needs.requires_sandbox = sandbox
        except BaseException:
            self.close()
            raise

    @property
    def attaches_each_stream(self) -> bool:
        """Whether a stream may reach a server that does not know this client: behind a proxy, or after a restart.

        Each stream then brings the client's requirements and code along, and no memory is shared.
        """
        return self._attaches_each_stream.is_set()

    def attach_each_stream(self) -> None:
        self._attaches_each_stream.set()

    def complete(self, opening: wire.Open) -> wire.Open:
        """A copy of a request for an interpreter, with what the server needs to know of this client."""
        needs = self._needs if self.attaches_each_stream else None
        whole = wire.Open(client=self.welcome.client, heartbeats=True, attach=needs)
        whole.MergeFrom(opening)
        return whole

    def close(self) -> None:
        self.channel.close()
        if opened := vars(self).get("_mapper"):
            opened.close()

    def shares_memory(self) -> bool:
        with self._sharing:
            return self.may_share and not self.attaches_each_stream and self._mapper is not None

    def allocate(self, dtype: Any, shape: Sequence[int]) -> SharedArray:
        import numpy as np

        from executioner.data import dtypes, handles

        name = dtypes.name_of(
            dtypes.to_numpy(dtype) if isinstance(dtype, str) and "bfloat16" in dtype else np.dtype(dtype)
        )
        element = dtypes.to_numpy(name)
        size = math.prod(shape) * element.itemsize
        handles.check(name, shape, 0, size, size)
        if not (size and self.shares_memory() and (opened := self._mapper)):
            return SharedArray(np.zeros(shape, element), self, 0, lambda: None)
        self._free([self._forgotten.pop() for _ in range(len(self._forgotten))])
        try:
            segment, mapping = self._create(opened, size)
        except (OSError, ValueError) as error:
            if self.attaches_each_stream:
                return self.allocate(dtype, shape)
            raise UnavailableError(f"the segment of {size} bytes cannot be mapped: {error}") from None
        array = np.frombuffer(mapping, element, math.prod(shape)).reshape(shape)
        return SharedArray(array, self, segment, lambda: self._free([segment]))

    def _create(self, mapper: SegmentFiles | SegmentSocket, size: int) -> tuple[int, Mapped]:
        request = wire.CreateSegmentRequest(client=self.welcome.client, size=size)
        created = wire.CreateSegmentResponse.FromString(self._ask("CreateSegment", request))
        if created.failure.not_attached:
            self.attach_each_stream()
            raise OSError(created.failure.message)
        if created.HasField("failure"):
            raise wire.error_of(created.failure)
        try:
            mapping = mapper.map(created.segment, size)
        except BaseException:
            self._free([created.segment])
            raise
        weakref.finalize(mapping, self._forgotten.append, created.segment)
        return created.segment, mapping

    @functools.cached_property
    def _mapper(self) -> SegmentFiles | SegmentSocket | None:
        target, welcome = self.channel.target, self.welcome
        with contextlib.suppress(OSError, ValueError):
            if not welcome.segment_folder:
                address = target.path + SEGMENT_SUFFIX if target.path else f"\0{welcome.segment_socket}"
                return SegmentSocket(address, welcome.ticket)
            if target.path or target.is_loopback():
                files = SegmentFiles(welcome.segment_folder)
                self._free([self._create(files, 1)[0]])  # It may be another user's, or in a container.
                return files
        return None

    def _free(self, segments: list[int]) -> None:
        if segments:
            with contextlib.suppress(Exception):  # Without the server or the channel, they are gone already.
                self._ask("FreeSegments", wire.FreeSegmentsRequest(client=self.welcome.client, segments=segments))

    def _ask(self, method: str, request: Any) -> bytes:
        return self.channel.ask(f"/{wire.SERVICE}/{method}", request.SerializeToString())

    def _attach(self, timeout: float | None) -> wire.AttachResponse:
        method = self.channel.grpc.unary_stream(
            f"/{wire.SERVICE}/Attach", wire.AttachRequest.SerializeToString, wire.AttachResponse.FromString
        )
        attachment = method(self._needs, metadata=self.channel.metadata)
        weakref.finalize(self, attachment.cancel).atexit = False
        greeting: _Greeting = queue.SimpleQueue()
        threading.Thread(target=_follow, args=(attachment, greeting, self._attaches_each_stream), daemon=True).start()
        try:
            if timeout is not None and timeout < ANSWER_SECONDS:
                welcome = self.channel.receive(greeting, timeout)
            else:
                welcome = greeting.get(timeout=(timeout := ANSWER_SECONDS))
        except queue.Empty:
            raise UnavailableError(f"no server answers at {self.channel.target} within {timeout:g} s") from None
        if isinstance(welcome, grpc.RpcError):
            raise self.channel.explain(welcome)
        if welcome is None:
            raise UnavailableError(f"what answers at {self.channel.target} sent no greeting; is it Executioner?")
        wire.check_version(wire.PROTOCOL_VERSION, welcome.protocol_version)
        if welcome.HasField("failure"):
            raise wire.error_of(welcome.failure)
        if welcome.packed_version != wire.PACKED_VERSION:  # That tells releases apart, also where nothing is packed.
            raise InvalidRequestError(
                f"the server at {self.channel.target} is of another release ({welcome.server_version}) than this "
                "client; upgrade the two together"
            )
        if any(name == "server" for name, _ in attachment.initial_metadata()):  # A proxy's header. gRPC sends none.
            self.channel.has_seen_a_proxy = True
            self.attach_each_stream()
        return welcome


def _follow(attachment: Iterator[wire.AttachResponse], greeting: _Greeting, ended: threading.Event) -> None:
    """Passes the first answer on, and reads the heartbeats, which would else pile up until the stream stalls."""
    try:
        greeting.put(next(attachment, None))
        for _ in attachment:
            pass
    except grpc.RpcError as error:
        greeting.put(error)
    finally:
        ended.set()


def _folder(root: Path) -> wire.Folder:
    """Without hidden files and compiled ones."""

    def refuse(error: OSError) -> None:
        raise error

    folder, size = wire.Folder(), 0
    try:
        for parent, folders, files in os.walk(root, onerror=refuse, followlinks=True):
            folders[:] = [name for name in folders if name[0] != "." and name != "__pycache__"]
            for path in filter(Path.is_file, (Path(parent, name) for name in files if name[0] != ".")):
                if (size := size + path.stat().st_size) > _MAX_CODE_BYTES:
                    raise ValueError(f"it has more than {_MAX_CODE_BYTES >> 20} MiB; name a narrower folder")
                folder.files[path.relative_to(root).as_posix()] = path.read_bytes()
    except (OSError, ValueError) as error:
        raise InvalidRequestError(f"cannot upload {root}: {error}") from None
    return folder
