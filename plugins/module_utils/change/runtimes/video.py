"""Plan the libraries with which the planned GPUs decode and encode."""

from __future__ import annotations

from typing import Iterator, Sequence

from ...errors import Refusal
from ...model import versions
from ...vendors import nvidia
from ...vendors.intel_video import needs_i965
from ..context import PlanningContext
from ..steps import ChangePackages, Step
from .nvidia_driver import open_components


def _makers(context: PlanningContext, vendor: str) -> list[str]:
    """Mesa's runtime serves any maker's GPU, and only Intel's then has a video driver that is not Mesa's."""
    if vendor not in ("mesa", "intel"):
        return [vendor]
    own = (
        "i965" if needs_i965(gpu.device_id) else "intel" for gpu in context.case.fitted(vendor) if gpu.vendor == "intel"
    )
    return [*own, *("mesa" for gpu in context.case.fitted(vendor) if gpu.vendor != "intel")] or [vendor]


def _plan_nvidia_video(context: PlanningContext, coming: Sequence[ChangePackages]) -> Iterator[Step]:
    """They are a part of the driver, and must be of its very version."""
    host, packages = context.host, context.manager.nvidia
    if any(step.reboot and any(map(packages.is_driver_part, step.request.install)) for step in coming):
        return  # A new driver comes with them.
    if any(not runtime.package for runtime in host.runtimes_of("nvidia")):
        context.notes.append(
            "No package owns NVIDIA's driver, so its video libraries must come from where it came from: NVIDIA's "
            "installer, or the container engine with the capability video."
        )
        return
    names, driver = (
        context.manager.video_driver("nvidia", host),
        nvidia.library_version(host) or host.machine.nvidia_module,
    )
    brought = {name for step in coming for name in (step.effects.installed if step.effects else step.request.install)}
    yield from open_components(context, names)
    for step in context.install([name for name in names if name not in brought], driver or ""):
        incoming = step.effects.installed if step.effects else {}
        others = {versions.upstream(incoming[name]) for name in step.request.install if name in incoming} - {driver}
        if driver and others:
            raise Refusal(
                f"NVIDIA's video libraries are on offer at {', '.join(sorted(others))}, and the driver is {driver}. "
                "Installing them would change the driver under running work. Upgrade the driver and reboot first."
            )
        yield step


def _on_offer(context: PlanningContext, name: str) -> str:
    """Of the names that repositories have for one package, that which is installed, or else can be."""
    names = context.manager.equivalents(name)
    installed = (each for each in names if not context.missing([each]))
    offered = (each for each in names if len(names) > 1 and context.available(each) is not None)
    return next(installed, None) or next(offered, name)


def plan_video(context: PlanningContext, earlier: Sequence[Step]) -> Iterator[Step]:
    """`earlier` are the steps that install the runtimes."""
    makers = dict.fromkeys(maker for vendor in context.case.plan.gpu_vendors for maker in _makers(context, vendor))
    if "nvidia" in makers:
        yield from _plan_nvidia_video(context, [step for step in earlier if isinstance(step, ChangePackages)])
    others = (maker for maker in makers if maker != "nvidia")
    names = [name for maker in others for name in context.manager.video_driver(maker, context.host)]
    full = context.manager.video_driver("intel", context.host, encode=True)[-1]
    if "intel" in makers and full not in names and context.missing(names):
        context.notes.append(f"Intel's free video driver lacks some encoders. To encode, install {full} in its place.")
    yield from context.install([_on_offer(context, name) for name in names])
