"""From a process's control group to its service, container or pod, and to the name that people know it by."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from typing import Iterable, Mapping

from ..model.workload import CONTAINER, POD, PROCESS, UNIT, Owner
from . import groups, inspection

POD_LOGS, CONTAINER_LOGS = "/var/log/pods", "/var/log/containers"

_ID = "[0-9a-f]{64}"
_POD = re.compile(rf"kubepods.*?[/-]pod([0-9a-f_-]{{32,36}})(?:.*?({_ID}))?")
_CONTAINERS = (
    ("docker", rf"/(?:docker[-/]|moby/)({_ID})"),
    ("podman", rf"/libpod-(?:payload-)?({_ID})"),
    ("containerd", rf"/(?:nerdctl-|cri-containerd-|[^/]*:(?:nerdctl|cri-containerd):)({_ID})"),
    ("containerd", r"^/(?:default|k8s\.io)/([^/]+)"),
    ("lxc", r"/lxc\.payload\.([^/]+)"),
    ("proxmox", r"^(?:/\.\.)*/lxc/([0-9]{3,9})(?=/|$)"),
    ("nspawn", r"/(?:systemd-nspawn@|machine-)([^/]+)\.(?:service|scope)/payload"),
    (None, rf"/(?:crio-)?({_ID})(?:\.scope)?(?:/|$)"),
)
_SANDBOXES = (("flatpak", r"/app-flatpak-([^/]+)-[0-9]+\.scope"), ("snap", r"/snap\.([^./]+)\."))
# These only start other people's programs, which a restart of the unit does not bring back.
_LAUNCHERS = re.compile(r"(sshd?|crond?|anacron|atd|[\w-]*getty|user|gdm|sddm|lightdm|app-.*)(@.*)?\.service")


def _enclosed(group: str) -> tuple[Owner, int] | None:
    """The container or pod, and where its part of the path ends. Of nested ones, this host knows only the outer."""
    pod = _POD.search(group)
    found = [(Owner(POD, pod[1].replace("_", "-"), "kubernetes", pod[2]), pod)] if pod else []
    for engine, pattern in _CONTAINERS:
        if each := re.search(pattern, group):
            found.append(
                (Owner(CONTAINER, each[1][:12] if re.fullmatch(_ID, each[1]) else each[1], engine, each[1]), each)
            )
    return min(((owner, where.end()) for owner, where in found), key=lambda each: each[1], default=None)


def _service(group: str) -> str | None:
    """Only slices lie above a unit. Below anything else it belongs to another systemd, such as a container's."""
    found = re.match(r"/?(?:(?:[^/]+\.slice|\.\.)/)*_?([^/]+\.service)(?:/|$)", group)
    return found[1] if found else None


def of(group: str, own_group: str = "/") -> Owner:
    """A container that the reader is in itself is the reader's host. A process's name is left empty."""
    around = _enclosed(own_group)
    if around and group.startswith(own_group[: around[1]]):
        group = "/" + group[around[1] - 1 :].partition("/")[2]
    session = re.search(r"/(user@([0-9]{1,10})\.service)/", group)
    uid = int(session[2]) if session else None
    enclosed = _enclosed(group)
    if enclosed:
        return replace(enclosed[0], uid=uid)
    sandboxes = ((engine, re.search(pattern, group)) for engine, pattern in _SANDBOXES)
    engine, application = next(((engine, found[1]) for engine, found in sandboxes if found), (None, None))
    inner = group[session.end() :] if session else group
    service = _service(inner)
    if not service or _LAUNCHERS.fullmatch(service) or (session and _service(group) != session[1]):
        return Owner(PROCESS, "", engine, application, uid)
    return Owner(UNIT, f"{session[1]}/{service}" if session else service, engine, application, uid)


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def named(owners: Iterable[Owner]) -> dict[Owner, Owner]:
    """Each owner with what its engine knows of it, or as it is. The kubelet names its log folders."""
    found = {each: each for each in owners}
    containers = [each for each in found if each.kind == CONTAINER]
    for engine, uid in {(each.engine, each.uid) for each in containers}:
        by_id = {each.container_id or "": each for each in containers if (each.engine, each.uid) == (engine, uid)}
        for told in (each for each in inspection.of_running(engine, uid, list(by_id)) if each.id in by_id):
            found[by_id[told.id]] = replace(by_id[told.id], name=told.name or by_id[told.id].name, compose=told.compose)
    pods = [each for each in found if each.kind == POD]
    for parts in (name.split("_") for name in (_listing(POD_LOGS) if pods else ())):
        found.update({each: replace(each, name="/".join(parts[:2])) for each in pods if parts[2:] == [each.name]})
    return found


def of_each(control_groups: Mapping[int, str]) -> dict[int, Owner]:
    """The named owner of each of these processes."""
    own_group = groups.of("self")
    plain = {group: of(group, own_group) for group in set(control_groups.values())}
    names = named(plain.values())
    return {pid: names[plain[group]] for pid, group in control_groups.items()}


def of_process(pid: int) -> Owner:
    """No engine is asked for its name."""
    return of(groups.of(pid), groups.of("self"))


def is_nameless(owner: Owner) -> bool:
    """Whether its engine did not tell its name."""
    return owner.kind in (CONTAINER, POD) and bool(re.fullmatch("[0-9a-f]{12}|[0-9a-f-]{32,36}", owner.name))


def names_in_pods() -> dict[str, str]:
    """The name that each container of a pod has there, by its id."""
    found = (re.fullmatch(rf"[^_]+_[^_]+_(.+)-({_ID})\.log", name) for name in _listing(CONTAINER_LOGS))
    return {each[2]: each[1] for each in found if each}


def restarts(owner: Owner) -> int:
    """How often a running container was started again because it had ended. The kubelet numbers its logs so."""
    container = owner.container_id or ""
    if owner.kind == POD:
        name, pods = names_in_pods().get(container), [each for each in _listing(POD_LOGS) if each.endswith(owner.name)]
        logs = [log for pod in pods if name for log in _listing(f"{POD_LOGS}/{pod}/{name}")]
        return max((int(log[: -len(".log")]) for log in logs if re.fullmatch(r"[0-9]+\.log", log)), default=0)
    told = inspection.of(owner)
    return told.restarts if told else 0
