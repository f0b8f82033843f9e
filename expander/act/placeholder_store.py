"""Our Jobs in the cluster: listing, making and deleting them. Every call can raise ApiError."""

import logging
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from expander.act.placeholder_job import NAME_LABEL, OWNER_LABEL, JobSettings, job_of, placeholder_in
from expander.core.memory.placeholders import Placeholder
from expander.core.placeholders.planning import Job, Wanted
from expander.core.syntax.json_values import Json
from expander.core.syntax.problems import InputError
from expander.kube.api import ApiError, KubeApi

log = logging.getLogger(__name__)

_ENDS = ("Complete", "Failed", "FailureTarget")


class Listed(NamedTuple):
    jobs: list[Job]
    has_stray_pods: bool


class JobStore:
    def __init__(self, api: KubeApi, settings: JobSettings) -> None:
        self._api, self.settings = api, settings
        self.namespace = settings.namespace or api.namespace
        self._jobs = f"/apis/batch/v1/namespaces/{quote(self.namespace, safe='')}/jobs"
        self._ours = {"labelSelector": f"{OWNER_LABEL}={settings.owner}"}

    def list(self) -> Listed:
        written = self._api.call("GET", self._jobs, self._ours).get("items") or []
        troubles: dict[str, str] = {}
        pods: dict[str, list[Json]] = {}
        for pod in (
            self._api.call("GET", self._api.namespaced("pods", self.namespace), self._ours).get("items") or []
        ):
            if trouble := _why_it_cannot_start(pod):
                troubles[pod["metadata"]["labels"].get(NAME_LABEL, "")] = trouble
            if "deletionTimestamp" not in pod["metadata"] and pod["status"].get("phase") != "Failed":
                pods.setdefault(pod["metadata"]["labels"].get(NAME_LABEL, ""), []).append(pod)
        jobs = []
        for job in written:
            try:
                placeholder = placeholder_in(job)
            except InputError as error:  # a later release's, perhaps; its deadline ends it
                log.debug("leaving Job %s alone: %s", job["metadata"]["name"], error)
                continue
            if job["metadata"]["name"] == self.settings.job_name(placeholder):
                its = pods.pop(placeholder.name, [])
                nodes = sorted({node for pod in its if (node := pod["spec"].get("nodeName"))})
                trouble = troubles.get(placeholder.name, "")
                jobs.append(
                    Job(placeholder, max(len(its), _pods_ever(job)), tuple(nodes), _is_over(job), trouble)
                )
        return Listed(jobs, bool(pods))

    def make(self, wanted: Wanted) -> bool:
        """False if another replica was first."""
        return self._unless(409, "POST", self._jobs, job_of(wanted, self.settings, self._owners()))

    def delete(self, placeholder: Placeholder) -> bool:
        """False if another replica was first."""
        path = f"{self._jobs}/{self.settings.job_name(placeholder)}"
        with_its_pods = {"propagationPolicy": "Background"}
        return self._unless(404, "DELETE", path, with_its_pods)

    def _owners(self) -> Sequence[Json]:
        """Something that an uninstall deletes, so that no Job outlives us. It must be in the Jobs' namespace."""
        settings = self.settings
        if not settings.service_account and self.namespace != self._api.namespace:
            return []
        kind, name = (
            ("ServiceAccount", settings.service_account)
            if settings.service_account
            else ("ConfigMap", settings.state_configmap)
        )
        try:
            owner = self._api.call("GET", self._api.namespaced(f"{kind.lower()}s/{name}", self.namespace))
        except ApiError as error:
            if error.status not in (403, 404):
                raise
            return []  # the Job's deadline still ends it
        return [{"apiVersion": "v1", "kind": kind, "name": name, "uid": owner["metadata"]["uid"]}]

    def _unless(self, status: int, method: str, path: str, body: Json) -> bool:
        try:
            self._api.call(method, path, body=body)
        except ApiError as error:
            if error.status != status:
                raise
            return False
        return True


def _pods_ever(job: Json) -> int:
    """So that a Job whose pod has just died is not taken for one that never got any."""
    status = job["status"]
    uncounted = sum(map(len, (status.get("uncountedTerminatedPods") or {}).values()))
    return uncounted + sum(status.get(key) or 0 for key in ("active", "terminating", "failed", "succeeded"))


def _why_it_cannot_start(pod: Json) -> str:
    for container in pod["status"].get("containerStatuses", ()):
        waiting, ended = container["state"].get("waiting", {}), container["state"].get("terminated", {})
        if waiting.get("reason") in ("ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"):
            return str(waiting["reason"])
        if ended.get("exitCode", 0) not in (0, 137, 143):  # the last two follow a signal
            return f"exit code {ended['exitCode']}"
    return ""


def _is_over(job: Json) -> bool:
    conditions = job["status"].get("conditions") or []
    has_ended = any(each["type"] in _ENDS and each["status"] == "True" for each in conditions)
    return has_ended or "deletionTimestamp" in job["metadata"]
