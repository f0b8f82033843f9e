"""The gRPC server that the autoscaler calls, with health and reflection."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NoReturn

import grpc
from google.protobuf import descriptor_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from expander.core.syntax.problems import InputError
from expander.service.answer import Answer
from expander.service.deadline import Deadline
from expander.service.expander import Expander
from expander.transport.address import Address
from expander.transport.proto import METHOD, POOL, SERVICE
from expander.transport.turns import MOST_WAITING, NoTurn, Turn, Turns
from expander.transport.wire.messages import read_request, write_reply
from expander.transport.wire.pods import Decoder

log = logging.getLogger(__name__)

_THREADS = 4 * MOST_WAITING  # they start as needed, and all but two only wait for their turn
_SECONDS_TO_DRAIN = 10
# Kept back from the deadline, to send the reply. On a starved node that can take most of a second.
_LEAST_RESERVE, _MOST_RESERVE, _SHARE_IN_RESERVE = 0.3, 1.0, 0.2

for _module in (health_pb2, reflection_pb2):
    POOL.Add(descriptor_pb2.FileDescriptorProto.FromString(_module.DESCRIPTOR.serialized_pb))


@dataclass(eq=False)
class _BestOptions:
    _expander: Expander
    _turns: Turns
    _most_bytes: int
    _on_answer: Callable[[Answer, int, threading.Event], None]
    _on_refusal: Callable[[str], None]

    def __post_init__(self) -> None:
        # grpcio runs a handler in this pool, which leaves the server's own free for health checks.
        self.experimental_thread_pool = ThreadPoolExecutor(_THREADS, "grpc")

    def __call__(self, messages: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        reserve = min(max(_SHARE_IN_RESERVE * context.time_remaining(), _LEAST_RESERVE), _MOST_RESERVE)
        try:
            with self._turns.take(context) as turn:
                data = self._receive(messages, context, turn)
                return self._reply(data, context, turn.deadline - reserve)
        except NoTurn as cause:
            self._refuse(context, "busy", f"a call was not served: {cause}")

    def _reply(self, data: bytes, context: grpc.ServicerContext, decide_by: float) -> bytes:
        decoder = Decoder()
        try:
            request = read_request(data, decoder)
        except InputError as error:
            self._on_refusal("malformed")
            log.warning("refused a request of %d bytes: %s", len(data), error)
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        if not request.options:
            self._expander.put_in_force()
            return b""  # a probe, and no decision: the autoscaler asks only when it has options

        answer = self._expander.answer(request, "grpc", Deadline(decide_by, len(data), decoder.abandon))
        reply = write_reply(answer.reply)
        if not (context.is_active() and context.time_remaining()):
            self._on_refusal("late")
            answer = answer.lost(self._pause() or "the caller had stopped waiting")
        replied = threading.Event()
        if not context.add_callback(replied.set):
            replied.set()
        self._on_answer(answer, len(data), replied)
        return reply

    def _receive(self, messages: Iterator[bytes], context: grpc.ServicerContext, turn: Turn) -> bytes:
        """The method is served as a stream of one message, as a unary handler never hears of an oversized one."""
        peer = context.peer()  # it is unknown once the call has ended
        try:
            return next(messages)
        except (StopIteration, grpc.RpcError):
            self._refuse(context, *self._why_unreceived(context, turn, peer))
        finally:
            turn.is_receiving = False

    def _why_unreceived(self, context: grpc.ServicerContext, turn: Turn, peer: str) -> tuple[str, str]:
        """grpcio does not say, so the size is blamed only when nothing else can be."""
        if turn.has_stalled:
            return "stalled", f"ended a call from {peer}: no request after {turn.seconds:.0f} s"
        if pause := self._pause():
            return "timed-out", f"a call ended before we had read its request: {pause}"
        if context.time_remaining() <= _LEAST_RESERVE:
            return "timed-out", "a call's deadline passed before its request had arrived"
        return "too-large", (
            f"a request was refused as too large (--max-request-bytes is {self._most_bytes}),"
            " unless its caller hung up. The autoscaler goes on with all options."
        )

    def _pause(self) -> str | None:
        seconds = self._turns.recent_pause()
        return f"this process did not run for {seconds:.0f} s (frozen, or short of CPU)" if seconds else None

    def _refuse(self, context: grpc.ServicerContext, reason: str, message: str) -> NoReturn:
        self._on_refusal(reason)
        log.log(logging.ERROR if reason == "too-large" else logging.WARNING, "%s", message)
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, message)


class GrpcServer:
    def __init__(
        self,
        expander: Expander,
        turns: Turns,
        address: Address,
        credentials: grpc.ServerCredentials | None,
        most_request_bytes: int,
        on_answer: Callable[[Answer, int, threading.Event], None],
        on_refusal: Callable[[str], None],
    ) -> None:
        options = {
            "grpc.max_receive_message_length": most_request_bytes,
            "grpc.so_reuseport": 0,  # else a second server on the port would silently share the calls
            # A caller that vanished must not keep its connection.
            "grpc.keepalive_time_ms": 30_000,
            "grpc.keepalive_timeout_ms": 10_000,
        }
        self._turns = turns
        self._server = grpc.server(ThreadPoolExecutor(4, "grpc-health"), options=list(options.items()))
        handler: Any = grpc.stream_unary_rpc_method_handler(
            _BestOptions(expander, turns, most_request_bytes, on_answer, on_refusal)
        )
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(SERVICE, {METHOD: handler})]
        )
        self._health = health.HealthServicer()
        self._is_ready: bool | None = None
        self.set_ready(False)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server, POOL
        )
        try:
            if credentials:
                port = self._server.add_secure_port(str(address), credentials)
            else:
                port = self._server.add_insecure_port(str(address))
        except RuntimeError:
            raise InputError(f"cannot listen on {address} (--grpc-listen): is the port in use?") from None
        self.address = address._replace(port=port)

    def start(self) -> None:
        self._turns.start()
        self._server.start()

    def set_ready(self, ready: bool) -> None:
        if ready == self._is_ready:
            return
        self._is_ready, states = ready, health_pb2.HealthCheckResponse
        for service in ("", SERVICE):
            self._health.set(service, states.SERVING if ready else states.NOT_SERVING)

    def stop(self) -> None:
        """Refuses new calls, and waits for those in flight."""
        self._server.stop(_SECONDS_TO_DRAIN).wait()
        self._turns.stop()
