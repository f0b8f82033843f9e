"""Keeps a cloud's SDK off the network. One wrong setting would send it to the real cloud."""

import socket

from .provider import Unsafe

_HOW = """\
The provider {name} has a real cloud's SDK in it, so it runs only in a network namespace with nothing but loopback.
{problem}. Run `make tools` here first, and then:

  unshare --net --map-root-user sh -c 'ip link set lo up && make drill PROVIDER={name} AUTOSCALER=PATH'"""


def require_only_loopback(provider_name: str) -> None:
    if others := [name for _, name in socket.if_nameindex() if name != "lo"]:
        raise Unsafe(_HOW.format(name=provider_name, problem=f"This one has {', '.join(others)}"))
    try:
        with socket.create_server(("127.0.0.1", 0)) as own, socket.create_connection(own.getsockname()):
            pass
    except OSError:
        raise Unsafe(_HOW.format(name=provider_name, problem="In this one, loopback is down")) from None
