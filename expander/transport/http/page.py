"""The status page's files, and the API's description."""

from aiohttp import web

OPEN_PATHS: tuple[str, ...] = ()
"""Served without a token, since they hold no data."""


def page_shell() -> web.Response:
    return web.Response(text="priority-expander\n")


def page_routes() -> list[web.RouteDef]:
    async def page(_: web.Request) -> web.Response:
        return page_shell()

    return [web.get("/", page)]
