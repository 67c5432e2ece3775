"""Resources that run pods."""

from collections.abc import Iterable
from dataclasses import dataclass

from ._json import Object, dig

_CONTAINER_ANNOTATION = "fnsmith.dev/container"


@dataclass(frozen=True)
class Workload:
    """A resource with a pod template: a Deployment, a CronJob or the like.

    Its parts are the resource's own dicts, so a change to one changes the resource.
    """

    resource: Object
    """The whole object."""
    template: Object
    """The pod template: `metadata` and `spec`."""

    @property
    def pod_spec(self) -> Object:
        """The pod template's `spec`."""
        pod_spec: Object = self.template["spec"]
        return pod_spec

    @property
    def container(self) -> Object:
        """The function's own container.

        It is the one that the annotation `fnsmith.dev/container` names, else the first.
        """
        name = dig(self.resource, "metadata", "annotations", _CONTAINER_ANNOTATION)
        containers: list[Object] = self.pod_spec["containers"]
        for container in containers:
            if container.get("name") == name:
                return container
        if not containers:
            containers.append({"name": name})
        return containers[0]

    @property
    def containers(self) -> list[Object]:
        """Every container: the function's own, sidecars and init containers.

        The list is a new one. To add a container, append to `pod_spec["containers"]`.
        """
        init_containers = self.pod_spec.get("initContainers") or []
        return [*self.pod_spec["containers"], *init_containers]


def workloads_among(resources: Iterable[Object]) -> list[Workload]:
    """The resources that have a pod template."""
    workloads = []
    for resource in resources:
        if dig(resource, "kind") == "CronJob":
            template = dig(resource, "spec", "jobTemplate", "spec", "template")
        else:
            template = dig(resource, "spec", "template")
        if isinstance(dig(template, "spec", "containers"), list):
            workloads.append(Workload(resource, template))
    return workloads
