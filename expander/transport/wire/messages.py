"""BestOptionsRequest in, BestOptionsResponse out."""

from collections.abc import Iterable, Iterator
from itertools import count

from expander.core.model.decision import Choice
from expander.core.model.request import Request
from expander.core.syntax import limits
from expander.core.syntax.problems import InputError
from expander.transport.proto import message_class
from expander.transport.wire.framing import VARINT, fields, read_field, read_varint, tag
from expander.transport.wire.node_map import NodeMap
from expander.transport.wire.pod_lists import POD_TAGS, PodFinder, PodList
from expander.transport.wire.pods import Decoder

_OPTION, _NODE_TAGS = tag(1), (tag(2), tag(3))
_GROUP_ID, _NODE_COUNT = tag(1), tag(2, VARINT)
_MOST_FIELDS = 10 * limits.OPTIONS
_Response = message_class("grpcplugin.BestOptionsResponse")


def read_request(data: bytes, decoder: Decoder) -> Request:
    """Raises InputError only if the options themselves cannot be found."""
    finder = PodFinder(data, decoder)
    fields_read = count()
    options = []
    node_entries = []
    for field_tag, start, end in fields(data, 0, len(data)):
        _spend(fields_read)
        if field_tag == _OPTION:
            group, node_count, pods_start = _option_head(data, start, end, fields_read)
            options.append((group, node_count, PodList(finder, pods_start, end)))
            if len(options) > limits.OPTIONS:
                raise InputError(f"there are more options than the limit of {limits.OPTIONS:,}")
        elif field_tag in _NODE_TAGS:
            node_entries.append((start, end))
    return Request.of(options, NodeMap(data, node_entries, decoder), decoder.flaws)


def write_reply(choices: Iterable[Choice]) -> bytes:
    response = _Response()
    for choice in choices:
        response.options.add(nodeGroupId=choice.node_group_id, nodeCount=choice.node_count)
    reply: bytes = response.SerializeToString()
    return reply


def _option_head(data: bytes, position: int, end: int, fields_read: Iterator[int]) -> tuple[str, int, int]:
    """The id, the node count and where the pods begin. Encoders write fields in order, so pods come last."""
    group, node_count, pods_start = None, 0, end
    while position < end:
        if data[position] in POD_TAGS:
            if group is not None and pods_start == end:
                return group, node_count, position
            pods_start = min(pods_start, position)
        _spend(fields_read)
        field_tag, start, position = read_field(data, position, end)
        if field_tag == _GROUP_ID:
            group = _group_id(memoryview(data)[start:position])
        elif field_tag == _NODE_COUNT:
            node_count = (read_varint(data, start, position)[0] + 2**31) % 2**32 - 2**31
    return group or "", node_count, pods_start


def _group_id(content: memoryview) -> str:
    if len(content) > limits.GROUP_ID_BYTES:
        raise InputError(f"a nodeGroupId is longer than the limit of {limits.GROUP_ID_BYTES:,} bytes")
    try:
        return str(content, "utf-8")
    except UnicodeDecodeError:
        raise InputError("a nodeGroupId is not UTF-8") from None


def _spend(fields_read: Iterator[int]) -> None:
    if next(fields_read) > _MOST_FIELDS:
        raise InputError(f"beside its pods the request has more fields than the limit of {_MOST_FIELDS:,}")
