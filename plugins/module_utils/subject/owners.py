"""From a process's control group to its service, container or pod, and to the name that people know it by."""

from __future__ import annotations

import json
import os
import pwd
import re
from contextlib import suppress
from dataclasses import replace
from typing import Iterable, Iterator, Mapping, Sequence

from ..model.workload import CONTAINER, POD, PROCESS, UNIT, Owner
from ..system import commands
from . import groups

POD_LOGS, CONTAINER_LOGS = "/var/log/pods", "/var/log/containers"

_ID = "[0-9a-f]{64}"
_POD = re.compile(rf"kubepods.*?[/-]pod([0-9a-f_-]{{32,36}})(?:.*?({_ID}))?")
_CONTAINERS = (
    ("docker", rf"/(?:docker[-/]|moby/)({_ID})"),
    ("podman", rf"/libpod-(?:payload-)?({_ID})"),
    ("containerd", rf"/(?:nerdctl-|cri-containerd-|[^/]*:(?:nerdctl|cri-containerd):)({_ID})"),
    ("containerd", r"^/(?:default|k8s\.io)/([^/]+)"),
    ("lxc", r"/lxc\.payload\.([^/]+)"),
    ("nspawn", r"/(?:systemd-nspawn@|machine-)([^/]+)\.(?:service|scope)/payload"),
    (None, rf"/(?:crio-)?({_ID})(?:\.scope)?(?:/|$)"),
)
_SANDBOXES = (("flatpak", r"/app-flatpak-([^/]+)-[0-9]+\.scope"), ("snap", r"/snap\.([^./]+)\."))
# These only start other people's programs, which a restart of the unit does not bring back.
_LAUNCHERS = re.compile(r"(sshd?|crond?|anacron|atd|[\w-]*getty|user|gdm|sddm|lightdm|app-.*)(@.*)?\.service")
_CLIENTS = {"docker": ["docker"], "podman": ["podman"], "containerd": ["nerdctl"], None: ["docker", "nerdctl"]}
_PATH = f"/usr/local/sbin:/usr/local/bin:{commands.SYSTEM_PATH}:/snap/bin"
_PATIENCE = "10"


def _enclosed(group: str) -> tuple[Owner, int] | None:
    """The container or pod, and where its part of the path ends."""
    pod = _POD.search(group)
    if pod:
        return Owner(POD, pod[1].replace("_", "-"), "kubernetes", pod[2]), pod.end()
    for engine, pattern in _CONTAINERS:
        found = re.search(pattern, group)
        if found:
            return Owner(
                CONTAINER, found[1][:12] if re.fullmatch(_ID, found[1]) else found[1], engine, found[1]
            ), found.end()
    return None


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


def parse_inspection(printed: str) -> dict[str, str]:
    """Each container's name, by its id. Nothing else is kept: the rest holds the container's variables."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return {each["Id"]: each["Name"].lstrip("/") for each in json.loads(printed)}
    return {}


def parse_restarts(printed: str) -> int:
    with suppress(ValueError, TypeError, LookupError, RecursionError, OverflowError):
        return int(json.loads(printed)[0]["RestartCount"])
    return 0


def _inspect(client: str, uid: int | None, ids: Sequence[str]) -> str:
    """A rootless engine answers only its own account."""
    become: list[str] = []
    if uid is not None and os.geteuid() == 0:
        with suppress(KeyError):
            become = [
                "setpriv",
                f"--reuid={uid}",
                f"--regid={pwd.getpwuid(uid).pw_gid}",
                "--init-groups",
                "--reset-env",
            ]
    variables = [f"PATH={_PATH}", *([] if uid is None else [f"XDG_RUNTIME_DIR=/run/user/{uid}"])]
    return commands.ask("timeout", _PATIENCE, *become, "env", *variables, client, "inspect", *ids) or ""


def _names(owners: Sequence[Owner]) -> Iterator[tuple[str, str]]:
    """An engine is asked only about containers that run, so none is woken. The kubelet names its log folders."""
    for engine, uid in {(each.engine, each.uid) for each in owners if each.kind == CONTAINER}:
        ids = [
            each.container_id or "" for each in owners if (each.kind, each.engine, each.uid) == (CONTAINER, engine, uid)
        ]
        for client in _CLIENTS.get(engine, ()):
            whole = sorted(each for each in ids if re.fullmatch(_ID, each))
            yield from parse_inspection(_inspect(client, uid, whole)).items()
    for parts in (name.split("_") for name in _listing(POD_LOGS)):
        if len(parts) == 3:
            yield parts[2], f"{parts[0]}/{parts[1]}"


def named(owners: Iterable[Owner]) -> dict[Owner, Owner]:
    """Each owner with the name that its engine knows, or as it is."""
    distinct = list(set(owners))
    names = dict(_names(distinct)) if any(each.kind in (CONTAINER, POD) for each in distinct) else {}
    keys = {each: {CONTAINER: each.container_id, POD: each.name}.get(each.kind) or "" for each in distinct}
    return {each: replace(each, name=names.get(key) or each.name) for each, key in keys.items()}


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
    clients = _CLIENTS.get(owner.engine, ()) if re.fullmatch(_ID, container) else ()
    return max((parse_restarts(_inspect(client, owner.uid, [container])) for client in clients), default=0)
