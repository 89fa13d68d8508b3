"""What packages are called on Enterprise Linux, Amazon Linux and Fedora, and what an operator types for them."""

from __future__ import annotations

import re
import shutil
from typing import Sequence

from ...model.snapshot import Snapshot
from ...system import commands, files
from ...vendors import nvidia
from ...vendors.releases import ENTERPRISE_LINUX, major
from ..rpm import Rpm
from . import repositories

# Left to itself, dnf removes a package's unused dependencies with it, and the loader may be one.
_COMMANDS = {
    "install": "dnf install",
    "reinstall": "dnf reinstall",
    "downgrade": "dnf downgrade",
    "remove": "dnf remove --noautoremove",
}
_IMAGE_COMMANDS = {"install": "rpm-ostree install", "remove": "rpm-ostree uninstall"}
_RPM_FUSION = re.compile(r"xorg-x11-drv-nvidia(-\d+xx)?")
_NVIDIA_GUIDE = "https://docs.nvidia.com/datacenter/tesla/driver-installation-guide/"
_AMD_STEPS = (
    "The kernel's own amdgpu serves most GPUs. For AMD's, add its amdgpu repository as "
    "https://rocm.docs.amd.com/projects/install-on-linux/ says, run `sudo dnf install amdgpu-dkms`, and reboot."
)


def interpreter() -> str | None:
    """The Python that dnf 4 runs on, which need not be Ansible's. dnf5 and microdnf are no scripts."""
    path = shutil.which("dnf", path=commands.SYSTEM_PATH)
    found = re.match(r"#!\s*(/\S*python\S*)", files.read_bytes(path, 200).decode(errors="replace")) if path else None
    return found[1] if found else None


def _nvidia_libraries(host: Snapshot) -> str:
    """The package with the OpenCL runtime, NVDEC and NVENC, from the source that the driver came from."""
    stems = (found[0] for found in (_RPM_FUSION.match(each.name) for each in host.installed) if found)
    return f"{max(stems, default='nvidia-driver')}-cuda-libs"


def _nvidia_steps(host: Snapshot, branch: int | None) -> str | None:
    """From the guide's pages for each system, and for a host that only computes."""
    system = host.system
    url = repositories.usual("nvidia", system, "").url
    if not url or system.image_based:
        return None
    gpus = [gpu for gpu in host.gpus if gpu.vendor == "nvidia"]
    branch, is_open = branch or nvidia.usual_branch(gpus), "open" in nvidia.module_kinds(gpus)
    if major(system) == "10":
        choose = f"sudo dnf install python3-dnf-plugin-versionlock && sudo dnf versionlock '*nvidia*{branch}*'"
    else:
        stream = f"{branch}-{'open' if is_open else 'dkms'}"
        choose = f"sudo dnf module reset nvidia-driver && sudo dnf module enable nvidia-driver:{stream}"
    enterprise = system.distribution in ENTERPRISE_LINUX
    steps = [
        *(["Enable EPEL, which has DKMS."] if enterprise else []),
        f"sudo dnf install {'kernel-devel-matched' if enterprise else 'kernel-devel-$(uname -r)'} kernel-headers",
        f"sudo dnf config-manager --add-repo {url}/cuda-{url.split('/')[-2]}.repo",
        choose,
        f"sudo dnf install --allowerasing nvidia-driver-cuda kmod-nvidia-{'open' if is_open else 'latest'}-dkms",
        "Reboot, and run this again.",
    ]
    return f"NVIDIA's steps, from {_NVIDIA_GUIDE}: {' '.join(f'{n}. {step}' for n, step in enumerate(steps, 1))}"


class DnfDatabase(Rpm):
    def command(self, verb: str) -> Sequence[str]:
        return (_IMAGE_COMMANDS if self.system.image_based else _COMMANDS).get(verb, "").split()

    def swap_command(self, old: str, new: str) -> Sequence[str]:
        if self.system.image_based:
            return ["rpm-ostree", "override", "remove", old, "--install", new]
        return ["dnf", "swap", old, new]

    def full_mesa_video(self, host: Snapshot) -> Sequence[str]:
        """From RPM Fusion."""
        own, full = "mesa-va-drivers", "mesa-va-drivers-freeworld"
        if host.has_package(full):
            return []
        return self.swap_command(own, full) if host.has_package(own) else [*self.command("install"), full]

    def why_by_hand(self) -> str:
        if self.system.image_based:
            return "this system's packages come with its image"
        return "" if interpreter() else "provisioning changes packages only with dnf 4, which this host lacks"

    def driver_steps(self, maker: str, host: Snapshot, branch: int | None = None) -> str:
        steps = _nvidia_steps(host, branch) if maker == "nvidia" else _AMD_STEPS
        return steps or super().driver_steps(maker, host, branch)

    def runtime(self, vendor: str, host: Snapshot) -> Sequence[str]:
        if vendor != "nvidia":
            return super().runtime(vendor, host)
        # NVIDIA's own ICD file is in a package that requires its kernel module. Without that, provisioning writes one.
        return ["nvidia-driver-cuda" if host.has_package("nvidia-kmod-common") else _nvidia_libraries(host)]

    def video_driver(self, maker: str, host: Snapshot, encode: bool = False) -> Sequence[str]:
        return [_nvidia_libraries(host)] if maker == "nvidia" else super().video_driver(maker, host)
