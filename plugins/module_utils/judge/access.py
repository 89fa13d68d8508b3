"""Rules about what the observed account, process or service may reach."""

from __future__ import annotations

import fnmatch
import shlex
from typing import Iterator, Sequence

from ..model.finding import ERROR, INFO, WARNING, Finding
from ..model.snapshot import Node, Observer, Snapshot
from ..model.workload import CONTAINER, POD
from ..vendors.registry import VENDORS
from . import fixes, sandboxes
from .rule import Case, rule

_CREATE_NODES = {
    "nvidia": "sudo nvidia-modprobe -u -c 0  # provision makes it happen at boot",
    "amd": "sudo modprobe amdgpu  # /dev/kfd needs a kernel with CONFIG_HSA_AMD",
}
# A probe can work without these, if it runs as root and the library creates them, or if it never touches them.
_ALWAYS_REQUIRED = ("/dev/nvidia-uvm", "/dev/kfd")
_NO_NUMBER = 65534


def needs(case: Case) -> Iterator[tuple[str, str, list[Node]]]:
    """Each vendor in use, each pattern of nodes that it needs, and the machine's nodes that match."""
    offering = [each.vendor for each in case.host.registered if each.listing.gpus and each.vendor in VENDORS]
    for vendor in case.plan.gpu_vendors or dict.fromkeys(offering):
        addresses = {None, *(gpu.pci_address for gpu in case.fitted(vendor))}
        own = [node for node in case.host.machine.nodes if node.gpu in addresses]
        for pattern in (each for each in VENDORS[vendor].nodes if case.plan.opencl or each != "/dev/kfd"):
            yield vendor, pattern, [node for node in own if fnmatch.fnmatch(node.path, pattern)]


@rule(ERROR)
def device_node_missing(case: Case) -> Iterator[Finding]:
    """The driver is loaded, and a device node that the runtime needs does not exist.

    Nodes are recorded before any probe, because NVIDIA's library creates them when root loads it. There is no
    finding where a setuid `nvidia-modprobe` lets the audited account do the same, and the GPU works.

    Seen as: It works after someone has run `sudo clinfo` once; -1001 or error 999 after each boot.
    Evidence: The missing nodes.
    Fix: Create them, and have that done at boot.
    """
    missing: dict[str, list[str]] = {}
    for vendor, pattern, nodes in needs(case):
        bound = any(gpu.kernel_driver in VENDORS[vendor].kernel_drivers for gpu in case.fitted(vendor))
        matters = pattern in _ALWAYS_REQUIRED or not case.works(vendor)
        made_on_demand = vendor == "nvidia" and case.host.observer.can_create_nodes and case.works(vendor)
        if bound and matters and not made_on_demand and not nodes and not case.cause(vendor):
            missing.setdefault(vendor, []).append(pattern)
    # Seen from the host, it is the host that lacks the node.
    contained = case.host.system.container and not case.host.observer.pid
    for vendor, patterns in missing.items():
        fix = _CREATE_NODES.get(vendor, "sudo udevadm trigger --subsystem-match=drm")
        yield Finding(
            patterns[-1],
            f"{VENDORS[vendor].title}'s driver is loaded, but there is no {' or '.join(patterns)}.",
            [f"{pattern} did not exist before the probes ran" for pattern in patterns],
            sandboxes.give_devices(case.host, vendor, patterns) if contained else fix,
            blocks=vendor,
        )


def _renumber(case: Case, node: Node, major: int | None) -> str:
    if case.host.system.container or sandboxes.is_confined(case.host.observer):
        if node.type != "character":
            return f"Create the container again while the host has {node.path}, and give it as a device, not a volume."
        return f"Create the container again, with no fixed number for {node.path} in its configuration or CDI spec."
    remove = fixes.sudo("rmdir" if node.type == "folder" else "rm", node.path)
    if not major:
        again = "sudo nvidia-modprobe -c 0" if "nvidia" in node.path else "sudo reboot"
        return f"{remove} && {again}  # and correct the script or the container's volume that made it"
    mode = f"{node.mode:o}" if node.type == "character" else "666" if "nvidia" in node.path else "660"
    steps = [remove, fixes.sudo("mknod", "-m", mode, node.path, "c", str(major), "0")]
    steps += [fixes.sudo("chgrp", node.group, node.path)] if node.gid else []
    return f"{' && '.join(steps)}  # and correct the script or udev rule that made it"


def _staleness(node: Node, major: int | None) -> tuple[str, str] | None:
    """What is wrong with it, and the evidence."""
    if node.type != "character":
        return (
            f"is a {node.type}{' device' if node.type == 'block' else ''}, and no GPU's node",
            f"mode {node.mode:04o}",
        )
    if major and node.major and node.major != major:
        said = f"has the major number {node.major}, and its driver has {major} at this boot"
        return said, f"/proc/devices gives {major}"
    if node.error in ("ENXIO", "ENODEV") and node.host_numbers not in (None, node.numbers):
        return f"has the numbers {node.numbers}, and the host's has {node.host_numbers}", f"opening it: {node.error}"
    return None


