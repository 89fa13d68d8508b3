"""What each GPU can decode and encode, asked of its video driver in a child."""

from __future__ import annotations

import glob
import os
import re
from dataclasses import replace
from typing import Any, Iterable, Mapping, Sequence

from ..apis.vaapi import DRIVER_ENDING
from ..child import jobs
from ..model.snapshot import Gpu, Machine
from ..model.video import FORMATS, LIBVA_VARIABLES, NVDEC, VAAPI, Video
from ..model.workload import DECODE, ENCODE
from ..probe import nvidia_video, vaapi
from ..probe.launch import probe
from ..system import files
from . import machine
from .linker import Linker

NAME, FOLDERS = LIBVA_VARIABLES

_USUAL_FOLDERS = ("/usr/lib*/dri*", "/usr/lib/*/dri", "/usr/local/lib*/dri")
_NVIDIA = "nvidia"


def _distrust(paths: Iterable[str]) -> str | None:
    unsafe = next(filter(None, map(files.insecurity, paths)), None) if os.geteuid() == 0 else None
    return unsafe and f"root does not load what others can change, and {unsafe}"


def distrusts_usual_drivers() -> bool:
    return bool(_distrust(path for folder in _USUAL_FOLDERS for path in glob.glob(f"{folder}/*{DRIVER_ENDING}")))


def _video(address: str, api: str, driver: str | None, answer: Mapping[str, Any]) -> Video:
    sizes = {stage: answer[stage] for stage in (DECODE, ENCODE) if stage in answer}
    names = {stage: [name for name in FORMATS if name in own] for stage, own in sizes.items()}
    return Video(
        address,
        api if sizes else None,
        driver,
        decode=names.get(DECODE, []),
        encode=names.get(ENCODE, None if sizes or answer.get("fault") == "untried" else []),
        largest={stage: {name: own[name] for name in names[stage] if all(own[name])} for stage, own in sizes.items()},
        **{key: item for key, item in answer.items() if key not in (DECODE, ENCODE, "address")},
    )


def _ended(outcome: jobs.Outcome) -> dict[str, Any]:
    return {"fault": "hung" if outcome.timed_out else "crashed", "error": f"the probe {outcome.ending}"}


def _not_installed(name: str) -> dict[str, Any]:
    return {"fault": "missing", "error": f"{name} is not installed"}


def _lacks_only_the_decoder(video: Video) -> bool:
    return video.error == f"{nvidia_video.DECODER} is not installed"


def read_vaapi(address: str, outcome: jobs.Outcome) -> Video:
    """libva says which files it tries, and says no more of one that is not there."""
    tried = re.findall(r"^libva info: Trying to open (.*)$", outcome.output, re.MULTILINE)
    driver = next((path for path in reversed(tried) if os.path.exists(path)), None)
    version = re.search(r"VA-API version ([0-9]+\.[0-9]+)", outcome.output)
    answer = outcome.get("video") or _ended(outcome)
    if answer.get("fault") == "refused":
        said = re.findall(r"^libva error: (.*)$", outcome.output, re.MULTILINE)[:3]
        said += [f"there is no {path}" for path in tried if not driver]
        answer = {"fault": "refused" if driver else "missing", "error": "; ".join([answer["error"], *said])}
    return replace(_video(address, VAAPI, driver, answer), libva=version[1] if version else None)


