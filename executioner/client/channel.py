"""A gRPC channel to a server, with its token and its TLS."""

import contextlib
import os
import queue
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import grpc

from executioner import system
from executioner.common import targets, wire
from executioner.errors import ExecutionerError, InvalidRequestError, UnauthenticatedError, UnavailableError

T = TypeVar("T")

ANSWER_SECONDS = 30
# A host that vanishes closes nothing. So a link that is quiet for this long is pinged, and has as long again to answer.
KEEPALIVE_SECONDS = 30
# Once a timeout has passed, a server that takes this long over a health check counts as silent.
_SILENCE_SECONDS = 3
_HEALTH_CHECK = "/grpc.health.v1.Health/Check"


@dataclass(frozen=True)
class Credentials:
    """All but the token are files. Beyond loopback TLS is the default, with the system's authorities."""

    token: str = field(default="", repr=False)
    tls_ca: str | None = None
    tls_client_cert: str | None = None
    tls_client_key: str | None = None
    insecure_plaintext: bool = False


class Channel:
    def __init__(self, text: str, credentials: Credentials) -> None:
        self.target = target = targets.parse(text)
        self.has_seen_a_proxy = False
        address, secret = system.sockets.find(target.path) if target.path else ("", "")
        self.metadata = (("authorization", f"Bearer {token}"),) if (token := secret or credentials.token) else ()
        options: list[tuple[str, Any]] = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        options += _keepalive()
        is_asked = credentials.tls_ca or credentials.tls_client_cert or credentials.tls_client_key
        if target.path:
            self.grpc = grpc.insecure_channel(address, [*options, ("grpc.default_authority", "localhost")])
        elif is_asked or not (target.is_loopback() or credentials.insecure_plaintext):
            self.grpc = grpc.secure_channel(f"dns:///{target}", _tls(credentials), options)
        else:
            self.grpc = grpc.insecure_channel(f"dns:///{target}", options)

    def close(self) -> None:
        self.grpc.close()

    def ask(self, method: str, request: bytes) -> bytes:
        call: Any = self.grpc.unary_unary(method)
        try:
            return bytes(call(request, timeout=ANSWER_SECONDS, metadata=self.metadata))
        except grpc.RpcError as error:
            raise self.explain(error) from None

    def status(self) -> wire.StatusResponse:
        return wire.StatusResponse.FromString(self.ask(f"/{wire.SERVICE}/Status", b""))

    def is_healthy(self) -> bool:
        from executioner.v1.health_pb2 import HealthCheckResponse

        answer = HealthCheckResponse.FromString(self.ask(_HEALTH_CHECK, b""))
        return bool(answer.status == answer.SERVING)

    def receive(self, answers: "queue.SimpleQueue[T]", timeout: float | None) -> T:
        """For an answer that may rightly come after the timeout, as when the server has to undo a cell.

        Past the timeout it waits only while the server shows signs of life, and else raises `queue.Empty`.
        """
        while True:
            with contextlib.suppress(queue.Empty):
                return answers.get(timeout=timeout)
            if self._is_silent():
                return answers.get_nowait()
            timeout = 1

    def _is_silent(self) -> bool:
        try:
            check: Any = self.grpc.unary_unary(_HEALTH_CHECK)
            check(b"", timeout=_SILENCE_SECONDS)
        except grpc.RpcError as error:
            return error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        except ValueError:  # The channel is closed, which ends every wait.
            pass
        return False

    def loss(self, error: grpc.RpcError | None) -> wire.Failure:
        """Why a stream has ended without the server's last word."""
        if error is not None and error.code() == grpc.StatusCode.UNAUTHENTICATED:
            return wire.failure_of(self.explain(error))
        reason = "the stream ended" if error is None else error.details()
        message = f"the connection to {self.target} was lost: {reason}"
        if self.has_seen_a_proxy:
            message += "; see the proxy's log, and in nginx set client_max_body_size to 0"
        return wire.Failure(kind="KIND_UNAVAILABLE", message=wire.printable(message))

    def explain(self, error: grpc.RpcError) -> ExecutionerError:
        if error.code() == grpc.StatusCode.UNAUTHENTICATED:
            return UnauthenticatedError(f"{self.target}: {error.details()}")
        hint = "" if self.target.path else "; if it is up, check that both sides agree on TLS (--tls-ca)"
        return UnavailableError(f"no server answers at {self.target}: {error.details()}{hint}")


def _keepalive() -> list[tuple[str, Any]]:
    # Which of the two timeouts counts depends on gRPC's version.
    times = ("grpc.keepalive_time_ms", "grpc.keepalive_timeout_ms", "grpc.http2.ping_timeout_ms")
    return [*((each, 1000 * KEEPALIVE_SECONDS) for each in times), ("grpc.http2.max_pings_without_data", 0)]


def _tls(credentials: Credentials) -> grpc.ChannelCredentials:
    if bool(credentials.tls_client_cert) != bool(credentials.tls_client_key):
        raise InvalidRequestError("a client certificate needs both --tls-client-cert and --tls-client-key")
    files = {
        "--tls-ca": credentials.tls_ca,
        "--tls-client-key": credentials.tls_client_key,
        "--tls-client-cert": credentials.tls_client_cert,
    }
    authorities, key, certificate = (targets.read(flag, file) if file else None for flag, file in files.items())
    if authorities is None and not os.environ.get("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"):
        authorities = _system_authorities() or None
    return grpc.ssl_channel_credentials(authorities, key, certificate)


def _system_authorities() -> bytes:
    """Those that `ssl` trusts, in PEM. Left to itself, grpcio trusts a list of its own."""
    import ssl  # Too slow to import for every command.

    loaded = ssl.create_default_context().get_ca_certs(binary_form=True)
    found = [ssl.DER_cert_to_PEM_cert(each).encode() for each in loaded]
    # OpenSSL reads those in folders only as it needs them.
    paths = ssl.get_default_verify_paths()
    for folder in filter(None, os.environ.get(paths.openssl_capath_env, paths.openssl_capath).split(os.pathsep)):
        for file in Path(folder).glob("[0-9a-f]" * 8 + ".[0-9]"):
            with contextlib.suppress(OSError):
                found.append(file.read_bytes())
    return b"\n".join(found)
