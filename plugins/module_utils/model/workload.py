"""What runs on a host now: the services, containers, pods and processes that use a GPU, or that should."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

from .cpu import Cpu

KINDS = UNIT, CONTAINER, POD, PROCESS = "unit", "container", "pod", "process"
STAGES = DECODE, COMPUTE, ENCODE = "decode", "compute", "encode"

ON_GPU, IDLE, ON_CPU, MIXED = "on_gpu", "idle", "on_cpu", "mixed"
NO_GPU, NOT_RUNNING, NOT_KNOWN = "no_gpu", "not_running", "unknown"

RESTARTING, STOPPED, FROZEN = "restarting", "stopped", "frozen"

BY_NAME, BY_GUARD, BY_OBSERVER = "workloads", "guard", "observer"
"""What declared a workload: an entry of `workloads`, the guard's drop-in, or `unit`, `container` or `pid`."""


@dataclass(frozen=True)
class Declaration:
    """One entry of opencl_workloads."""

    kind: str
    name: str
    """A unit's ends in .service. It may be a pattern, with * and ?."""
    stages: Sequence[str] = ()
    """Empty to have them found."""
    source: str = BY_NAME
    max_cpu_cores: float = 0
    on_demand: bool = False
    """It may hold no GPU between jobs."""

    @property
    def entry(self) -> dict[str, object]:
        """As it is written in the inventory, and in the option `workloads`."""
        accepted = {"max_cpu_cores": self.max_cpu_cores} if self.max_cpu_cores else {}
        return {
            self.kind: self.name,
            "stages": list(self.stages),
            **accepted,
            **({"on_demand": True} if self.on_demand else {}),
        }


@dataclass(frozen=True)
class Compose:
    """How Compose made a container, by the labels that it gave it."""

    client: str
    project: str
    service: str
    folder: str
    files: str
    """With commas between them."""
    env_files: str = ""


@dataclass(frozen=True)
class Owner:
    """Whose a process is, by its control group."""

    kind: str = PROCESS
    name: str = ""
    engine: str | None = None
    """docker, podman, containerd, kubernetes, lxc, proxmox, nspawn, flatpak or snap; None if none is known."""
    container_id: str | None = None
    uid: int | None = None
    """The account whose own systemd, or whose rootless engine, runs it."""
    compose: Compose | None = None

    @property
    def is_enclosed(self) -> bool:
        """In a container, a pod or an application's sandbox."""
        return bool(self.engine) or self.kind == CONTAINER


@dataclass(frozen=True)
class Load:
    """Percent of the GPU's engines. Each is None where the driver does not tell."""

    compute: float | None = None
    decode: float | None = None
    encode: float | None = None


@dataclass(frozen=True)
class Library:
    """An OpenCL runtime or a video driver that a process has loaded."""

    path: str
    vendor: str
    role: str
    """gpu or cpu for an OpenCL runtime; cuda; decode, encode or video (both) for a video driver."""
    stale: bool = False


@dataclass(frozen=True)
class Workload:
    kind: str
    name: str
    state: str
    pids: Sequence[int] = ()
    user: str | None = None
    program: str | None = None
    """The executable, never its arguments."""
    declared: bool = False
    gpus: Sequence[str] = ()
    load: Load = field(default_factory=Load)
    stale: bool = False
    evidence: Sequence[str] = ()
    declared_by: str | None = None
    required: Sequence[str] = ()
    """The stages that were declared, or else those that it was seen to use or to have asked for."""
    stages: Mapping[str, str] = field(default_factory=dict)
    """For each required stage of a workload that holds a GPU: on_gpu, idle, on_cpu or unknown."""
    libraries: Sequence[Library] = ()
    has_loader: bool = False
    pids_without_gpu: Sequence[int] = ()
    """Its processes that have no GPU, while their like have one."""
    owner: Owner = field(default_factory=Owner)
    unit_state: str | None = None
    """systemd's word for a declared unit: active, inactive, failed, not-found and so on."""
    cpu: Cpu | None = None
    """None unless it runs, and was watched."""
    at_rest: bool = False
    """It holds no GPU and does no work, and did not start before its GPU was there: it may be waiting for a job."""
    programs: Sequence[str] = ()
    """The known programs that its processes are, or have loaded."""
    unstable: str | None = None
    """For a declared one that does not keep running: restarting, stopped or frozen."""

    own_cpu_code: bool = False
    """What it does on the CPU is in the program's own code, and not on a CPU runtime: no restart would move it."""
    on_demand: bool = False
    stages_declared: bool = False
    """Whether `required` is as it was declared."""

    @property
    def waits_for_job(self) -> bool:
        """It was declared to hold no GPU between jobs, and it is between two."""
        return self.on_demand and self.at_rest and self.state == NO_GPU

    @property
    def is_on_cpu_runtime(self) -> bool:
        return self.state in (ON_CPU, MIXED) and not self.own_cpu_code

    @property
    def label(self) -> str:
        """For a sentence. Processes may share a name, so one that was only discovered gets its number."""
        if self.kind == PROCESS and self.pids and self.declared_by != BY_NAME:
            return f"{self.name} (pid {self.pids[0]})"
        return self.name if self.kind == UNIT else f"{self.kind} {self.name}"

    @property
    def service(self) -> str | None:
        """The system's unit whose restart restarts it."""
        return self.owner.name if self.owner.kind == UNIT and self.owner.uid is None else None

    @property
    def restart_name(self) -> str | None:
        """What opencl_restart takes for it: a unit of the system, or a container that an engine's client restarts."""
        by_client = self.owner.kind == CONTAINER and self.owner.engine in ("docker", "podman", "containerd")
        return f"{CONTAINER}={self.owner.name}" if by_client else self.service

    @property
    def is_on_gpu(self) -> bool:
        """It holds a GPU, and nothing of it was seen on the CPU. This is the metric opencl_workload_on_gpu."""
        return self.state in (ON_GPU, IDLE) and ON_CPU not in self.stages.values() and not self.pids_without_gpu