@rule(ERROR)
def device_node_stale(case: Case) -> Iterator[Finding]:
    """A device node has other numbers than the kernel has given its driver at this boot, or is no device at all.

    Seen as: `nvidia-smi` works, and all else gives -1001 or error 999, after a reboot or a kernel update.
    Evidence: Both numbers, or what it is.
    Fix: Make the node again, and correct the script, udev rule or container configuration that made it.
    """
    for vendor, _pattern, nodes in needs(case):
        for node in () if case.works(vendor) else nodes:
            major = case.host.machine.majors.get(node.path)
            stale = None if node.access == "absent" else _staleness(node, major)
            if stale:
                fix = _renumber(case, node, major)
                yield Finding(node.path, f"{node.path} {stale[0]}.", [stale[1]], fix, blocks=vendor)


def denied(case: Case) -> dict[str, tuple[str, Node]]:
    """By path, the needed nodes whose mode shuts the observer out, each with its vendor."""
    return {
        node.path: (vendor, node)
        for vendor, _pattern, nodes in needs(case)
        for node in nodes
        if node.access == "denied"
    }


def group_would_help(node: Node) -> bool:
    """Nobody is ever added to root's group."""
    return node.gid != 0 and node.mode & 0o060 == 0o060


def _without_a_group(host: Snapshot, node: Node) -> str | None:
    """The fix, where joining the node's group cannot be it."""
    observer, folder = host.observer, node.path.rpartition("/")[0]
    contained = observer.owner.kind in (CONTAINER, POD) or (host.system.container and node.gid == _NO_NUMBER)
    if node.denied_by == "folder":
        return fixes.sudo("chmod", "755", folder)
    if node.denied_by == "policy":
        return (
            f"No change of group or mode would help. See whether {folder} is mounted with nodev, and look for a "
            "denial by SELinux or AppArmor: `sudo journalctl -b -g 'avc: +denied|apparmor=.DENIED'`."
        )
    if node.unmapped and contained and observer.owner.engine not in ("podman", "docker", "proxmox"):
        return (
            f"The container's user namespace has no number for the group of {node.path}. On the host, map that group "
            f"into it, or hand the node over with a group of its own: for Proxmox, `dev0: {node.path},gid=NUMBER`."
        )
    if node.unmapped and node.gid == _NO_NUMBER and not contained:
        return f"Add {observer.user} to the group that `stat -c %G {node.path}` names on the host, and restart it."
    if group_would_help(node):
        return None
    steps = [
        "sudo groupadd -fr render",
        fixes.sudo("chgrp", "render", node.path),
        fixes.sudo("chmod", "660", node.path),
    ]
    if contained:
        return f"On the host, run `{' && '.join(steps)}`. Then create the container again, with that group's number."
    steps += [] if "render" in observer.entitled else [fixes.sudo("usermod", "-aG", "render", observer.user)]
    return f"{' && '.join(steps)}  # as udev does; then start it again"


def _grant(observer: Observer, node: Node) -> str:
    if observer.owner.kind in (CONTAINER, POD) and not observer.unit:
        return sandboxes.give_group(observer.owner, node)
    restart = fixes.sudo("systemctl", "restart", observer.unit) if observer.unit else None
    settings = f"User={observer.user} SupplementaryGroups={node.group}"
    if observer.sets_own_groups and observer.unit:
        edit = fixes.sudo("systemctl", "edit", observer.unit)
        return f"{edit} && {restart}  # [Service] {settings}, since it drops its groups when it leaves root by itself"
    if observer.sets_own_groups and node.group in observer.entitled:
        return f"It drops its account's groups. Start it as a service with {settings}, or make it call initgroups."
    if node.group in observer.entitled:
        return restart or f"Start it again: {observer.user} joined {node.group} after it was started."
    if node.group.isdigit() or observer.user.isdigit():
        return f"Start it with group {node.gid}: --group-add {node.gid}, or SupplementaryGroups={node.gid}."
    join = fixes.sudo("usermod", "-aG", node.group, observer.user)
    return f"{join} && {restart}" if restart else f"{join}  # then log in again"


def _why_denied(node: Node) -> str:
    if node.denied_by == "folder":
        return f"the folder of {node.path} cannot be entered"
    allowed = ", which allow it, and gives EACCES" if node.denied_by == "policy" else ""
    return f"{node.path} has mode {node.mode:04o} and group {node.group}{allowed}"


