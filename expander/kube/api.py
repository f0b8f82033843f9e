"""Calls to the API server, with the kubernetes client's credentials and connections.

Replies are used as plain JSON: the client's generated models are slow to import and to build.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import tenacity
import urllib3
from kubernetes import config as kube_config
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject

from expander.core.model.snapshot import Snapshot
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.core.syntax.text import shorten
from expander.kube.tls import client_tls

log = logging.getLogger(__name__)

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CONNECT_TIMEOUT = 3
_READ_TIMEOUT = 6
_LONGEST_RETRY_AFTER = 20
_JITTERED_BACKOFF = tenacity.wait_random_exponential(multiplier=0.5, min=0.1, max=4)


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        """None if the server did not answer."""
        self.retry_after = retry_after


@dataclass(frozen=True, eq=False, repr=False)
class Login:
    """The address and credentials, as they were loaded at one time."""

    configuration: Any
    pool: Any

    def authorization(self) -> str | None:
        headers = (setting["value"] for setting in self.configuration.auth_settings().values())
        return next(headers, None)

    @property
    def proxy_url(self) -> str | None:
        """The proxy that our calls use. The configuration names one even where NO_PROXY exempts the server."""
        return str(self.pool.proxy) if self.pool.proxy else None


class KubeApi:
    def __init__(
        self, kubeconfig: str | None = None, context: str | None = None, namespace: str | None = None
    ) -> None:
        self._kubeconfig = kubeconfig or os.environ.get("KUBECONFIG")
        self._context = context
        self._in_cluster = not self._kubeconfig and not context and "KUBERNETES_SERVICE_HOST" in os.environ
        self._lock = threading.Lock()
        self._clock_offset = 0.0
        try:
            self.login = self._log_in()
            self.namespace = namespace or self._default_namespace()
        except Exception as error:  # the loader raises whatever the file's contents lead to
            source = "the pod's service account" if self._in_cluster else self._kubeconfig or "~/.kube/config"
            raise InputError(
                f"cannot load the cluster's address and credentials from {source}: {_first_line(error)}"
                " Give --kubeconfig and --context, or work from a file."
            ) from None

    def now(self) -> float:
        """By the API server's clock, which all replicas and commands share. Ours, until it has answered."""
        return time.time() + self._clock_offset

    def log_in_again(self) -> Login:
        """Reads the certificates and the token, or runs the exec plugin, anew."""
        with self._lock:
            try:
                self.login = self._log_in()
            except Exception as error:
                log.warning("cannot reload the credentials, so the old ones stay: %s", _first_line(error))
            return self.login

    def read_configmap(self, name: str) -> tuple[Snapshot | None, int]:
        """As a list, which unlike a get says as of which resourceVersion the ConfigMap is absent."""
        listed = self.call("GET", self.namespaced("configmaps"), {"fieldSelector": f"metadata.name={name}"})
        found = [Snapshot.of_configmap(item) for item in listed.get("items") or []]
        return (found[0] if found else None), int(listed["metadata"]["resourceVersion"])

    def namespaced(self, resource: str, namespace: str = "") -> str:
        return f"/api/v1/namespaces/{quote(namespace or self.namespace, safe='')}/{resource}"

    def call(
        self, method: str, path: str, query: Mapping[str, str] | None = None, body: Json | None = None
    ) -> Json:
        try:
            reply: Json = json.loads(_content(self._open(method, path, query or {}, body, _READ_TIMEOUT)))
        except ValueError as error:
            raise ApiError(f"the API server's reply broke off: {error}") from None
        return reply

    def read(self, path: str, query: Mapping[str, str], timeout: float = _READ_TIMEOUT) -> bytes:
        """For a reply of which little is to be decoded."""
        return _content(self._open("GET", path, query, None, timeout))

    def watch(self, path: str, version: str, seconds: int) -> Iterator[Json]:
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version}
        response = self._open("GET", path, query | {"timeoutSeconds": str(seconds)}, None, seconds + 5)
        try:
            yield from map(json.loads, response)
        except (urllib3.exceptions.HTTPError, ValueError) as error:
            raise ApiError(f"the watch broke off: {error}") from None
        finally:
            response.close()

    def _open(
        self, method: str, path: str, query: Mapping[str, str], body: Json | None, timeout: float
    ) -> Any:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {
            "Accept": "application/json",
            "Content-Type": content_type,
            "User-Agent": "priority-expander",
        }
        login = self.login
        host = login.configuration.host
        try:
            if authorization := login.authorization():
                headers["Authorization"] = authorization
            offset = self._clock_offset
            sent = time.time() + offset
            response = login.pool.request(
                method,
                host.rstrip("/") + path + (f"?{urlencode(query)}" if query else ""),
                body=None if body is None else json.dumps(body),
                headers=headers,
                timeout=urllib3.Timeout(connect=_CONNECT_TIMEOUT, read=timeout),
                retries=False,
                preload_content=False,
            )
            if response.status < 300:
                if error := _clock_error(response.headers.get("Date", ""), sent, time.time() + offset):
                    self._clock_offset = offset + error
                return response
            failure = _failure(response)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            if isinstance(error, urllib3.exceptions.SSLError):  # the cluster's CA may have been rotated
                self.log_in_again()
            raise ApiError(f"no answer from the API server at {host}: {error}") from None
        is_anonymous = not authorization and not login.configuration.cert_file  # an exec plugin failed
        if failure.status == 401 or (failure.status == 403 and is_anonymous):
            self.log_in_again()
        raise failure

    def _log_in(self) -> Login:
        configuration = Configuration()
        if self._in_cluster:
            kube_config.load_incluster_config(configuration)
        else:
            kube_config.load_kube_config(self._kubeconfig, self._context, configuration, persist_config=False)
        pool = RESTClientObject(configuration).pool_manager
        tls = client_tls(configuration)
        pool.connection_pool_kw.update(ssl_context=tls, ca_certs=None, cert_file=None, key_file=None)
        if pool.proxy and pool.proxy.auth:
            password = urllib3.make_headers(proxy_basic_auth=unquote(pool.proxy.auth))
            pool.connection_pool_kw["_proxy_headers"] = password  # urllib3 ignores the one in the URL
        return Login(configuration, pool)

    def _default_namespace(self) -> str:
        if _POD_NAMESPACE.is_file():
            return _POD_NAMESPACE.read_text().strip()
        contexts, current = kube_config.list_kube_config_contexts(self._kubeconfig)
        chosen = next((each for each in contexts if each["name"] == self._context), current)
        return str(chosen["context"].get("namespace") or "kube-system")


