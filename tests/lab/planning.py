"""Made-up hosts for the planners and the rules, with no root and no lab: a snapshot, and apt's answers."""

from dataclasses import dataclass, field, replace

from ansible_collections.gpuhost.opencl.plugins.module_utils.change.configuration import Configuration
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.context import PlanningContext
from ansible_collections.gpuhost.opencl.plugins.module_utils.change.parts import plan_parts
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts.layout import describe
from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rule import Case
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import snapshot as model
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.plan import Plan
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.settings import ChangeSettings
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import managers
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.transaction import Effects

VENDORS, LIB = model.VENDORS_FOLDER, "/usr/lib/x86_64-linux-gnu"
UBUNTU = model.System("ubuntu", "24.04", "debian", "x86_64", "6.8.0-50-generic")
DEBIAN = model.System("debian", "12", "debian", "x86_64", "6.1.0-30-cloud-amd64", "bookworm")
VENDOR_IDS = {"nvidia": "10de", "intel": "8086", "amd": "1002"}
PLATFORMS = {"nvidia": "NVIDIA CUDA", "intel": "Intel(R) OpenCL Graphics", "pocl": "Portable Computing Language"}
CPU = model.Device("cpu-skylake", "cpu", kernel="passed")


def card(vendor, device_id, driver, bus=1):
    return model.Gpu(f"0000:{bus:02x}:00.0", vendor, VENDOR_IDS[vendor], device_id, driver)


def device(gpu, **fields):
    usual = {"vendor_id": gpu.vendor_id, "pci_address": gpu.pci_address, "kernel": "passed"}
    return model.Device(f"GPU {gpu.device_id}", "gpu", **{**usual, **fields})


def package(name, version="1", source=None, status="installed", **fields):
    return model.Package(name, version, source or name, status, **fields)


@dataclass(frozen=True)
class MadeUpHost:
    """It starts with a loader and nothing else. Each method gives a host with something more."""

    system: model.System = UBUNTU
    gpus: tuple = ()
    runtimes: tuple = ()
    icds: tuple = ()
    packages: tuple = (package("ocl-icd-libopencl1", source="ocl-icd"), package("clinfo"))
    overrides: tuple = ()
    other_loaders: tuple = ()
    stranded: tuple = ()
    more: dict = field(default_factory=dict)
    """Further fields of the snapshot."""
    machine: model.Machine = field(default_factory=model.Machine)
    configuration: Configuration = field(default_factory=Configuration)

    def fit(self, *gpus):
        return replace(self, gpus=(*self.gpus, *gpus))

    def install(self, *packages):
        return replace(self, packages=(*self.packages, *packages))

    def configure(self, **fields):
        return replace(self, configuration=replace(self.configuration, **fields))

    def register(self, name, entry, **fields):
        icd = model.Icd(entry, f"{VENDORS}/{name}.icd", **fields)
        host = self.configure(files={**self.configuration.files, icd.file: f"{entry}\n".encode()})
        if icd.fault == "malformed":
            host = self.configure(files={**self.configuration.files, icd.file: f"{entry}\r\n".encode()})
        return replace(host, icds=(*self.icds, icd))

    def runtime(self, vendor, *devices, name=None, platform=None, owner=None, version=None, registered=True):
        name = name or vendor
        listing = model.Listing([model.Platform(platform or PLATFORMS.get(vendor, name), devices=devices)])
        runtime = model.Runtime(f"{LIB}/lib{name}.so", f"lib{name}.so", vendor, owner, version, listing)
        host = replace(self, runtimes=(*self.runtimes, runtime))
        fields = {"library": runtime.library, "vendor": vendor, "package": owner}
        return host.register(name, runtime.entry, **fields) if registered else host

    def pocl(self):
        parts = package("pocl-opencl-icd", source="pocl", provides=["opencl-icd"]), package("libpocl2", source="pocl")
        return self.install(*parts).runtime("pocl", CPU, owner="pocl-opencl-icd")

    def nvidia(self, *offered, version="580.95.05"):
        """Ubuntu's driver, loaded, with its device nodes."""
        branch = version.partition(".")[0]
        compute = package(f"libnvidia-compute-{branch}", version, provides=["opencl-icd"])
        nodes = [model.Node(f"/dev/nvidia{name}", mode=0o666) for name in ("ctl", "0", "-uvm")]
        host = replace(self, machine=replace(self.machine, nvidia_module=version, nodes=nodes))
        host = host.install(compute, package(f"nvidia-dkms-{branch}", version))
        return host.runtime("nvidia", *map(device, offered), owner=compute.name, version=version)

    @property
    def snapshot(self):
        loaded = {icd.library for icd in self.icds}
        platforms = [own for each in self.runtimes if each.library in loaded for own in each.listing.platforms]
        listing = model.Listing(sorted(platforms, key=lambda each: all(d.type != "gpu" for d in each.devices)))
        loader = model.Loader(
            f"{LIB}/libOpenCL.so.1", "ocl-icd", model.LOADER_NAMES, package="ocl-icd-libopencl1", listing=listing
        )
        return model.Snapshot(
            self.system,
            replace(self.machine, gpus=self.gpus),
            loaders=[loader, *self.other_loaders],
            icds=self.icds,
            runtimes=self.runtimes,
            overrides=self.overrides,
            packages=self.packages,
            **self.more,
        )

    def facts(self, vendors="auto"):
        return describe(self.snapshot, vendors.split(","))

    def plan(self, vendors="auto", parts="runtime purge", *, archive=None, dry_run=False, purge=None, **settings):
        """The steps and the notes. `purge` is the purge's own plan."""
        context = PlanningContext(
            case=Case(self.snapshot, Plan(())),
            configuration=self.configuration,
            settings=ChangeSettings(**settings),
            dry_run=dry_run,
            manager=managers.of(self.system),
            simulator=archive or Archive(),
            planned_device_works=lambda case: any(map(case.usable_from, case.plan.vendors)),
            stranded=lambda _leaving, _plan: self.stranded,
        )
        requested = {part: ((purge if part == "purge" else None) or vendors).split(",") for part in parts.split()}
        return Planned(plan_parts(context, parts.split(), requested), context.notes)


