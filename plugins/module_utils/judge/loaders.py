"""Rules about the ICD loaders, and the variables that steer them."""

from __future__ import annotations

from typing import Iterator

from ..model import versions
from ..model.finding import ERROR, WARNING, Finding
from ..model.snapshot import LOADER_NAMES, Loader, Override, Snapshot
from . import clients, fixes
from .rule import EVERY_VENDOR, NO_VARIABLES, Case, following, rule


def _reachable(host: Snapshot) -> list[Loader]:
    return [loader for loader in host.loaders if loader.on_linker_path]


def _role(loader: Loader) -> str:
    wins = f"wins {' and '.join(loader.names)}" if loader.names else "is shadowed"
    return f"{loader.path} ({loader.kind}, {loader.package or 'no package'}) {wins}"


def _by_library_path(host: Snapshot) -> bool:
    return any(override.name == "LD_LIBRARY_PATH" for override in host.overrides)


def one_loader(host: Snapshot) -> str:
    """How to make the distribution's loader win both names."""
    if not any(loader.from_distribution for loader in _reachable(host)):
        return fixes.install_loader(host)
    return (
        "Take the other loader's folder out of LD_LIBRARY_PATH."
        if _by_library_path(host)
        else fixes.prefer_loader(host)
    )


def _fix_for_second_loader(host: Snapshot, other: Loader) -> str:
    """Where the distribution's loader wins already, the other must go. ldconfig reads only names like lib*."""
    winners = [loader for loader in host.loaders if loader.names]
    if other.names or other.from_distribution or not all(loader.from_distribution for loader in winners):
        return one_loader(host)
    folder, _slash, name = other.path.rpartition("/")
    return f"{fixes.sudo('mv', other.path, f'{folder}/disabled-{name}')} && sudo ldconfig"


def newer_loader(host: Snapshot, loader: Loader) -> str:
    if loader.from_distribution and loader.package:
        return f"Upgrade {loader.package}; if this release has no newer one, upgrade the release."
    return one_loader(host)


@rule(ERROR, repaired=True)
def loader_missing(case: Case) -> Iterator[Finding]:
    """Runtimes are registered or planned, and no usable `libOpenCL.so.1` is on the linker path.

    Seen as: `libOpenCL.so.1: cannot open shared object file`.
    Evidence: The loaders found elsewhere, or why the one that was found does not work.
    Fix: Install the distribution's ocl-icd.
    """
    host, name = case.host, LOADER_NAMES[0]
    for loader in host.loaders:
        failure = loader.listing.failure
        if loader.names and failure and failure.kind in ("unloadable", "refused"):
            message = f"{loader.names[0]} resolves to {loader.path}, which is not a working loader."
            fix = fixes.reinstall(host, loader.package) if loader.package else one_loader(host)
            yield Finding(loader.names[0], message, [failure.detail], fix, blocks=EVERY_VENDOR)
    if not host.loader and (host.icds or case.plan.vendors):
        packaged = fixes.packages(host).loader
        fix = fixes.prefer_loader(host) if host.packaged_loader else fixes.restore(host, packaged)
        yield Finding(
            name,
            f"There is no {name}, so programs that use OpenCL cannot start.",
            [f"{name} is not on the linker path", *(f"found elsewhere: {loader.path}" for loader in host.loaders)],
            fix,
            blocks=EVERY_VENDOR,
        )


@rule(WARNING)
def multiple_loaders(case: Case) -> Iterator[Finding]:
    """A second loader, usually a CUDA toolkit's, takes a name from the distribution's.

    Loaders order platforms and read variables differently. One that is shadowed for both names does no harm.

    Evidence: Each loader on the linker path, its package, and the names that resolve to it.
    Fix: Let the distribution's loader win both names.
    """
    loaders = _reachable(case.host)
    winners = [loader for loader in loaders if loader.names]
    if len(loaders) > 1 and (len(winners) > 1 or not all(loader.from_distribution for loader in winners)):
        yield Finding(
            winners[0].path,
            f"{len(loaders)} loaders are on the linker path, and {_role(winners[0])}.",
            [_role(loader) for loader in loaders],
            one_loader(case.host),
            provision=None if _by_library_path(case.host) else NO_VARIABLES,
        )


@rule(ERROR)
def loaders_disagree(case: Case) -> Iterator[Finding]:
    """Two loaders offer different devices, so `clinfo` can show a GPU that the application never gets.

    Seen as: `clinfo` lists the GPU, and OpenCV's `haveOpenCL()` is false or it picks the CPU.
    Evidence: What each loader lists.
    Fix: Register each runtime with one clean file, not through `OCL_ICD_FILENAMES`, which ocl-icd ignores.
    """
    answered = [loader for loader in _reachable(case.host) if not loader.listing.failure]
    first = next(iter(answered), None)
    other = next((each for each in answered if first and each.listing.offered != first.listing.offered), None)
    if not first or not other:
        return
    disputed = sorted({identity[0] for _platform, identity in first.listing.offered ^ other.listing.offered})
    by_variable = (first.plain_listing or first.listing).offered == (other.plain_listing or other.listing).offered
    cause = next((finding for finding in case.earlier if finding.code in ("icd_missing", "icd_malformed")), None)
    finding = Finding(
        first.path,
        f"Only some loaders offer {', '.join(disputed)}: which device a program gets depends on how it opens OpenCL.",
        [f"{_role(loader)} and lists {loader.listing}" for loader in answered],
        f"unset {' '.join(case.host.steering)}" if by_variable else _fix_for_second_loader(case.host, other),
    )
    yield following(cause, finding) if cause else finding


