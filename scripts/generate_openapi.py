"""Writes openapi.json from the routes below and the reply types. Run it with `make openapi`."""

import ast
import inspect
import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import msgspec
from msgspec.inspect import DataclassType, StructType, Type, TypedDictType, multi_type_info

from expander.core.formats.report import ReportJson
from expander.core.syntax import limits
from expander.transport.http import reply_types as replies

TARGET = Path(__file__).parents[1] / "expander/transport/http/static/openapi.json"

Json = dict[str, Any]

_WHAT_IF = "A what-if: it is recorded and can raise events, but it changes no hold."
_TEXT = {"type": "string"}
_COUNT = {"type": "integer", "minimum": 0, "maximum": 999_999_999}
_SWITCH = {"type": "boolean", "default": False}
_ERRORS = {
    "400": ("BadRequest", "The message names the field at fault."),
    "401": ("Unauthorized", "The token is missing or wrong."),
    "403": ("CrossSite", "A browser sent this on behalf of another site."),
    "408": ("TooSlow", "A body over 1 MiB, or of unknown length, took more than 30 seconds."),
    "413": ("TooLarge", f"The body is over {limits.HTTP_BODY_BYTES // limits.MIB} MiB."),
}
_REQUESTS = {
    "Request": {
        "type": "object",
        "required": ["options"],
        "properties": {
            "options": {
                "type": "array",
                "maxItems": limits.OPTIONS,
                "items": {
                    "type": "object",
                    "required": ["nodeGroupId"],
                    "properties": {
                        "nodeGroupId": _TEXT | {"minLength": 1, "maxLength": limits.GROUP_ID_BYTES},
                        "nodeCount": {
                            "type": ["integer", "null"],
                            "minimum": 0,
                            "maximum": 2**31 - 1,
                            "default": 1,
                        },
                        "pods": {
                            "type": ["array", "null"],
                            "items": {"type": "object"},
                            "description": "The pending Pods that fit, as Kubernetes JSON.",
                        },
                    },
                },
            },
            "nodes": {
                "type": ["object", "null"],
                "additionalProperties": {"type": ["object", "null"]},
                "description": "A Node of each group, as Kubernetes JSON, by id.",
            },
        },
        "examples": [
            {"options": [{"nodeGroupId": name, "nodeCount": 2} for name in ("spot-a", "on-demand-a")]}
        ],
    },
    "ReplayRequest": {
        "type": "object",
        "description": "Either `config`, or one or both of the others.",
        "properties": {
            "config": _TEXT | {"description": "A whole file, as --config reads it."},
            "priorities": _TEXT | {"description": "The value of that ConfigMap key."},
            "policy": _TEXT | {"description": "The value of that ConfigMap key."},
        },
        "oneOf": [
            {"required": ["config"]},
            {"anyOf": [{"required": ["priorities"]}, {"required": ["policy"]}]},
        ],
        "examples": [{"priorities": "50:\n  - on-demand\n"}],
    },
}


def _paths() -> Json:
    page = _content("The page.", "text/html")
    return {
        "/v1/best-options": _post(
            "bestOptions", "Decide, and return all ties", _WHAT_IF, "Request", replies.BestOptionsJson
        ),
        "/v1/best-option": _post(
            "bestOption", "Decide, and return one tie at random", _WHAT_IF, "Request", replies.BestOptionJson
        ),
        "/v1/replay": _post(
            "replay",
            "Try a configuration on the recent decisions",
            "Nothing is applied or recorded.",
            "ReplayRequest",
            replies.ReplayJson,
            _query(
                "against",
                _TEXT | {"enum": ["recorded", "active"], "default": "recorded"},
                "Compare with what was decided at the time, or with what the revision in force would decide.",
            ),
            _query("limit", _COUNT, "List at most this many changes. `changed` counts them all."),
        ),
        "/v1/config": _get("getConfig", "The state of the configuration", _json(replies.ConfigJson)),
        "/v1/status": _get(
            "getStatus",
            "The configuration's text, and the live groups in their tiers",
            _json(replies.StatusJson),
            _query(
                "limit",
                _COUNT,
                "At most this many holds, tiers and groups in each list. Failing groups then come first, the tier"
                " of the next scale-up is always listed, and a tier that only repeats earlier ones is not.",
            ),
            _query("find", _TEXT, "Only the groups whose id contains each of these words, in any case."),
            _query(
                "workload",
                {"type": "array", "items": _TEXT},
                "List the tiers of only these workloads, beside the default ones. An empty value names none.",
            ),
        ),
        "/v1/decisions": _get(
            "listDecisions",
            "This replica's recent decisions, newest first",
            _json(replies.DecisionsJson),
            _query("limit", _COUNT, "At most this many."),
            _query("brief", _SWITCH, "Leave out `inputs`."),
            _query("id", _COUNT, "Only the record with this id."),
        ),
        "/v1/report": _get(
            "getReport",
            "Node-hours and money by tier and by day, and what was saved",
            _json(ReportJson),
            _query("days", _COUNT, "From 1 to 90, with today. The default is 30."),
        ),
        "/v1/summaries": _get(
            "listSummaries",
            "The recent decisions of all replicas, in short",
            _json(replies.SummariesJson),
            _query("limit", _COUNT, "At most this many."),
            _query(
                "find",
                _TEXT,
                "Only those in which each of these words occurs, in any case: in a chosen group, a label, a cause,"
                " a pod's namespace or owner, the replica, the outcome or a step's name, or at the start of a pod's"
                " name, the time in UTC or #ID. A number counts only whole.",
            ),
        ),
        "/": _get(
            "getPage",
            "The status page",
            page,
            others={
                "401": page | {"description": "The same page, which holds no data and asks for the token."}
            },
        ),
        "/static/{name}": _get(
            "getPageFile",
            "A style sheet or script of the status page",
            _content("The file.", "text/css", "text/javascript"),
            {"name": "name", "in": "path", "required": True, "schema": _TEXT},
            is_open=True,
            others={
                "401": _json(replies.ErrorJson, "There is no such file, and the token is missing or wrong."),
                "404": _json(replies.ErrorJson, "There is no such file."),
            },
        ),
        "/openapi.json": _get(
            "getOpenApi",
            "This description",
            _content("OpenAPI 3.1.", "application/json", schema={"type": "object"}),
        ),
        "/healthz": _get(
            "getHealth",
            "Whether the process is alive",
            _content("It is.", "text/plain"),
            is_open=True,
            others={"503": _content("Why it needs a restart.", "text/plain")},
        ),
        "/readyz": _get(
            "getReadiness",
            "Whether the replica should get calls",
            _content("It should.", "text/plain"),
            is_open=True,
            others={"503": _content("Why it should not.", "text/plain")},
        ),
    }