class Inquiry:
    """`jobs` may run beside other probes. `read` takes their outcomes, and runs whatever else they call for."""

    def __init__(
        self, hardware: Machine, environment: Mapping[str, str], timeout: float, expected: Sequence[str]
    ) -> None:
        self._hardware, self._environment, self._timeout, self._expected = hardware, environment, timeout, expected
        self._linker = Linker.of(environment) if hardware.gpus else Linker((), {}, ())
        self._obstacles = {gpu.pci_address: self._obstacle(gpu) for gpu in hardware.gpus}
        self._asked = {self.key(gpu): gpu for gpu in hardware.gpus if not self._obstacles[gpu.pci_address]}
        self._outcomes: dict[str, jobs.Outcome] = {}
        self.jobs = [self.job(gpu, environment) for gpu in self._asked.values()]

    def _node(self, gpu: Gpu) -> str | None:
        own = (node for node in self._hardware.nodes if node.gpu == gpu.pci_address and node.access == "granted")
        return next((node.path for node in own), None)

    def _obstacle(self, gpu: Gpu) -> dict[str, Any] | None:
        """Why no probe is needed, or none may run."""
        is_nvidia = gpu.kernel_driver == _NVIDIA
        if gpu.powered_off or not (is_nvidia or self._node(gpu)):
            return {"fault": "unreachable", "error": "it has no device node that can be opened"}
        names = (nvidia_video.DECODER, nvidia_video.CUDA) if is_nvidia else vaapi.LIBRARIES
        absent = [name for name in names if not self._linker.find(name)]
        # Where video is expected, a fault of CUDA's comes first: the decoder's library would not mend it.
        if absent and not (self._expected and absent == [nvidia_video.DECODER]):
            return _not_installed(absent[0])
        chosen = [glob.escape(folder) for folder in self._environment.get(FOLDERS, "").split(":") if folder]
        drivers = [path for folder in chosen or _USUAL_FOLDERS for path in glob.glob(f"{folder}/*{DRIVER_ENDING}")]
        found = filter(None, map(self._linker.find, [*names, nvidia_video.ENCODER] if is_nvidia else names))
        unsafe = _distrust([*found, *(() if is_nvidia else drivers)])
        return {"fault": "untried", "error": unsafe} if unsafe else None

    @staticmethod
    def key(gpu: Gpu) -> str:
        """Which probe asks about it."""
        return _NVIDIA if gpu.kernel_driver == _NVIDIA else gpu.pci_address

    def job(
        self, gpu: Gpu, variables: Mapping[str, str], writable: Sequence[str] = (), alone: bool = False
    ) -> jobs.Job:
        if gpu.kernel_driver == _NVIDIA:
            options = {"formats": list(FORMATS), "encode": ENCODE in self._expected, "alone": alone}
            sooner = {**variables, "CUDA_DEVICE_MAX_CONNECTIONS": "1"}  # Its context is then made sooner.
            return jobs.Job(probe(nvidia_video.report, sooner, writable, **options), self._timeout)
        talkative = {name: value for name, value in variables.items() if name != "LIBVA_TRACE"}
        talkative["LIBVA_MESSAGING_LEVEL"] = "2"
        return jobs.Job(probe(vaapi.report, talkative, writable, node=self._node(gpu)), self._timeout)

    def read(self, outcomes: Sequence[jobs.Outcome]) -> list[Video]:
        self._outcomes = dict(zip(self._asked, outcomes))
        answers = self._outcomes[_NVIDIA].all("video") if _NVIDIA in self._outcomes else []
        if self._expected and any(answer.get("fault") == "untried" for answer in answers):
            self._outcomes[_NVIDIA] = jobs.run(self.job(self._asked[_NVIDIA], self._environment, alone=True))
        return [
            _video(gpu.pci_address, "", None, obstacle) if obstacle else self.answer(gpu, self._outcomes[self.key(gpu)])
            for gpu in self._hardware.gpus
            for obstacle in [self._obstacles[gpu.pci_address]]
        ]

    def answer(self, gpu: Gpu, outcome: jobs.Outcome) -> Video:
        address = gpu.pci_address
        if gpu.kernel_driver != _NVIDIA:
            return read_vaapi(address, outcome)
        hidden = {"fault": "unreachable", "error": "CUDA does not offer it"} if outcome.code == 0 else _ended(outcome)
        own = (answer for answer in outcome.all("video") if answer.get("address", address) == address)
        told, decoder = next(own, hidden), self._linker.resolve(nvidia_video.DECODER)
        absent = "address" in told and told.get("fault") == "missing" and not decoder
        return _video(address, NVDEC, decoder, _not_installed(nvidia_video.DECODER) if absent else told)

    def is_cured(self, gpu: Gpu, outcome: jobs.Outcome) -> bool:
        video = self.answer(gpu, outcome)
        return bool(video.api) or _lacks_only_the_decoder(video)

    def is_sick(self, gpu: Gpu, video: Video) -> bool:
        """A host that does no video may lack its driver. That is looked into only if a variable may be the reason."""
        if self._obstacles[gpu.pci_address] or video.fault not in ("missing", "refused", "crashed", "unreachable"):
            return False
        if _lacks_only_the_decoder(video):
            return False
        if video.fault == "unreachable":  # A node that does not open says why itself, and CUDA may have other GPUs.
            offered = any("address" in each for each in self._outcomes[self.key(gpu)].all("video"))
            return bool(self._expected) and gpu.kernel_driver == _NVIDIA and not offered
        steered = NAME in self._environment or FOLDERS in self._environment or gpu.kernel_driver == "xe"
        return bool(self._expected) or video.fault == "crashed" or (steered and gpu.kernel_driver != _NVIDIA)

    def said(self, gpu: Gpu) -> str:
        """What the driver printed, apart from libva's own lines."""
        return re.sub(r"(?m)^libva (info|error): .*\n?", "", self._outcomes[self.key(gpu)].output)[-1500:]


def abilities(environment: Mapping[str, str], timeout: float = 30, expected: Sequence[str] = (DECODE,)) -> list[Video]:
    """Of each GPU, for this process. Only where `expected` has encode does it take one of NVENC's streams."""
    inquiry = Inquiry(machine.as_seen(machine.observe()), environment, timeout, expected)
    return inquiry.read(jobs.run_all(inquiry.jobs))
