"""The start that the guard runs before: whose it is, and what its program will be given."""

from __future__ import annotations

import os
import resource
from contextlib import suppress
from dataclasses import dataclass, replace

from ..model.guard import DROP_IN
from ..observe import machine, overrides
from ..observe.vantage import Vantage
from ..subject import unit_files, wrappers
from ..subject.service import Service
from ..subject.wrappers import Launch
from ..system import files, login, proc, systemd

_FEW_TASKS, _LITTLE_MEMORY = 256, 1 << 30
_SELECTING = ("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK")


@dataclass(frozen=True)
class Start:
    service: Service | None
    """None where the guard was run by hand."""
    launch: Launch

    @classmethod
    def of(cls, unit: str | None) -> Start:
        name = unit or _own_unit()
        if not name:
            return cls(None, Launch((), login.environment()))
        return cls._of_service(unit_files.read(systemd.service_name(name)))

    @classmethod
    def _of_service(cls, service: Service) -> Start:
        launch = wrappers.of(service, dict(os.environ))
        return cls(service, launch if os.geteuid() == 0 else replace(launch, account=None))

    def again(self) -> Start:
        """A start script may go another way by now."""
        return self._of_service(self.service) if self.service and self.launch.misses_device else self

    @property
    def unit(self) -> str:
        return self.service.name if self.service else ""

    @property
    def selects_gpus(self) -> bool:
        """Then it is not meant to have all of the host's."""
        return any(name in self.launch.environment for name in _SELECTING)

    def place(self) -> Vantage:
        """As the host is at this moment."""
        launch, account = self.launch, self.launch.account
        return Vantage(
            launch.environment,
            machine.observe(),
            assume=account.assume if account else None,
            unit=self.unit or None,
            set_in=overrides.places([*self.service.files, *launch.scripts]) if self.service else None,
            sets_own_groups=launch.sets_own_groups,
        )


def _own_unit() -> str | None:
    """Until systemd is reloaded after an upgrade, it runs the guard without the unit's name."""
    for group in proc.control_groups("self").values() if "INVOCATION_ID" in os.environ else ():
        for name in (each for each in group.split("/") if each.endswith(".service")):
            if {name, systemd.template_of(name)}.intersection(systemd.with_drop_in(DROP_IN)):
                return name
    return None


def tight_limits() -> str | None:
    """A limit of the service's, which the guard shares, that is low enough to make a healthy runtime fail."""
    found = [
        ("LimitNPROC", resource.getrlimit(resource.RLIMIT_NPROC)[0] if os.geteuid() else -1, _FEW_TASKS),
        ("LimitAS", resource.getrlimit(resource.RLIMIT_AS)[0], 16 * _LITTLE_MEMORY),
    ]
    with suppress(OSError, KeyError):
        group = f"/sys/fs/cgroup{proc.control_groups('self')['']}"
        for name, file, low in (("TasksMax", "pids.max", _FEW_TASKS), ("MemoryMax", "memory.max", _LITTLE_MEMORY)):
            value = files.read_text(f"{group}/{file}")
            found += [(name, int(value), low)] if value.isdigit() else []
    return " and ".join(f"{name}={value}" for name, value, low in found if 0 <= value <= low) or None
