"""The labels by which a placeholder's pod is known in a call."""

from collections.abc import Mapping
from hashlib import sha256

from expander.core.model.request import Pod

PURPOSE_LABEL = "priority-expander/purpose"
STAGE_LABEL = "priority-expander/stage"
GROUP_LABEL = "priority-expander/group"
PLACEHOLDER_RESOURCES = {
    # With any CPU, it would keep out a pod that fills a node exactly.
    "requests": {"cpu": "0", "memory": "8Mi"},
    "limits": {"cpu": "100m", "memory": "32Mi"},
}


def marks(purpose: str, stage: str, group: str) -> Mapping[str, str]:
    return {PURPOSE_LABEL: purpose, STAGE_LABEL: stage, GROUP_LABEL: fingerprint(group)}


def fingerprint(text: str) -> str:
    """A group's id can be a URL, which no label can hold."""
    return sha256(text.encode(errors="replace")).hexdigest()[:16]


def is_placeholder(pod: Pod) -> bool:
    return STAGE_LABEL in pod.labels
