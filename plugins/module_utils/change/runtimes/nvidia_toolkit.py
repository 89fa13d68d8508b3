"""Plan the CUDA toolkit, in a version that the driver and the GPUs can run."""

from __future__ import annotations

from typing import Iterable, Iterator

from ...errors import Refusal
from ...judge import fixes
from ...judge.hardware import toolkit_off_path
from ...model import versions
from ...model.config_file import ConfigFile
from ...packages.changing import cuda_toolkit, cuda_toolkit_version
from ...vendors import nvidia
from ..context import PlanningContext
from ..loader import prefer_loader
from ..steps import Step

# The toolkit that came out with each branch. CUDA 13 dropped the GPUs that end with branch 580.
_CUDA_OF_BRANCH = {
    470: "11.4",
    525: "12.0",
    535: "12.2",
    550: "12.4",
    560: "12.6",
    570: "12.8",
    575: "12.9",
    580: "13.0",
}
_PATH_FILE = "/etc/profile.d/gpuhost-opencl-cuda.sh"


def _choose_toolkit(context: PlanningContext, branch: int) -> str:
    """The newest on offer that is no newer than the driver, or else the oldest of the same major version, which
    runs on it too. A driver that is newer than the table takes the newest of its major version."""
    own = versions.parse(_CUDA_OF_BRANCH[max((each for each in _CUDA_OF_BRANCH if each <= branch), default=470)])

    def best(packages: Iterable[str]) -> str | None:
        offered = sorted(filter(None, (versions.parse(cuda_toolkit_version(name)) for name in packages)))
        fitting = [each for each in offered if each[0] <= own[0]]
        matured = [each for each in fitting if each <= own or branch > max(_CUDA_OF_BRANCH)]
        return versions.show(matured[-1] if matured else fitting[0]) if fitting else None

    installed = best(each.name for each in context.host.installed)
    return installed or best(context.simulator.names_starting(cuda_toolkit("")) or ()) or versions.show(own)


def plan_toolkit(context: PlanningContext, driver: str | None) -> Iterator[Step]:
    wanted, branch = context.settings.runtime_nvidia_cuda, (*versions.parse(driver), nvidia.DEFAULT_BRANCH)[0]
    aged = any(nvidia.generation(gpu).last_branch for gpu in context.case.fitted("nvidia"))
    if wanted == "auto":
        wanted = _choose_toolkit(context, min(branch, 575) if aged else branch)
    if wanted and branch < nvidia.first_branch_for_cuda(wanted):
        raise Refusal(
            f"CUDA {wanted} needs driver branch {nvidia.first_branch_for_cuda(wanted)}, and this is {branch}."
        )
    if aged and versions.parse(wanted) >= (13,):
        raise Refusal(f"CUDA {wanted} does not support GPUs older than Turing. Choose 12.9 or earlier.")
    package = cuda_toolkit(wanted)
    if wanted and context.missing([package]):
        if context.available(package) is None:
            raise Refusal(
                f"{package} is not available. NVIDIA's repository has it: set opencl_runtime_nvidia_repository."
            )
        yield from prefer_loader(context)  # The toolkit brings a loader of its own.
        yield from context.install([package])
    folder = f"/usr/local/cuda-{wanted}" if wanted else toolkit_off_path(context.host)
    if folder:
        yield from context.ensure(
            ConfigFile.managed(_PATH_FILE, f"{fixes.path_line(folder)}\n"), "put nvcc on the login path"
        )
