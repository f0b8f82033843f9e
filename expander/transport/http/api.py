"""The HTTP API. openapi.json describes it."""

import asyncio
import random
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from aiohttp import web

from expander.core.config.revision import DEFAULT_CONFIGMAP, KEYS
from expander.core.formats.replay import ChangesJson, replay
from expander.core.formats.reply import ExplanationJson
from expander.core.formats.report import report_json
from expander.core.formats.request import read_request
from expander.core.memory.timing import REPORT_DAYS
from expander.core.model.decision import Choice
from expander.core.model.digest import Digest
from expander.core.model.snapshot import Snapshot
from expander.core.syntax import limits
from expander.core.syntax.json_values import expect, parse_json, required
from expander.core.syntax.problems import InputError
from expander.service.answer import Answer
from expander.service.expander import Expander
from expander.service.readiness import Readiness
from expander.transport.http.configuration import config_json, findings_json, known_groups
from expander.transport.http.decisions import (
    KeptDecision,
    RecordList,
    newest_call,
    summaries_json,
    to_replay,
)
from expander.transport.http.ladders import Extract
from expander.transport.http.outbox import Builder, Outbox, Parts, encode
from expander.transport.http.page import OPEN_PATHS, page_routes, page_shell
from expander.transport.http.probes import probe_routes
from expander.transport.http.query import Query, choice, number, words
from expander.transport.http.reply_types import BestOptionJson, BestOptionsJson, ReplayJson, ShadowJson
from expander.transport.http.status import Statuses
from expander.transport.http.token import Token

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


