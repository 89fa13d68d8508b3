"""Fixes in the terms of a container engine, of Kubernetes, of Flatpak or of snap."""

from __future__ import annotations

import json
import os
import shlex
from dataclasses import replace
from typing import Mapping, Sequence

from ..model.finding import Finding
from ..model.snapshot import Node, Observer, Snapshot
from ..model.workload import CONTAINER, POD, UNIT, Compose, Owner
from ..packages import databases
from . import fixes

CREATE_AGAIN = "Create it again"
"""In the message of a workload that a restart would not mend."""
_CLIENTS = {"docker": "docker", "podman": "podman", "containerd": "nerdctl"}
_APPLICATIONS = ("flatpak", "snap")
_WHOLE_SYSTEMS = ("lxc", "proxmox", "nspawn")
_ALL_OF_NVIDIA = {"reservations": {"devices": [{"driver": "nvidia", "count": "all", "capabilities": ["gpu"]}]}}
_IN_ITS_TERMS = ("folder_unwritable", "gpu_compute_mode", "fabric_manager_missing")
"""Their fixes are already the engine's, or are meant for the host."""
_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "intel": "gpu.intel.com/{driver}"}


def is_confined(observer: Observer) -> bool:
    return observer.owner.kind in (CONTAINER, POD) or observer.owner.engine in _APPLICATIONS


def is_whole_system(owner: Owner) -> bool:
    """It has no image, and is changed from inside."""
    return owner.engine in _WHOLE_SYSTEMS


def _title(owner: Owner) -> str:
    return f"the {owner.kind} {owner.name}".strip()


def _bring_up(compose: Compose, *options: str) -> str:
    """With the files that it was made from, and none of the project's other services."""
    named = {"-f": compose.files, "--env-file": compose.env_files}
    given = [(flag, os.path.join(compose.folder, each)) for flag in named for each in named[flag].split(",") if each]
    project = ["--project-name", compose.project, *(word for pair in given for word in pair)]
    project += [] if os.path.dirname(given[0][1]) == compose.folder else ["--project-directory", compose.folder]
    return shlex.join([*compose.client.split(), *project, "up", "-d", "--no-deps", *options, compose.service])


def _as_its_owner(owner: Owner, command: str) -> str:
    return f"sudo {command}" if owner.uid is None else command


def _create_again(owner: Owner, options: str, settings: Mapping[str, object]) -> str:
    """`options` are for `docker run`, and `settings` are the same for Compose."""
    client, compose = _CLIENTS.get(owner.engine or ""), owner.compose
    if not compose:
        return f"Create {_title(owner)} again with {f'`{client} run {options}`' if client else options}."
    lines = " and ".join(f"`{key}: {json.dumps(value)}`" for key, value in settings.items())
    return (
        f"In {os.path.join(compose.folder, compose.files.split(',')[-1])}, add {lines} to the service "
        f"{compose.service}. Then create it again: `{_as_its_owner(owner, _bring_up(compose))}`."
    )


def _change_image(owner: Owner, command: str) -> str:
    """A restart would keep the old image."""
    again = "roll the new image out" if owner.kind == POD else "create the container again from the new image"
    if owner.compose:
        again += f": `{_as_its_owner(owner, _bring_up(owner.compose, '--build', '--force-recreate'))}`"
    return f"In the image of {_title(owner)}, add `RUN {command}` as root. Then {again}."


def _pass_through(owner: Owner, paths: Sequence[str], more: str = "") -> str:
    settings = " ".join(f"--dev{number} {shlex.quote(path + more)}" for number, path in enumerate(paths))
    return (
        f"On the host, run `sudo pct set {owner.name} {settings}`, with numbers that its other devices do not have. "
        f"Then run `sudo pct reboot {owner.name}`."
    )


