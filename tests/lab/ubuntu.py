"""A lab host that poses as Ubuntu, with stand-ins for Ubuntu's and the vendors' packages.

The names, versions and relations are the real ones. The runtimes inside are the lab's made-up ones.
"""

from dataclasses import replace
from pathlib import PurePath

from lab import hardware
from lab.hardware import LIB, VENDORS
from lab.repository import Repository, Server

CODENAMES = {"20.04": "focal", "22.04": "jammy", "24.04": "noble", "26.04": "resolute"}
KERNEL = "6.8.0-50-generic"


class Ubuntu:
    """Starts with applications and PoCL, and no GPU runtime. Call `archive.publish()` once it is stocked."""

    def __init__(self, host, release):
        self.host, self.codename = host, CODENAMES[release]
        self.server = Server(host)
        hardware.pretend_to_be(host, "ubuntu", release, self.codename, KERNEL)
        hardware.keep_rusticl(host)
        host.sh("dpkg --purge mesa-opencl-icd")
        host.forget_apt_lists()
        host.write("/etc/apt/sources.list", f"deb {self.server.url}/ubuntu {self.codename} main\n")
        self.archive = Repository(self.server, "ubuntu", "Ubuntu", self.codename)
        self.archive.add(f"linux-headers-{KERNEL}", "6.8.0-50.51")

    def runtime(self, card, *flags):
        """A made-up runtime's library, to put in a package."""
        library = f"/opt/stock/{card.bus}/{PurePath(card.library).name}"
        hardware.install_runtime(self.host, replace(card, library=library), *flags, register=False)
        return PurePath(library)

    def stock_nvidia(self, repository, card, series, *versions, common=None):
        """One branch, such as 535-server. Its runtime offers the card once a kernel module is loaded."""
        library = self.runtime(card, '-DNEEDS="/proc/driver/nvidia/version"')

        def only_one(role):
            return {"Provides": role, "Conflicts": role, "Replaces": role}

        for version in versions:
            full = f"{version}-0ubuntu1"
            files = {
                f"{LIB}/libnvidia-opencl.so.{version}": library,
                f"{LIB}/libnvidia-opencl.so.1": f"-> libnvidia-opencl.so.{version}",
                f"{VENDORS}/nvidia.icd": "libnvidia-opencl.so.1\n",
            }
            compute = f"libnvidia-compute-{series}"
            relations = only_one("libnvidia-compute") | {"Provides": "libnvidia-compute, opencl-icd"}
            relations |= {"Depends": f"{common} (<= {version}-1), {common} (>= {version})"} if common else {}
            repository.add(compute, full, files, **relations)
            for name in ("nvidia-utils", "libnvidia-encode", "libnvidia-decode"):
                repository.add(f"{name}-{series}", full, Depends=f"{compute} (= {full})", **only_one(name))
            for kind in ("", "-open"):
                module = f"nvidia-dkms-{series}{kind}"
                repository.add(module, full, **only_one("nvidia-dkms-kernel"))
                repository.add(
                    f"nvidia-headless-{series}{kind}", full, Depends=f"{compute} (= {full}), {module} (= {full})"
                )

    def stock_signed(self, card, number, version):
        """One update of the archive: kernel 6.8.0-NUMBER, a driver of 580-server, and the signed module for the two."""
        kernel, own, full = f"6.8.0-{number}-generic", f"6.8.0-{number}.{number}", f"{version}-0ubuntu1"
        add, common, modules = self.archive.add, "nvidia-kernel-common-580-server", "linux-modules-nvidia-580-server"
        driver = f"{common} (<= {version}-1), {common} (>= {version})"
        self.stock_nvidia(self.archive, card, "580-server", version, common=common)
        add(common, full)
        add(f"linux-image-{kernel}", own, {f"/boot/vmlinuz-{kernel}": ""})
        add(f"linux-modules-extra-{kernel}", own, Depends=f"linux-image-{kernel}")
        add(f"linux-headers-{kernel}", own, {f"/usr/lib/modules/{kernel}/build/Makefile": ""})
        add("linux-image-generic", own, Depends=f"linux-image-{kernel}, linux-modules-extra-{kernel}")
        add("linux-headers-generic", own, Depends=f"linux-headers-{kernel}")
        add("linux-generic", own, Depends=f"linux-image-generic (= {own}), linux-headers-generic (= {own})")
        folder = f"/usr/lib/modules/{kernel}/kernel/nvidia-580srv"
        parts = {f"linux-signatures-nvidia-{kernel}": "ko.sig", f"linux-objects-nvidia-580-server-{kernel}": "o"}
        for name, ending in parts.items():
            add(name, own, {f"{folder}/bits/nvidia.{ending}": ""})
        needs = ", ".join([f"linux-image-{kernel}", *(f"{name} (= {own})" for name in parts), driver])
        add(f"{modules}-{kernel}", own, {f"{folder}/nvidia.ko.zst": ""}, Depends=needs)
        provides = f"nvidia-dkms-580-server (= {full}), nvidia-prebuilt-kernel"
        add(f"{modules}-generic", own, Depends=f"{modules}-{kernel} (= {own}), {driver}", Provides=provides)
        self.archive.publish()
        self.host.sh("apt-get update")

    def stock_cuda(self, repository, version):
        """With CUDA's real loader, which the packages put ahead of the distribution's."""
        hardware.install_cuda_loader(self.host)
        self.host.sh(f"mv {hardware.CUDA}/libOpenCL.so.1 /opt/cuda-loader")
        self.host.sh("rm -r /usr/local/cuda /etc/ld.so.conf.d/000_cuda.conf; ldconfig")
        files = {
            f"/usr/local/cuda-{version}/bin/nvcc": "#!/bin/sh\n",
            f"/usr/local/cuda-{version}/lib64/libOpenCL.so.1": PurePath("/opt/cuda-loader"),
            "/etc/ld.so.conf.d/000_cuda.conf": f"/usr/local/cuda-{version}/lib64\n",
        }
        repository.add(f"cuda-toolkit-{version.replace('.', '-')}", f"{version}.2-1", files)

    def stock_intel(self, repository, card, version, legacy=""):
        """`legacy` is the end of the package's name, if it is the legacy one."""
        suffix = "_legacy1" if legacy else ""
        path = f"{LIB}/intel-opencl/libigdrcl{suffix}.so"
        files = {path: self.runtime(replace(card, library=path)), f"{VENDORS}/intel{suffix}.icd": f"{path}\n"}
        repository.add(f"intel-opencl-icd{legacy}", version, files, Provides="opencl-icd")

    def stock_rocm(self, repository, card, version):
        """It provides no opencl-icd, and its script writes an ICD file that no package owns, named for the build."""
        folder = f"/opt/rocm-{version}/lib"
        register = (
            f"echo libamdocl64.so >{VENDORS}/amdocl64_{version.replace('.', '0')}_99.icd; "
            f"echo {folder} >/etc/ld.so.conf.d/10-rocm-opencl.conf; ldconfig"
        )
        repository.add("rocm-opencl", f"2.0.0.{version}-99", {f"{folder}/libamdocl64.so": self.runtime(card)}, register)
        repository.add("rocm-opencl-runtime", f"{version}.99", Depends=f"rocm-opencl (= 2.0.0.{version}-99)")

    def reboot(self, card, driver_version):
        """What a reboot would change."""
        self.host.sh("rm -rf /run/gpuhost-opencl")
        hardware.fit(self.host, replace(card, driver="nvidia"))
        hardware.load_nvidia_module(self.host, driver_version)