@dataclass
class Api:
    expander: Expander
    replica: str
    token: Token | None
    on_answer: Callable[[Answer, int], None]
    recent_records: Callable[[], Iterable[KeptDecision]]
    """Newest first. May block briefly."""
    digests: Callable[[], Iterable[Digest]]
    readiness: Readiness
    source: str = ""
    """The file or the ConfigMap, in words."""
    give_way: Callable[[], None] = lambda: None
    offered_groups: Callable[[], Sequence[str]] = tuple
    """They stand in for the cluster's while no status has come."""

    def __post_init__(self) -> None:
        self._outbox = Outbox()
        # Two, so that the page stays fresh during a long replay.
        self._posts, self._reads = Builder("http-post", self._outbox), Builder("http-read", self._outbox)
        self._large_body = asyncio.Lock()
        self._statuses = Statuses(
            self.expander, self.replica, self.readiness, self.offered_groups, self.source, self.give_way
        )

    def app(self) -> web.Application:
        app = web.Application(middlewares=[_errors_as_json, self._guard])
        app.add_routes(
            [
                web.post("/v1/best-options", self._posted(self._best_options)),
                web.post("/v1/best-option", self._posted(self._best_option)),
                web.post("/v1/replay", self._posted(self._replay)),
                web.get("/v1/config", self._config),
                web.get("/v1/status", self._status),
                web.get("/v1/decisions", self._decisions),
                web.get("/v1/report", self._report),
                web.get("/v1/summaries", self._summaries),
                *page_routes(),
                *probe_routes(self.readiness),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # During a port-forward, any page that the user has open could otherwise post what-ifs.
        if request.method == "POST" and request.headers.get("Sec-Fetch-Site") == "cross-site":
            return web.json_response(
                {"error": "Sec-Fetch-Site shows that another site sent this"}, status=403
            )
        is_open = request.path in ("/healthz", "/readyz", *OPEN_PATHS)
        if self.token is None or is_open or self.token.admits(request.headers.get("Authorization", "")):
            return await handler(request)
        # The page holds no data of its own, and asks for the token.
        message = 'the Authorization header must be "Bearer", a space, and the token'
        response = page_shell() if request.path == "/" else web.json_response({"error": message})
        response.set_status(401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _posted(self, respond: Callable[[object, int, Query], object]) -> Handler:
        async def receive(request: web.Request) -> bytes:
            content = await _body_of(request)
            return await self._posts.run(
                lambda: encode(respond(parse_json(content, "the body"), len(content), request.query))
            )

        async def handler(request: web.Request) -> web.StreamResponse:
            size = request.content_length
            if size is not None and size > limits.HTTP_BODY_BYTES:
                raise web.HTTPRequestEntityTooLarge(limits.HTTP_BODY_BYTES, size)
            if size is not None and size <= limits.MIB:
                reply = await receive(request)
            else:
                async with self._large_body, asyncio.timeout(30):
                    reply = await receive(request)
            return await self._outbox.send(request, [reply, b"\n"])

        return handler

    def _best_options(self, body: object, size: int, _: Query) -> BestOptionsJson:
        options, explanation, shadow = self._what_if(body, size)
        return {"options": options, **explanation, **shadow}

    def _best_option(self, body: object, size: int, _: Query) -> BestOptionJson:
        ties, explanation, shadow = self._what_if(body, size)
        return {"option": random.choice(ties) if ties else None, **explanation, **shadow}

    def _what_if(self, body: object, size: int) -> tuple[tuple[Choice, ...], ExplanationJson, ShadowJson]:
        answer = self.expander.answer(read_request(body), "http")
        self.on_answer(answer, size)
        shadow: ShadowJson = {"shadow": True, "wouldChoose": answer.decision.options} if answer.shadow else {}
        return answer.reply, answer.explanation, shadow

    def _replay(self, body: object, size: int, query: Query) -> ReplayJson:
        """Tries a configuration against the recent decisions, and applies nothing."""
        limit, against = number(query, "limit"), choice(query, "against", "recorded", "active")
        written = expect(body, dict, "the body")
        data = {key: required(written, key, str) for key in KEYS if key in written}
        if ("config" in written) == bool(data):
            raise InputError(
                'the body needs either "config" (a whole file), or "priorities", "policy" or both'
            )
        file = None if data else required(written, "config", str).encode(errors="replace")
        if file and len(file) > limits.CONFIG_VALUE_BYTES:  # a larger one could take the service's memory
            raise InputError(
                "config is larger than the limit of 1 MiB. Try it with `priority-expander replay`."
            )
        latest, view = self.expander.config_state().latest, self.expander.view()
        validation = self.expander.validate(
            Snapshot(latest.name if latest else DEFAULT_CONFIGMAP, "", "", data, file)
        )
        result = ChangesJson(total=0, changed=0, changes=[], skipped=[])
        records = list(self.recent_records())
        if validation.policy:
            baseline = view if against == "active" else None
            result = replay(to_replay(records), validation.policy, self.expander.tie_breakers, baseline)
        findings = findings_json(validation, view, known_groups(view, self.offered_groups))
        return {
            **findings,
            **result,
            "changes": result["changes"][:limit],
            "newestCall": newest_call(records),
        }

    async def _config(self, request: web.Request) -> web.StreamResponse:
        return await self._outbox.send(request, [encode(config_json(self.expander.config_state())), b"\n"])

    async def _status(self, request: web.Request) -> web.StreamResponse:
        query = request.query
        workloads = frozenset(query.getall("workload")) if "workload" in query else None
        extract = Extract(number(query, "limit"), words(query, "find"), workloads)
        return await self._outbox.send(request, *await self._reads.run(lambda: self._statuses.reply(extract)))

    async def _report(self, request: web.Request) -> web.StreamResponse:
        days, expander = number(request.query, "days"), self.expander
        if days is not None and not 1 <= days <= REPORT_DAYS:
            raise InputError(f"days must be from 1 to {REPORT_DAYS}")
        reply = await self._reads.run(
            lambda: encode(report_json(expander.view().memory.books.series, days or 30, expander.clock()))
        )
        return await self._outbox.send(request, [reply, b"\n"])

    async def _summaries(self, request: web.Request) -> web.StreamResponse:
        limit, sought = number(request.query, "limit"), words(request.query, "find")

        def reply() -> bytes:
            records, memory = self.recent_records(), self.expander.preview()[1].memory
            return encode(summaries_json(records, self.digests(), memory, self.replica, limit, sought))

        return await self._outbox.send(request, [await self._reads.run(reply), b"\n"])

    async def _decisions(self, request: web.Request) -> web.StreamResponse:
        limit, wanted = number(request.query, "limit"), number(request.query, "id")
        is_brief = choice(request.query, "brief", "false", "true") == "true"
        records = await self._reads.run(
            lambda: RecordList(self.recent_records, limit, wanted, is_brief=is_brief)
        )

        async def body() -> AsyncIterator[Parts]:
            while not records.is_done:
                yield await self._reads.run(records.more)

        return await self._outbox.stream(request, body())


async def _body_of(request: web.Request) -> bytes:
    """`request.read` would keep the body for as long as a slow reader takes over the reply."""
    body = bytearray()
    async for chunk in request.content.iter_any():
        body += chunk
        if len(body) > limits.HTTP_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(limits.HTTP_BODY_BYTES, len(body))
    return bytes(body)


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        return web.json_response({"error": str(error)}, status=400)
    except (web.RequestPayloadError, ConnectionError):
        return web.json_response({"error": "the body is cut off or wrongly encoded"}, status=400)
    except TimeoutError:
        return web.json_response({"error": "the body took too long to arrive"}, status=408)
    except web.HTTPRequestEntityTooLarge:
        message = f"the body is larger than the limit of {limits.HTTP_BODY_BYTES // limits.MIB} MiB"
        return web.json_response({"error": message}, status=413)
    except web.HTTPClientError as error:
        message = f"{error.reason}: {request.method} {request.path[:200]}. /openapi.json lists the routes."
        headers = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        return web.json_response({"error": message}, status=error.status, headers=headers)
