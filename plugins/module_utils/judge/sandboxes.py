"""Fixes in the terms of a container engine, of Kubernetes, of Flatpak or of snap."""

from __future__ import annotations

import shlex
from dataclasses import replace
from typing import Sequence

from ..model.finding import Finding
from ..model.snapshot import Observer, Snapshot
from ..model.workload import CONTAINER, POD, UNIT, Owner
from . import fixes

_CLIENTS = {"docker": "docker", "podman": "podman", "containerd": "nerdctl"}
_APPLICATIONS = ("flatpak", "snap")
_IN_ITS_TERMS = ("folder_unwritable", "gpu_compute_mode", "fabric_manager_missing")
"""Their fixes are already the engine's, or are meant for the host."""
_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "intel": "gpu.intel.com/{driver}"}


def is_confined(observer: Observer) -> bool:
    return observer.owner.kind in (CONTAINER, POD) or observer.owner.engine in _APPLICATIONS


def _title(owner: Owner) -> str:
    return f"the {owner.kind} {owner.name}".strip()


def _create_again(owner: Owner, options: str) -> str:
    client = _CLIENTS.get(owner.engine or "")
    return f"Create {_title(owner)} again with {f'`{client} run {options}`' if client else options}."


def give_nvidia(owner: Owner, capability: str) -> str:
    """The engine brings NVIDIA's libraries, which must match the host's driver and so belong in no image."""
    variable = f"NVIDIA_DRIVER_CAPABILITIES={','.join(dict.fromkeys(['compute', 'utility', capability]))}"
    if owner.kind == POD:
        return f"Give {_title(owner)} `nvidia.com/gpu: 1` under resources.limits, and the variable {variable}."
    return _create_again(
        owner, "--device nvidia.com/gpu=all" if owner.engine == "podman" else f"--gpus all -e {variable}"
    )


def give_devices(host: Snapshot, vendor: str, paths: Sequence[str]) -> str:
    """`paths` may be patterns."""
    owner = host.observer.owner
    application = owner.container_id or ""
    if owner.engine == "flatpak":  # Its permission dri does not cover /dev/kfd.
        devices = "all" if "/dev/kfd" in paths else "dri"
        return f"{fixes.sudo('flatpak', 'override', f'--device={devices}', application)}  # then start it again"
    if owner.engine == "snap":
        return f"{fixes.sudo('snap', 'connect', f'{application}:opengl')}  # then start it again"
    nodes = list(
        dict.fromkeys(
            path.rpartition("/")[0] if path.startswith("/dev/dri/") and "*" in path else path for path in paths
        )
    )
    if owner.engine in ("lxc", "nspawn"):
        return f"Bind {', '.join(nodes)} into {_title(owner)}, and allow that in its device policy."
    owner = owner if owner.kind in (CONTAINER, POD) else Owner(CONTAINER)
    if vendor == "nvidia":
        return give_nvidia(owner, "compute")
    gpu = next((each for each in host.gpus if vendor in (each.vendor, "mesa") and each.vendor in _RESOURCES), None)
    if owner.kind == POD and gpu:
        resource = _RESOURCES[gpu.vendor].format(driver=gpu.kernel_driver or "i915")
        return f"Give {_title(owner)} `{resource}: 1` under resources.limits."
    return _create_again(owner, shlex.join(f"--device={node}" for node in nodes))


def give_group(owner: Owner, gid: int) -> str:
    """By number: the group's name in the image, if it has one, means nothing to the host."""
    if owner.kind == POD:
        return f"Give {_title(owner)} `supplementalGroups: [{gid}]` in its securityContext."
    rootless = owner.engine == "podman" and owner.uid is not None
    return _create_again(owner, f"--group-add {'keep-groups' if rootless else gid}")


def give_folder(owner: Owner) -> str:
    if owner.kind == POD:
        return f"Give {_title(owner)} an emptyDir volume at /tmp, and the variable XDG_CACHE_HOME=/tmp."
    if owner.kind == CONTAINER:
        return _create_again(owner, "--tmpfs /tmp:exec -e XDG_CACHE_HOME=/tmp")
    return "Set TMPDIR and XDG_CACHE_HOME to folders that its sandbox lets it write."


def restart(owner: Owner) -> str | None:
    """The command, where there is one."""
    if owner.kind == UNIT:
        own = [] if owner.uid is None else ["--user", f"--machine={owner.uid}@"]
        return fixes.sudo("systemctl", *own, "restart", owner.name.rpartition("/")[2])
    if owner.kind == POD and "/" in owner.name:
        namespace, _slash, name = owner.name.partition("/")
        return f"Replace the pod: `{shlex.join(['kubectl', 'delete', 'pod', '--namespace', namespace, name])}`."
    if owner.kind == CONTAINER and owner.engine in _CLIENTS:
        account = [] if owner.uid is None else ["-u", f"#{owner.uid}", f"XDG_RUNTIME_DIR=/run/user/{owner.uid}"]
        return fixes.sudo(*account, _CLIENTS[owner.engine], "restart", owner.name)
    return None


def from_outside(finding: Finding, observer: Observer) -> Finding:
    """For a fault in files that are not the host's. Pasted on the host, the ordinary fix would change the host."""
    owner = observer.owner
    if finding.cause or finding.code in _IN_ITS_TERMS:
        return replace(finding, provision=None)
    if owner.engine == "snap":
        update = fixes.sudo("snap", "refresh", owner.container_id or "")
        fix = f"{update}  # the snap brings its own OpenCL files; if this does not help, tell its publisher"
    elif owner.engine == "flatpak":
        fix = "sudo flatpak update  # its OpenCL files come from the GL extension that matches the host's driver"
    elif finding.code in ("runtime_missing", "video_driver_missing") and finding.subject == "nvidia":
        fix = give_nvidia(owner, "video" if finding.code.startswith("video_") else "compute")
    elif fixes.is_command(finding.fix) and not finding.fix.startswith("unset "):
        place = "Inside" if owner.engine in ("lxc", "nspawn") else "In the image of"
        fix = f"{place} {_title(owner)}, run as root: {finding.fix.replace('sudo ', '')}"
    else:
        fix = f"For {_title(owner)}: {finding.fix}"
    return replace(finding, fix=fix, provision=None)
