"""The cloud as the autoscaler's externalgrpc provider calls it, on loopback. Subclasses dress it up."""

import json
import struct
import threading
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from tests.support.cluster import Cluster
from tests.support.messages import encode_node, field, read_fields
from tests.support.server import free_port

from .clock import Clock
from .cloud import Cloud, Group, Instance, OrderRefused, Refused
from .provider import Provider, Wiring

SERVICE = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider"
_RUNNING, _CREATING = 1, 2
_OUT_OF_RESOURCES = 1
_THRESHOLD_TAG = b"\x09"  # field 1, a double

Fields = dict[int, list]


class ExternalGrpc(Provider):
    """Each method of the service takes a request's fields by number, and returns the encoded reply."""

    pod_age_seconds = 2  # It can hold the autoscaler still, so a pod need only be old enough to count.

    def __init__(self, cloud: Cloud, clock: Clock) -> None:
        super().__init__(cloud, clock)
        self._pause = threading.Lock()
        self._loop_began = threading.Event()

    @abstractmethod
    def template_labels(self, group: Group) -> dict[str, str]: ...

    @abstractmethod
    def error(self, instance: Instance) -> tuple[str, str]:
        """The code and the message of an instance that has failed."""

    def refusal(self, refused: OrderRefused) -> str:
        return str(refused)

    def listed(self, group: Group) -> list[Instance]:
        return self.cloud.instances(group.name)

    def lower_target(self, group: Group, count: int) -> None:
        self.cloud.cancel(group.name, count)

    @contextmanager
    def attached(self, cluster: Cluster) -> Iterator[Wiring]:
        config = cluster.folder / "cloud.json"
        with self.serving() as address:
            config.write_text(json.dumps({"address": address}))
            yield Wiring({"cloud-provider": "externalgrpc", "cloud-config": config})

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Yields the address."""
        methods = {
            "Refresh": self._refresh,
            "NodeGroups": self._groups,
            "NodeGroupForNode": self._group_for_node,
            "NodeGroupTargetSize": self._target,
            "NodeGroupIncreaseSize": self._increase,
            "NodeGroupDecreaseTargetSize": self._decrease,
            "NodeGroupDeleteNodes": self._delete,
            "NodeGroupNodes": self._instances,
            "NodeGroupTemplateNodeInfo": self._template,
            "NodeGroupGetOptions": self._options,
            "GPULabel": lambda _: field(1, "example.com/gpu"),
            "GetAvailableGPUTypes": lambda _: b"",
            "Cleanup": lambda _: b"",
        }
        handlers = {name: self._handler(method) for name, method in methods.items()}
        server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler(SERVICE, handlers)])
        address = f"127.0.0.1:{free_port()}"
        server.add_insecure_port(address)
        server.start()
        try:
            yield address
        finally:
            server.stop(None).wait()

    @contextmanager
    def between_loops(self) -> Iterator[None]:
        """Holds its next loop, which has listed the pods by then. The loop after that sees every change."""
        with self._pause:
            self._loop_began.clear()
            self._loop_began.wait(timeout=5)
            yield

    def _refresh(self, _: Fields) -> bytes:
        self._loop_began.set()
        with self._pause:
            return b""

    def _groups(self, _: Fields) -> bytes:
        return b"".join(field(1, self._encode_group(group)) for group in self.cloud.groups.values())

    def _group_for_node(self, request: Fields) -> bytes:
        return b"".join(field(1, self._encode_group(i.group)) for i in self._instances_of(request[1]))

    def _target(self, request: Fields) -> bytes:
        return field(1, len(self.cloud.instances(self._group(request[1]).name)))

    def _increase(self, request: Fields) -> bytes:
        self.cloud.order(self._group(request[2]).name, request[1][0])
        return b""

    def _decrease(self, request: Fields) -> bytes:
        self.lower_target(self._group(request[2]), 2**64 - request[1][0])  # The delta is negative.
        return b""

    def _delete(self, request: Fields) -> bytes:
        self.cloud.delete(self._group(request[2]).name, self._instances_of(request[1]))
        return b""

    def _instances(self, request: Fields) -> bytes:
        instances = self.listed(self._group(request[1]))
        return b"".join(
            field(1, field(1, self.provider_id(i)) + field(2, self._status(i))) for i in instances
        )

    def _template(self, request: Fields) -> bytes:
        group = self._group(request[1])
        node = encode_node(self._node(f"{group.name}-template", group, self.template_labels(group)))
        return field(1, node) + field(2, node)  # 1.31 reads the first and 1.36 the second.

    def _options(self, request: Fields) -> bytes:
        threshold = self._group(request[1]).threshold
        if threshold is None:
            return b""
        # Releases number the other options differently, so the defaults go back unread. The last value wins.
        return field(1, request[2][0] + _THRESHOLD_TAG + struct.pack("<d", threshold))

    def _handler(self, method: Callable[[Fields], bytes]) -> grpc.RpcMethodHandler:
        def handle(request: bytes, context: grpc.ServicerContext) -> bytes:
            fields = defaultdict(list)
            for number, value in read_fields(request):
                fields[number].append(value)
            try:
                return method(fields)
            except OrderRefused as refused:
                return context.abort(grpc.StatusCode.UNKNOWN, self.refusal(refused))
            except Refused as refused:
                return context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(refused))

        return grpc.unary_unary_rpc_method_handler(handle)

    def _group(self, ids: list[bytes]) -> Group:
        return self.group_with(ids[0].decode())

    def _instances_of(self, nodes: list[bytes]) -> list[Instance]:
        ids = {dict(read_fields(node)).get(1, b"").decode() for node in nodes}
        return [instance for instance in self.cloud.history if self.provider_id(instance) in ids]

    def _encode_group(self, group: Group) -> bytes:
        return field(1, self.group_id(group)) + field(2, group.least) + field(3, group.most)

    def _status(self, instance: Instance) -> bytes:
        now = self.cloud.now()
        if instance.fails <= now:
            code, message = self.error(instance)
            error = field(1, code) + field(2, message) + field(3, _OUT_OF_RESOURCES)
            return field(1, _CREATING) + field(2, error)
        return field(1, _RUNNING if instance.boots <= now else _CREATING)
