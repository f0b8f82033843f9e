"""A real etcd and kube-apiserver on loopback, with RBAC, Pod Security and service-account tokens.

No controller and no kubelet runs: objects are admitted and stored, and no pod ever starts.
"""

import base64
import contextlib
import http.client
import itertools
import json
import secrets
import shutil
import ssl
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.certs import Certs
from tests.support.server import free_port, isolated_env
from tests.support.tools import tool
from tests.support.waiting import wait_until

Json = dict[str, Any]
_WITHOUT_SERVICE_ACCOUNTS = ("--disable-admission-plugins=ServiceAccount",)


class ApiError(Exception):
    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status = status


class Cluster:
    """`with Cluster(folder) as cluster:`. Its own methods act as the cluster's administrator."""

    def __init__(self, folder: Path, *api_server_flags: str, runs_pods: bool = False) -> None:
        self.folder = folder
        self.certs = Certs(folder)
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.etcd_port = free_port()
        self._api_server_flags = api_server_flags + (() if runs_pods else _WITHOUT_SERVICE_ACCOUNTS)
        self.admin_token = secrets.token_hex()
        self._tls = ssl.create_default_context(cafile=self.certs.ca)
        self._numbers = itertools.count(1)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self.kubeconfig = self.write_kubeconfig({"token": self.admin_token})
        (folder / "tokens.csv").write_text(f"{self.admin_token},admin,admin,system:masters\n")
        (folder / "signing.key").write_bytes(
            ec.generate_private_key(ec.SECP256R1()).private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.TraditionalOpenSSL,
                serialization.NoEncryption(),
            )
        )

    def __enter__(self) -> Self:
        try:
            self._start_etcd()
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self._processes)):
            self._kill(name)

    def _spawn(self, name: str, *args: str) -> None:
        with (self.folder / f"{name}.log").open("ab") as log:
            self._processes[name] = subprocess.Popen(
                [tool(name), *args], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=isolated_env()
            )

    def _kill(self, name: str) -> None:
        process = self._processes.pop(name)
        process.kill()
        process.wait()

    def _start_etcd(self) -> None:
        client, peer = f"http://127.0.0.1:{self.etcd_port}", f"http://127.0.0.1:{free_port()}"
        self._spawn(
            "etcd",
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def start_api_server(self) -> None:
        self._spawn(
            "kube-apiserver",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certs.cert}",
            f"--tls-private-key-file={self.certs.key}",
            f"--etcd-servers=http://127.0.0.1:{self.etcd_port}",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--client-ca-file={self.certs.ca}",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/16",
            f"--service-account-key-file={self.folder / 'signing.key'}",
            f"--service-account-signing-key-file={self.folder / 'signing.key'}",
            "--service-account-issuer=https://kubernetes.default.svc",
            *self._api_server_flags,
        )
        wait_until(self._is_ready, "the API server", timeout=180, interval=0.2)

    def kill_api_server(self) -> None:
        self._kill("kube-apiserver")

    def wipe(self) -> None:
        """Starts again from an empty etcd, so that resourceVersions go back, as after a restore."""
        self.__exit__()
        shutil.rmtree(self.folder / "etcd")
        self.__enter__()

    def compact(self, revision: str) -> None:
        """Makes etcd forget the history before this resourceVersion."""
        self._etcd("compaction", {"revision": revision, "physical": True})

    def store(self, key: str, content: Json) -> None:
        """Writes an object straight into etcd, which is the only way to choose its creationTimestamp."""
        entry = {"key": key, "value": json.dumps(content)}
        self._etcd("put", {name: base64.b64encode(text.encode()).decode() for name, text in entry.items()})

    def _etcd(self, action: str, body: Json) -> None:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.etcd_port, timeout=60)) as etcd:
            etcd.request("POST", f"/v3/kv/{action}", json.dumps(body))
            response = etcd.getresponse()
            assert response.status == 200, response.read()

    def _is_ready(self) -> bool:
        for name, process in self._processes.items():
            assert process.poll() is None, (
                f"{name} exited:\n{(self.folder / f'{name}.log').read_text()[-3000:]}"
            )
        try:
            self._request("GET", "/readyz")
            self._request("GET", "/api/v1/namespaces/kube-system")
        except (OSError, ApiError):
            return False
        return True

    def _request(self, method: str, path: str, body: Any = None, token: str | None = None) -> str:
        headers = {
            "Authorization": f"Bearer {token or self.admin_token}",
            "Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json",
        }
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls, timeout=60)
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        if response.status >= 400:
            raise ApiError(response.status, text)
        return text

    def api(self, method: str, path: str, body: Any = None, *, token: str | None = None) -> Json:
        """One REST call, which is far quicker than kubectl. PATCH is a merge patch."""
        return json.loads(self._request(method, path, body, token))

    def watch(self, collection: str) -> Iterator[Json]:
        """An event for each object that exists and for each change, until the API server stops."""
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._tls)
        with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
            headers = {"Authorization": f"Bearer {self.admin_token}"}
            connection.request("GET", f"{collection}?watch=1&timeoutSeconds=86400", headers=headers)
            for event in (json.loads(line) for line in connection.getresponse() if line.endswith(b"\n")):
                if event.get("type", "ERROR") == "ERROR":  # as from a server that has only just started
                    yield from self.watch(collection)
                    return
                yield event

    def _run(
        self,
        name: str,
        args: tuple[object, ...],
        stdin: str | None,
        check: bool,
        env: Mapping[str, object] | None,
    ) -> subprocess.CompletedProcess[str]:
        own_state = {
            "KUBECONFIG": self.kubeconfig,
            "KUBECACHEDIR": self.folder / "kubectl",
            **{f"HELM_{kind}_HOME": self.folder / "helm" for kind in ("CACHE", "CONFIG", "DATA")},
        }
        result = subprocess.run(
            [tool(name), *map(str, args)],
            input=stdin or "",
            env=isolated_env({**own_state, **(env or {})}),
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert not (check and result.returncode), f"{name} {' '.join(map(str, args))}:\n{result.stderr}"
        return result

    def kubectl(
        self,
        *args: object,
        stdin: str | None = None,
        check: bool = True,
        env: Mapping[str, object] | None = None,
    ) -> subprocess.CompletedProcess[str]:
        return self._run("kubectl", args, stdin, check, env)

    def helm(
        self, *args: object, stdin: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        return self._run("helm", args, stdin, check, None)

    def namespace(self) -> str:
        """Creates a namespace that enforces the restricted Pod Security profile."""
        name = f"test-{next(self._numbers)}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.api("POST", "/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        return name

    def token(self, namespace: str, service_account: str) -> str:
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        return self.api("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"]

    def write_kubeconfig(
        self, user: Json, namespace: str | None = None, *, url: str | None = None, path: Path | None = None
    ) -> Path:
        """`url` is that of a proxy in front of the API server. `path` is replaced atomically."""
        path = path or self.folder / f"kubeconfig-{next(self._numbers)}"
        context = {"cluster": "test", "user": "test", **({"namespace": namespace} if namespace else {})}
        server = {"server": url or self.url, "certificate-authority": str(self.certs.ca)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        draft = path.with_suffix(".draft")
        draft.touch(mode=0o600)
        draft.write_text(yaml.safe_dump(config))
        return draft.replace(path)

    def service_account_kubeconfig(
        self, namespace: str, service_account: str, *, url: str | None = None
    ) -> Path:
        """A kubeconfig with the rights of an existing ServiceAccount, and its namespace as the default."""
        return self.write_kubeconfig({"token": self.token(namespace, service_account)}, namespace, url=url)