def retrying(
    stopped: threading.Event, on_failure: Callable[[BaseException], None], attempts: int | None = None
) -> tenacity.Retrying:
    """With jitter, and no sooner than the server asks. Without `attempts`, until `stopped` is set."""

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = min(error.retry_after, _LONGEST_RETRY_AFTER) if isinstance(error, ApiError) else 0
        return asked + _JITTERED_BACKOFF(state)

    def report(state: tenacity.RetryCallState) -> None:
        if state.outcome and (error := state.outcome.exception()):
            on_failure(error)

    limit = tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never
    return tenacity.Retrying(
        wait=wait,
        stop=limit | tenacity.stop_when_event_set(stopped),
        sleep=tenacity.sleep_using_event(stopped),
        before_sleep=report,
        reraise=True,
    )


def _clock_error(date: str, sent: float, received: float) -> float:
    """The header has whole seconds, so this is 0 for any clock that it does not prove wrong."""
    parsed = parsedate_tz(date)
    return max(mktime_tz(parsed) - received, min(0, mktime_tz(parsed) + 1 - sent)) if parsed else 0


def _content(response: Any) -> bytes:
    try:
        return bytes(response.read())
    except urllib3.exceptions.HTTPError as error:
        raise ApiError(f"the API server's reply broke off: {error}") from None


def _failure(response: Any) -> ApiError:
    content = response.read()
    try:
        message = str(json.loads(content)["message"])
    except (ValueError, KeyError, TypeError):
        message = content.decode(errors="replace")
    retry_after = response.headers.get("Retry-After", "")
    return ApiError(
        f"{response.status} {response.reason}: {shorten(message.strip(), 400)}",
        response.status,
        float(retry_after) if retry_after.isdecimal() else 0,
    )


def _first_line(error: Exception) -> str:
    """Later lines may quote the kubeconfig, with its secrets."""
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".") + "."
