"""Puts the demo's panel above the status page. The page's files and its security policy stay as they are."""

from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from aiohttp import web

from benchmarks.simulation import MINUTE
from expander.transport.http.api import Handler

from .pace import Pace
from .race import Moment
from .story import BEGINS, CHAPTERS, ENDS, SPOT_RETURNS, SPOT_RUNS_OUT

_STATIC = Path(__file__).with_name("static")
_HEAD = '<link rel="stylesheet" href="demo/panel.css"><script type="module" src="demo/panel.js"></script>'


def with_panel(app: web.Application, moments: Sequence[Moment], pace: Pace) -> web.Application:
    """`moments` grows while the story runs."""
    run, panel = uuid4().hex, (_STATIC / "panel.html").read_text(encoding="utf-8")

    @web.middleware
    async def insert(request: web.Request, handler: Handler) -> web.StreamResponse:
        response = await handler(request)
        if request.path == "/" and response.status == 200:
            page = response.text.replace("</head>", f"{_HEAD}</head>")
            response.text = page.replace("<body>", f"<body>{panel}")
        return response

    async def progress(_: web.Request) -> web.Response:
        return web.json_response({"run": run, "isPaused": pace.is_paused, **_progress_json(list(moments))})

    async def steer(request: web.Request) -> web.Response:
        getattr(pace, request.match_info["action"])()
        return await progress(request)

    app.middlewares.append(insert)
    app.add_routes(
        [
            web.get("/demo/progress", progress),
            web.post("/demo/{action:pause|play}", steer),
            web.static("/demo", _STATIC),
        ]
    )
    return app


def _progress_json(moments: Sequence[Moment]) -> dict[str, object]:
    if not moments:
        return {"now": None}
    last = moments[-1]
    return {
        "now": last.time,
        "begins": BEGINS,
        "ends": ENDS,
        "outage": (SPOT_RUNS_OUT, SPOT_RETURNS),
        "chapters": [
            {"title": title, "text": text, "at": last.chapters.get(title)} for title, text in CHAPTERS.items()
        ],
        "builtIn": last.built_in._asdict(),
        "ours": last.ours._asdict(),
        "hourly": [
            {"time": each.time, "builtIn": each.built_in.hourly, "ours": each.ours.hourly}
            for each in moments
            if each.time % MINUTE == 0
        ],
    }