def _post(name: str, summary: str, description: str, request: str, reply: type, *parameters: Json) -> Json:
    operation = {
        "operationId": name,
        "summary": summary,
        "description": description,
        "requestBody": {"required": True, "content": {"application/json": {"schema": _schema(request)}}},
        "responses": {"200": _json(reply), **_errors("400", "401", "403", "408", "413")},
    }
    return {"post": operation | ({"parameters": list(parameters)} if parameters else {})}


def _get(
    name: str, summary: str, reply: Json, *parameters: Json, is_open: bool = False, others: Json | None = None
) -> Json:
    operation: Json = {"operationId": name, "summary": summary}
    responses = {"200": reply}
    if parameters:
        operation["parameters"] = list(parameters)
    if any(parameter["in"] == "query" for parameter in parameters):
        responses |= _errors("400")
    if is_open:
        operation["security"] = []
    else:
        responses |= _errors("401")
    return {"get": operation | {"responses": responses | (others or {})}}


def _query(name: str, schema: Json, description: str) -> Json:
    return {"name": name, "in": "query", "description": description, "schema": schema}


def _errors(*statuses: str) -> Json:
    return {status: {"$ref": f"#/components/responses/{_ERRORS[status][0]}"} for status in statuses}


def _content(description: str, *media_types: str, schema: Json = _TEXT) -> Json:
    return {"description": description, "content": {each: {"schema": schema} for each in media_types}}


def _json(reply: type, description: str = "The reply.") -> Json:
    return _content(description, "application/json", schema=_schema(reply.__name__))


def _schema(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name.removesuffix('Json')}"}


def _schemas(*types: type) -> Json:
    """Of these types and all that they use. They are closed, so that tests notice a field without a type."""
    _, schemas = msgspec.json.schema_components(types, ref_template="#/components/schemas/{name}")
    for kind in {each.cls: each for each in _objects_in(multi_type_info(types))}.values():
        schema, docstrings = schemas[kind.cls.__name__], _field_docstrings(kind.cls)
        del schema["title"]
        schema["additionalProperties"] = False
        if is_dataclass(kind.cls) or (
            isinstance(kind, StructType) and not kind.cls.__struct_config__.omit_defaults
        ):
            schema["required"] = list(schema["properties"])  # a default is written too
        for field in kind.fields:
            schema["properties"][field.encode_name].pop("default", None)
            if field.name in docstrings:
                schema["properties"][field.encode_name]["description"] = docstrings[field.name]
    written = json.dumps(dict(sorted(schemas.items()))).replace('Json"', '"')
    # Generators of clients need the type of an enum.
    return json.loads(written.replace('"enum": ["', '"type": "string", "enum": ["'))


def _objects_in(value: object) -> Iterator[StructType | TypedDictType | DataclassType]:
    if isinstance(value, StructType | TypedDictType | DataclassType):
        yield value
    if isinstance(value, Type | msgspec.inspect.Field):
        value = msgspec.structs.astuple(value)
    for each in value if isinstance(value, tuple) else ():
        yield from _objects_in(each)


def _field_docstrings(kind: type) -> dict[str, str]:
    """With those of its bases. Python keeps none of them, so they come from the source."""
    source = ast.parse(inspect.getsource(kind)).body[0]
    bases = (vars(inspect.getmodule(kind))[base.id] for base in source.bases)
    ours = [base for base in bases if base.__module__.startswith("expander.")]
    docstrings = {name: text for base in ours for name, text in _field_docstrings(base).items()}
    for field, after in pairwise(source.body):
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
            docstrings[field.target.id] = after.value.value
    return docstrings


def generate() -> str:
    paths = _paths()
    responses = {name: _json(replies.ErrorJson, description) for name, description in _ERRORS.values()}
    used = json.dumps([paths, responses])
    types = [
        each
        for name, each in (vars(replies) | {"ReportJson": ReportJson}).items()
        if name.endswith("Json") and json.dumps(_schema(name)) in used
    ]
    token = "The content of --http-token-file. Needed only if that flag is set, as it must be off loopback."
    document = {
        "openapi": "3.1.0",
        "info": {
            "title": "priority-expander",
            "version": "1",
            "description": "The HTTP API, on --http-listen. Later releases may add fields to the replies.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        "servers": [{"url": "."}],
        "security": [{"token": []}, {}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": token}},
            "responses": responses,
            "schemas": _REQUESTS | _schemas(*types),
        },
    }
    return json.dumps(document, indent=2) + "\n"


if __name__ == "__main__":
    TARGET.write_text(generate())
