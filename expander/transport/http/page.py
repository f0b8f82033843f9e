"""The status page's files, and the API's description. All are read once, at start."""

from importlib.resources import files

from aiohttp import web

_FOLDER = files("expander.transport.http") / "static"
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript"}
_ASSETS = {
    f"/static/{file.name}": (file.read_bytes(), content_type)
    for file in _FOLDER.iterdir()
    if (content_type := _ASSET_TYPES.get(file.name.rpartition(".")[2]))
}
_SHELL = (_FOLDER / "index.html").read_bytes()
_OPENAPI = (_FOLDER / "openapi.json").read_bytes()

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src data:",  # the empty icon, which spares a request for /favicon.ico
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # the browser then refuses to parse any string as HTML
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_CONTENT_SECURITY_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # or modules of two releases could meet after an upgrade
}

OPEN_PATHS = tuple(sorted(_ASSETS))
"""Served without a token, since they hold no data."""


def page_shell() -> web.Response:
    return _file(_SHELL, "text/html")


def page_routes() -> list[web.RouteDef]:
    async def page(_: web.Request) -> web.Response:
        return page_shell()

    async def asset(request: web.Request) -> web.Response:
        if request.path not in _ASSETS:
            raise web.HTTPNotFound
        return _file(*_ASSETS[request.path])

    async def openapi(_: web.Request) -> web.Response:
        return _file(_OPENAPI, "application/json")

    return [web.get("/", page), web.get("/static/{name}", asset), web.get("/openapi.json", openapi)]


def _file(content: bytes, content_type: str) -> web.Response:
    return web.Response(body=content, content_type=content_type, charset="utf-8", headers=_HEADERS)
