"""Whether a view of the host offers what a service's stages need. Pure; the guard and the audit both ask this."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Collection, Iterator, Sequence

from ..model.counting import each_card_once
from ..model.facts import DeviceFacts, Facts
from ..model.finding import ERROR, Finding
from ..model.need import Need
from ..model.snapshot import CUDA, Gpu
from ..model.video import NVDEC, Video
from ..model.workload import COMPUTE, DECODE
from ..vendors.registry import VENDORS
from ..vendors.spare import RESERVING_DRIVERS, is_integrated

_UNMET = "expectation_unmet"
_DIVERSIONS = ("environment_override", "cpu_first")
"""As errors, these keep a program from a GPU that is on offer."""
_OF_NO_VENDOR = ("software_gpu", "no_gpu_fitted")


@dataclass(frozen=True)
class Stage:
    name: str
    gpus: Sequence[str] = ()
    """Those on which it can be done."""
    lacks: Sequence[Finding] = ()
    """The causes for which it would not be done there, or not as expected."""
    unseen: str = ""
    """Why it could not be tried."""


def assess(facts: Facts, need: Need) -> list[Stage]:
    names = need.stages or ([COMPUTE, DECODE] if facts.means_opencl else [DECODE, COMPUTE] if need.cuda else [DECODE])
    stages = [_Supply(facts, need, name).judged() for name in names]
    return stages if need.stages else [next((each for each in stages if not each.lacks), stages[0])]


class _Supply:
    def __init__(self, facts: Facts, need: Need, stage: str) -> None:
        self._facts, self._need = facts, need
        fitted = {gpu.vendor for gpu in facts.gpus if gpu.kernel_driver not in RESERVING_DRIVERS}
        self._stage, self._makers = stage, fitted.intersection(need.makers.get(stage, ()))

    def judged(self) -> Stage:
        if self._stage != COMPUTE:
            return self._video(self._stage)
        return self._with_cuda() if self._need.cuda else self._with_opencl()

    def _can_reach(self, gpu: Gpu, driver: str) -> bool:
        """The audit's probes run outside a service's control group, so its device policy does not stop them."""
        own = [node for node in self._facts.nodes if node.gpu in (None, gpu.pci_address)]
        kinds = [[node for node in own if fnmatch(node.path, pattern)] for pattern in VENDORS[driver].nodes]
        if not any(kinds):
            return gpu.kernel_driver not in VENDORS[driver].kernel_drivers
        return all(any(node.access == "granted" for node in nodes) for nodes in kinds if nodes)

    def _is_offered(self, device: DeviceFacts, runtime: str) -> bool:
        """To this service, whether or not it computes."""
        named = [name for name in self._facts.plan.requested if name not in VENDORS or not VENDORS[name].cpu]
        if device.type != "gpu" or device.software or (named and "auto" not in named and runtime not in named):
            return False
        cards = [gpu for gpu in self._facts.gpus if gpu.could_be(device)]
        return not cards or any(runtime not in VENDORS or self._can_reach(gpu, runtime) for gpu in cards)

    def _is_of_its_maker(self, device: DeviceFacts) -> bool:
        return any(gpu.vendor in self._makers and gpu.could_be(device) for gpu in self._facts.gpus)

    def _with_opencl(self) -> Stage:
        facts = self._facts
        offers = [[d for d in each.devices if self._is_offered(d, each.runtime)] for each in facts.platforms]
        if self._makers:
            offers = [list(filter(self._is_of_its_maker, devices)) for devices in offers]
        working = each_card_once([device for device in devices if device.usable] for devices in offers)
        if not working:
            untried = any(device.kernel == "unchecked" for devices in offers for device in devices)
            unseen = next((each.reason for each in facts.unchecked if untried), "")
            return Stage(COMPUTE, unseen=unseen) if unseen else Stage(COMPUTE, lacks=[self._why_no_device()])
        lacks = [*self._diversions([device for devices in offers for device in devices]), *self._too_few(len(working))]
        return Stage(COMPUTE, [device.name for device in working], lacks)

    def _diversions(self, offered: Sequence[DeviceFacts]) -> Iterator[Finding]:
        """A program takes the first GPU of whichever loader it opens."""
        errors = [each for each in self._facts.findings if each.severity == ERROR]
        yield from (each for each in errors if each.code in _DIVERSIONS)
        by_label = {(each.name, each.pci_address): each for each in sorted(offered, key=lambda each: each.usable)}
        for loader in (each for each in self._facts.loaders if each.names and not each.error):
            listed = ((device.name, device.pci_address) for each in loader.platforms for device in each.devices)
            first = next((by_label[label] for label in listed if label in by_label), None)
            if not first:
                yield from (each for each in errors if each.code == "loaders_disagree")
            elif first.kernel == "failed":
                failures = (each for each in errors if (each.code, each.subject) == ("kernel_failed", first.label))
                yield from (self._root(each) for each in failures)

    def _with_cuda(self) -> Stage:
        cards = [gpu for gpu in self._facts.gpus if gpu.vendor == "nvidia"]
        shut = {gpu.pci_address for gpu in cards if not self._can_reach(gpu, "nvidia")}
        cause, offered = self._obstacle({"nvidia"}), self._facts.nvidia.cuda_gpus
        if offered is None:
            working = [] if cause else [gpu.pci_address for gpu in cards if gpu.pci_address not in shut]
        else:
            working = [address for address in offered if address not in shut]
        if working:
            unseen = next((each.reason for each in self._facts.unchecked if each.subject == CUDA), "")
            return Stage(COMPUTE, list(map(self._label, working)), list(self._too_few(len(working))), unseen)
        fix = "Install NVIDIA's driver with libcuda.so.1, and check CUDA_VISIBLE_DEVICES."
        return Stage(
            COMPUTE, lacks=[cause or Finding("nvidia", "CUDA offers no GPU.", (), fix, ERROR, "no_gpu_device")]
        )

    def _too_few(self, working: int) -> Iterator[Finding]:
        """A service that was given only some of the nodes is not held to all of the host's GPUs."""
        at_most = working + len(self._facts.untried_gpus)
        if at_most < self._need.gpus and all(node.access == "granted" for node in self._facts.nodes):
            message = f"It would get {working} of the {self._need.gpus} GPUs that are expected."
            cause = self._obstacle({gpu.vendor for gpu in self._facts.gpus})
            fix = cause.fix if cause else "Bring the host in line, or change opencl_expect for its group."
            yield Finding("gpus", f"{message} {cause.message}" if cause else message, (), fix, ERROR, _UNMET)

    def _video(self, stage: str) -> Stage:
        cards = {gpu.pci_address: gpu for gpu in self._facts.gpus}
        asked = [
            each
            for each in self._facts.video
            if each.api != NVDEC or self._can_reach(cards[each.pci_address], "nvidia")
            if not self._makers or cards[each.pci_address].vendor in self._makers
        ]
        able, wanted = [each for each in asked if each.formats(stage)], self._need.formats(stage)
        lacking = [name for name in wanted if not any(name in each.formats(stage) for each in able)]
        labels = [self._label(each.pci_address) for each in able]
        if able and not lacking:
            only_video = COMPUTE not in self._need.stages and not self._facts.means_opencl
            return Stage(stage, labels, list(self._too_few(self._facts.working_count)) if only_video else ())
        for each in asked:
            if each.fault == "untried" or (stage != DECODE and each.encode_fault == "untried"):
                return Stage(stage, labels, unseen=f"The GPU at {each.pci_address} could not be asked: {each.error}.")
        if not able:
            return Stage(stage, lacks=[self._why_no_video(stage, asked)])
        offered = ", ".join(dict.fromkeys(name for each in able for name in each.formats(stage)))
        message = f"No GPU can {stage} {', '.join(lacking)}. The GPUs {stage} {offered}."
        fix = "Install a video driver that can, or change opencl_expect for its group."
        return Stage(stage, labels, [Finding(stage, message, (), fix, ERROR, _UNMET)])

    def _label(self, address: str) -> str:
        names = (gpu.name for gpu in self._facts.gpus if gpu.pci_address == address)
        return next(names, None) or f"the GPU at {address}"

    def _root(self, finding: Finding) -> Finding:
        """A symptom shares the fix of its cause."""
        causes = (each for each in self._facts.findings if each.code == finding.cause and each.fix == finding.fix)
        return next((each for each in causes if each is not finding), finding)

    def _meant(self) -> set[str]:
        """The vendors whose faults best explain a lack."""
        cards = [gpu for gpu in self._facts.gpus if not is_integrated(gpu)] or self._facts.gpus
        return self._makers or {gpu.vendor for gpu in cards}

    def _obstacle(self, vendors: Collection[str]) -> Finding | None:
        found = (each for each in self._facts.findings if each.blocks in vendors and each.severity == ERROR)
        return next(map(self._root, found), None)

    def _why_no_device(self) -> Finding:
        findings, meant = self._facts.findings, {*self._meant(), "*"}
        errors = [each for each in findings if each.severity == ERROR]
        symptoms = sorted(
            (each for each in errors if each.code == "no_gpu_device"), key=lambda e: e.subject not in meant
        )
        steering = [each for each in findings if each.code == "environment_override" and each.blocks]
        others = [each for each in findings if each.code in _OF_NO_VENDOR]
        found = [*steering, *map(self._root, symptoms), self._obstacle(meant), self._obstacle(VENDORS), *others]
        fix = "Run the playbook gpuhost.opencl.audit on this host."
        unexplained = Finding("OpenCL", "OpenCL offers no GPU that computes.", (), fix, ERROR, "no_gpu_device")
        return next(filter(None, found), unexplained)

    def _why_no_video(self, stage: str, asked: Sequence[Video]) -> Finding:
        findings = self._facts.findings
        own = [each for each in findings if each.code.startswith("video_") and each.code != "video_firmware_missing"]
        # A GPU whose libraries are there was more likely meant for video than one that never had them.
        equipped = {each.pci_address for each in asked if not (each.error or "").endswith("is not installed")}
        makers = self._makers or {gpu.vendor for gpu in self._facts.gpus if gpu.pci_address in equipped}
        meant = {*makers, *(gpu.pci_address for gpu in self._facts.gpus if gpu.vendor in makers)}
        own.sort(key=lambda each: (each.code == "video_driver_missing", each.subject not in meant))
        shut = (
            self._obstacle({"nvidia"})
            if len(asked) < len(self._facts.video) and not self._makers - {"nvidia"}
            else None
        )
        found = [*map(self._root, own), shut, *(each for each in findings if each.code == "no_gpu_fitted")]
        said = "; ".join(f"{each.pci_address}: {each.error}" for each in asked if each.error)
        fix = "Provision the host with opencl_video=true, or declare only the stages that the service needs."
        unexplained = Finding(
            stage, f"No GPU can {stage} video. {said}".strip(), (), fix, ERROR, "video_driver_missing"
        )
        return replace(next(filter(None, found), unexplained), severity=ERROR)