def give_nvidia(owner: Owner, capability: str) -> str:
    """The engine brings NVIDIA's libraries, which must match the host's driver and so belong in no image."""
    name, value = "NVIDIA_DRIVER_CAPABILITIES", ",".join(dict.fromkeys(["compute", "utility", capability]))
    if owner.kind == POD:
        return f"Give {_title(owner)} `nvidia.com/gpu: 1` under resources.limits, and the variable {name}={value}."
    if is_whole_system(owner):
        return f"Inside {_title(owner)}, install NVIDIA's libraries in the host's version, without the kernel module."
    if owner.engine == "podman":
        return _create_again(owner, "--device nvidia.com/gpu=all", {"devices": ["nvidia.com/gpu=all"]})
    settings = {"deploy": {"resources": _ALL_OF_NVIDIA}, "environment": {name: value}}
    return _create_again(owner, f"--gpus all -e {name}={value}", settings)


def give_all_of_nvidia(owner: Owner) -> str:
    """For a container that was given some of the GPUs."""
    if owner.kind == POD or is_whole_system(owner):
        return f"Give {_title(owner)} all of the host's NVIDIA GPUs, or give the host a driver of another branch."
    return f"{give_nvidia(owner, 'video')} Choose its GPU with CUDA_VISIBLE_DEVICES."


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
    if owner.engine == "proxmox":
        return _pass_through(owner, paths)
    if is_whole_system(owner):
        return f"Bind {', '.join(nodes)} into {_title(owner)}, and allow that in its device policy."
    owner = owner if owner.kind in (CONTAINER, POD) else Owner(CONTAINER)
    if vendor == "nvidia":
        return give_nvidia(owner, "compute")
    gpu = next((each for each in host.gpus if vendor in (each.vendor, "mesa") and each.vendor in _RESOURCES), None)
    if owner.kind == POD and gpu:
        resource = _RESOURCES[gpu.vendor].format(driver=gpu.kernel_driver or "i915")
        return f"Give {_title(owner)} `{resource}: 1` under resources.limits."
    return _create_again(
        owner, shlex.join(f"--device={node}" for node in nodes), {"devices": [f"{node}:{node}" for node in nodes]}
    )


def give_group(owner: Owner, node: Node) -> str:
    """By number: the group's name in the image, if it has one, means nothing to the host."""
    gid = node.gid
    if owner.engine == "proxmox":
        return _pass_through(owner, [node.path], ",mode=0666")
    if is_whole_system(owner):
        return f"Inside {_title(owner)}, add the account to the group with the number {gid}, and restart its service."
    if owner.kind == POD:
        return f"Give {_title(owner)} `supplementalGroups: [{gid}]` in its securityContext."
    group = "keep-groups" if owner.engine == "podman" and owner.uid is not None else str(gid)
    return _create_again(owner, f"--group-add {group}", {"group_add": [group]})


def give_folder(owner: Owner) -> str:
    if owner.kind == POD:
        return f"Give {_title(owner)} an emptyDir volume at /tmp, and the variable XDG_CACHE_HOME=/tmp."
    if owner.kind == CONTAINER and not is_whole_system(owner):
        settings = {"tmpfs": ["/tmp:exec,mode=1777"], "environment": {"XDG_CACHE_HOME": "/tmp"}}
        return _create_again(owner, "--tmpfs /tmp:exec,mode=1777 -e XDG_CACHE_HOME=/tmp", settings)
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
    return fixes.sudo("pct", "reboot", owner.name) if owner.engine == "proxmox" else None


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
        command = finding.fix.replace("sudo ", "")
        inside = f"Inside {_title(owner)}, run as root: {command}"
        fix = inside if is_whole_system(owner) else _change_image(owner, databases.unattended(command))
    elif finding.fix.startswith("unset ") and owner.engine in _CLIENTS:
        names = " and ".join(finding.fix.partition("#")[0].split()[1:])
        fix = f"Take {names} out of the variables of {_title(owner)}, or out of its image. Then create it again"
        fix += f": `{_as_its_owner(owner, _bring_up(owner.compose, '--build'))}`." if owner.compose else "."
    else:
        fix = f"For {_title(owner)}: {finding.fix}"
    return replace(finding, fix=fix, provision=None)
