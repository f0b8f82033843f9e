"""Which instances the autoscaler ordered for a placeholder, by the pods that were pending at the time."""

from expander.core.model.marks import GROUP_LABEL, PURPOSE_LABEL, fingerprint
from tests.support.cluster import Json

from .cloud import Instance
from .provider import Provider


class Buyers:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._pending: dict[str, dict[str, str]] = {}
        self._orders_seen = 0
        self.purposes: dict[Instance, str] = {}

    def pod_changed(self, pod: Json, gone: bool) -> None:
        uid, labels = pod["metadata"]["uid"], pod["metadata"].get("labels", {})
        if PURPOSE_LABEL in labels and not gone and "nodeName" not in pod["spec"]:
            self._pending[uid] = labels
        else:
            self._pending.pop(uid, None)

    def follow_cloud(self) -> None:
        """A placeholder's pod needs a node to itself, so each explains one instance that has yet to boot."""
        cloud = self._provider.cloud
        new = cloud.history[self._orders_seen :]
        self._orders_seen += len(new)
        for instance in new:
            mark = fingerprint(self._provider.group_id(instance.group))
            asking = [labels for labels in self._pending.values() if labels.get(GROUP_LABEL) == mark]
            of_group = cloud.instances(instance.group.name)
            if len(asking) > sum(each in self.purposes and each.boots > cloud.now() for each in of_group):
                self.purposes[instance] = asking[-1][PURPOSE_LABEL]