@rule(ERROR)
def device_permission(case: Case) -> Iterator[Finding]:
    """The account may not open a device node. Root passes every such check, so audit with `user`, `pid` or `unit`.

    For a process, the groups that it has count, not those that its account has since joined.

    Seen as: `clinfo` lists the GPU only under sudo; `Permission denied` for `/dev/dri/renderD128` or `/dev/kfd`.
    Evidence: Each node's mode and group, and the account's groups.
    Fix: Join the group that owns the node, and restart the service.
    """
    observer = case.host.observer
    by_group: dict[str, list[tuple[str, Node]]] = {}
    for vendor, node in denied(case).values():
        by_group.setdefault(node.group, []).append((vendor, node))
    for pairs in by_group.values():
        nodes = [node for _vendor, node in pairs]
        evidence = [_why_denied(node) for node in nodes]
        yield Finding(
            nodes[0].path,
            f"{', '.join(node.path for node in nodes)} cannot be opened by {observer}.",
            [*evidence, f"{observer} has the groups {', '.join(observer.groups)}"],
            _without_a_group(case.host, nodes[0]) or _grant(observer, nodes[0]),
            blocks=pairs[0][0],
        )


def _edit(observer: Observer, settings: str, container_options: str) -> str:
    if observer.unit:
        return f"{fixes.sudo('systemctl', 'edit', observer.unit)}  # [Service] {settings}"
    return f"Start the container with {container_options}, or the service with {settings}."


def _device_rules(host: Snapshot, lost: Sequence[tuple[str, Node]]) -> str | None:
    """For a container that has its nodes, and may not open them. Only the host can change that."""
    owner, nodes = host.observer.owner, [node for _vendor, node in lost]
    contained = owner.kind == CONTAINER or (host.system.container and owner.kind != POD and not host.observer.unit)
    if not contained or any(node.access != "blocked" or not node.numbers for node in nodes):
        return None
    rules = list(dict.fromkeys(f"c {node.numbers} rw" for node in nodes))
    moves = [node.path for node in nodes if node.path in host.machine.majors]
    caution = "".join(f" The major number of {path} can change at each boot." for path in moves)
    if owner.engine in ("docker", "podman", "containerd", "proxmox"):
        how = sandboxes.give_devices(host, lost[0][0], list(dict.fromkeys(node.path for node in nodes)))
    elif owner.engine == "nspawn":
        how = f"Give its unit {' '.join(dict.fromkeys(f'DeviceAllow={node.path}' for node in nodes))}, and restart it."
    else:
        lines = " and ".join(f"`lxc.cgroup2.devices.allow: {each}`" for each in rules)
        how = f"For LXC, put {lines} into its configuration, and restart it."
    return f"The host's device rules for this container must allow {', '.join(rules)}. {how}{caution}"


@rule(ERROR)
def sandboxed(case: Case) -> Iterator[Finding]:
    """The host has a device node that the service's sandbox or the container lacks, or nothing there is writable.

    With only the temporary folder unwritable it is a warning. With only the kernel cache unwritable it is an info,
    since kernels are then built at each start, or an error where PoCL is planned, which needs the cache.

    Seen as: It works in a terminal and not under systemd, with `PrivateDevices=`, `DevicePolicy=` or `ProtectSystem=`.
    Evidence: Each node, and whether it is absent or forbidden; the folders.
    Fix: Let the unit or the container have them.
    """
    observer = case.host.observer
    lost = [
        (vendor, node)
        for vendor, _pattern, nodes in needs(case)
        if all(node.access in ("absent", "blocked") for node in nodes)
        for node in nodes
    ]
    if lost:
        paths = list(dict.fromkeys(node.path for _vendor, node in lost))
        why = {"absent": "is not in its /dev", "blocked": "is forbidden by its control group"}
        allow = " ".join(f"DeviceAllow={path}" for path in paths)
        give = (
            sandboxes.give_devices(case.host, lost[0][0], paths)
            if sandboxes.is_confined(observer)
            else _edit(observer, f"PrivateDevices=no {allow}", shlex.join(f"--device={path}" for path in paths))
        )
        yield Finding(
            str(observer),
            f"The sandbox of {observer} keeps it from {', '.join(paths)}.",
            [f"{node.path} {why[node.access]}" for _vendor, node in lost],
            _device_rules(case.host, lost) or give,
            blocks=lost[0][0],
        )
    folders = {"temporary": observer.temporary_folder, "cache": observer.cache_folder}
    lacking = [kind for kind, folder in folders.items() if not folder]
    if observer.pid and lacking and case.plan.opencl:
        fatal = len(lacking) == len(folders) or ("pocl" in case.plan.vendors and "cache" in lacking)
        yield Finding(
            str(observer),
            f"There is no writable {' or '.join(lacking)} folder for {observer}, and runtimes build kernels there.",
            [f"{kind} folder: {folder or 'not writable'}" for kind, folder in folders.items()],
            sandboxes.give_folder(observer.owner)
            if sandboxes.is_confined(observer)
            else _edit(observer, "PrivateTmp=yes CacheDirectory=%N Environment=XDG_CACHE_HOME=%C/%N", "--tmpfs /tmp"),
            severity=ERROR if fatal else WARNING if "temporary" in lacking else INFO,
        )