@dataclass
class Planned:
    steps: list
    notes: list

    @property
    def said(self):
        return [step.summary() for step in self.steps]

    @property
    def installs(self):
        return [name for step in self.steps if hasattr(step, "request") for name in step.request.install]

    def content(self, name):
        """Of the one file that is written with this in its path."""
        (file,) = [step.file for step in self.steps if hasattr(step, "file") and name in step.file.path]
        return file.content.decode()


@dataclass
class Archive:
    """A simulator that has every package, unless it is told otherwise."""

    version: str = "580.95.05-1"
    lacks: tuple = ()
    brings: dict = field(default_factory=dict)
    """What a request also installs, by name and version."""
    takes: tuple = ()
    """What a request also removes."""
    lists: tuple = ()
    unfinished: str | None = None
    key: bytes = b""
    fetched: list = field(default_factory=list)

    def stage(self, file):
        pass

    def simulate(self, request):
        if set(request.install) & set(self.lacks):
            raise Refusal(f"apt cannot do this: {request}")
        installed = dict.fromkeys(
            [*request.install, *([request.stand_in.name] if request.stand_in else [])], self.version
        )
        if any(name.startswith(("nvidia-headless", "nvidia-driver")) for name in request.install):
            installed["libnvidia-compute"] = self.version
        return Effects({**installed, **self.brings}, [*request.purge, *self.takes])

    def brings_runtime(self, effects):
        return any("opencl-icd" in name or "compute" in name for name in effects.installed)

    def names_starting(self, prefix):
        return [name for name in self.lists if name.startswith(prefix)]

    def fetch(self, url, login):
        self.fetched.append((url, login))
        return self.key

    def obstacle(self, own):
        return self.unfinished


H100, T4 = card("nvidia", "2330", "nvidia"), card("nvidia", "1eb8", "nvidia")
HEALTHY = MadeUpHost().fit(H100).nvidia(H100)