@rule(WARNING)
def loader_too_old(case: Case) -> Iterator[Finding]:
    """The loader exports an older API than a planned runtime offers, so programs cannot call the newer functions.

    Seen as: `undefined symbol: clCreateBufferWithProperties`, `version 'OPENCL_3.0' not found`; `clinfo`'s note that
    `your OpenCL library only supports OpenCL 2.1`.
    Evidence: Both versions.
    Fix: Use a newer loader.
    """
    staying = [each for each in case.host.registered if case.plan.wants(each) or not case.plan.vendors]
    platforms = [platform for each in staying for platform in each.listing.platforms if platform.devices]
    newest = max(platforms, key=lambda platform: versions.parse(platform.version)[:2], default=None)
    for loader in case.host.loaders:
        if newest and loader.names and () < loader.api < versions.parse(newest.version)[:2]:
            yield Finding(
                loader.path,
                f"{loader.path} exports OpenCL {versions.show(loader.api)}, which is older than {newest.name} offers.",
                [_role(loader), f"{newest.name} offers {newest.version}"],
                newer_loader(case.host, loader),
            )


@rule(WARNING)
def header_mismatch(case: Case) -> Iterator[Finding]:
    """The system's headers declare a newer API than the loader exports, so code compiles and then does not link.

    Seen as: `undefined reference to 'clCreateCommandQueueWithProperties'`.
    Evidence: The header, and the loader that `-lOpenCL` gets.
    Fix: Use a newer loader, or define `CL_TARGET_OPENCL_VERSION`.
    """
    host, headers = case.host, case.host.development
    loader = next((each for each in host.loaders if LOADER_NAMES[1] in each.names), host.loader)
    if headers.header and loader and () < loader.api < headers.header_api:
        declared, exported = versions.show(headers.header_api), versions.show(loader.api)
        yield Finding(
            headers.header,
            f"{headers.header} declares OpenCL {declared}, and the loader exports only {exported}.",
            [_role(loader)],
            f"Compile with -DCL_TARGET_OPENCL_VERSION={exported.replace('.', '')}0, or: {newer_loader(host, loader)}",
        )


def _effects(host: Snapshot, override: Override) -> list[str]:
    dead = [f"{icd.file or 'it'} {icd.detail}" for icd in host.icds if icd.variable == override.name and icd.fault]
    changed = [
        f"{loader.path} lists {loader.listing} with the variables, and {loader.plain_listing} without"
        for loader in host.loaders
        if loader.plain_listing and override.value is not None and str(loader.plain_listing) != str(loader.listing)
    ]
    return [*override.effects, *dead, *changed]


def _removal(override: Override) -> str:
    places = " and ".join(override.set_in)
    return (
        f"Remove it from {places}."
        if places
        else f"unset {override.name}  # in the image, unit or shell that exports it"
    )


def _client_diverted(host: Snapshot, override: Override) -> Iterator[Finding]:
    """A value that takes a GPU is the very way to make a client strict. One that a shell computes cannot be judged."""
    if not host.loader or not host.loader.listing.gpus:
        return
    here = override.value is not None
    for value in [override.value or ""] if here else [each for each in override.written if "$" not in each]:
        effect = clients.diversion(override.name, value, host.loader.listing.platforms)
        if effect:
            yield Finding(
                override.name,
                f"With {override.name}={value}, {effect}." + ("" if here else " Other sessions than this one have it."),
                [f"{host.loader.path} lists {host.loader.listing}", *(f"set in {place}" for place in override.set_in)],
                _removal(override),
                severity=ERROR if here else WARNING,
            )
            return


@rule(WARNING)
def environment_override(case: Case) -> Iterator[Finding]:
    """A variable such as `OCL_ICD_VENDORS`, `OCL_ICD_FILENAMES` or `CUDA_VISIBLE_DEVICES` steers OpenCL.

    A shell and a service seldom have the same variables, so they may see different devices. `LD_LIBRARY_PATH` counts
    when it changes which loader or runtime is found.

    `OPENCV_OPENCL_DEVICE`, `OPENCV_OPENCL_RUNTIME`, `PYOPENCL_CTX` and `PYOPENCL_TEST` count only where they keep
    their client off a GPU that is on offer. That is an error for a process that has the variable.

    Seen as: It works in a terminal, and not under systemd or cron.
    Evidence: The value, the files that set it, its dead entries, and each loader's list with and without it.
    Fix: Remove the variable where it is set.
    """
    host = case.host
    hides = any(each.plain_listing and each.plain_listing.offered - each.listing.offered for each in host.loaders)
    for override in host.overrides:
        if override.for_one_client:
            yield from _client_diverted(host, override)
            continue
        name, places = override.name, " and ".join(override.set_in)
        origin = f"set in {places}" if places else "inherited, and set in no login file"
        here = override.value is not None
        yield Finding(
            name,
            f"{name} is {origin}. Processes with and without it may see different devices.",
            [f"{name}={override.value}" if here else "not set in this session", *_effects(host, override)],
            _removal(override),
            blocks=EVERY_VENDOR if hides and here else None,
        )
