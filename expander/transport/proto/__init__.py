"""Message classes for the .proto files here. `make proto` compiles them into descriptors.binpb.

Descriptors, unlike generated code, work with any release of protobuf. They get a pool of their own,
so that a plugin may load the autoscaler's messages under the same names.
"""

from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

SERVICE = "grpcplugin.Expander"
METHOD = "BestOptions"

POOL = descriptor_pool.DescriptorPool()
for _file in descriptor_pb2.FileDescriptorSet.FromString(
    (files(__name__) / "descriptors.binpb").read_bytes()
).file:
    POOL.Add(_file)


def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(name))
