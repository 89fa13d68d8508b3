"""Made-up hardware for a lab host: PCI devices, and runtimes that say they drive them. No GPU is involved."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from lab import downloads

VENDORS = "/etc/OpenCL/vendors"
LIB = "/usr/lib/x86_64-linux-gnu"
CUDA = "/usr/local/cuda/lib64"


@dataclass(frozen=True)
class Card:
    name: str
    vendor_id: str
    device_id: str
    driver: str | None
    bus: int
    platform: str = ""
    library: str = ""
    icd_file: str = ""

    @property
    def address(self):
        return f"0000:{self.bus:02x}:00.0"

    @property
    def entry(self):
        return self.library.removeprefix(f"{LIB}/") if self.library.count("/") == 4 else self.library


NVIDIA = Card("Stand-in H100", "10de", "2330", "nvidia", 1, "NVIDIA CUDA", f"{LIB}/libnvidia-opencl.so.1", "nvidia.icd")
INTEL = Card(
    "Stand-in Xe",
    "8086",
    "9a49",
    "i915",
    2,
    "Intel(R) OpenCL Graphics",
    f"{LIB}/intel-opencl/libigdrcl.so",
    "intel.icd",
)
AMD = Card(
    "gfx1100",
    "1002",
    "744c",
    "amdgpu",
    5,
    "AMD Accelerated Parallel Processing",
    f"{LIB}/libamdocl64.so",
    "amdocl64.icd",
)
CLOVER = replace(AMD, name="AMD Radeon", platform="Clover", library="/opt/libMesaOpenCL.so.1", icd_file="mesa.icd")
ASPEED = Card("Management display", "1a03", "2000", "ast", 3)

NODES = {
    "nvidia": ["/dev/nvidiactl", "/dev/nvidia{bus}", "/dev/nvidia-uvm"],
    "i915": ["/dev/dri/renderD{render}"],
    "amdgpu": ["/dev/dri/renderD{render}", "/dev/kfd"],
}


MESA_GPU = "Stand-in Mesa GPU"


def disguise_llvmpipe(host):
    """Mesa's software device, told to call itself a GPU. Its name gives it away."""
    host.sh("printf 'RUSTICL_ENABLE=llvmpipe\\nRUSTICL_DEVICE_TYPE=gpu\\n' >>/etc/environment")


def enable_llvmpipe(host):
    """The plain stand-in GPU: the same, under the name MESA_GPU."""
    disguise_llvmpipe(host)
    source = Path(__file__).with_name("renamed.c").read_text()
    compile_library(host, "/opt/librenamed.so", source, f'-DNAME="{MESA_GPU}"')
    host.sh("echo /opt/librenamed.so >>/etc/ld.so.preload")


def fit(host, card, **attributes):
    """Put the card on the PCI bus."""
    files = {
        "class": "0x030000",
        "vendor": f"0x{card.vendor_id}",
        "device": f"0x{card.device_id}",
        "revision": "0xa1",
        "numa_node": "0",
        "current_link_speed": "2.5 GT/s PCIe",
        "max_link_speed": "16.0 GT/s PCIe",
        "current_link_width": "16",
        "max_link_width": "16",
        **attributes,
    }
    script = [f"mkdir -p /sys/bus/pci/devices/{card.address}; cd /sys/bus/pci/devices/{card.address}"]
    script += [f"echo {shlex.quote(value)} >{name}" for name, value in files.items()]
    script += [f"ln -sfn ../../drivers/{card.driver} driver"] if card.driver else []
    for node in NODES.get(card.driver, ()):
        path = node.format(bus=card.bus, render=127 + card.bus)
        # Each is really /dev/zero, so that nothing can reach this machine's own devices.
        script += [f"mkdir -p /dev/dri; test -e {path} || mknod -m 666 {path} c 1 5"]
        script += [f"mkdir -p drm/{Path(path).name}"] if "render" in path else []
    host.sh("\n".join(script))


def load_nvidia_module(host, version):
    host.write(
        "/proc/driver/nvidia/version", f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {version}  Thu Jan 23\n"
    )


def pretend_to_be(host, distribution, release, codename="", kernel=None):
    host.write("/usr/lib/os-release", f'ID={distribution}\nVERSION_ID="{release}"\nVERSION_CODENAME={codename}\n')
    if kernel:
        host.sh(f"echo {kernel} >/run/osrelease; mount --bind /run/osrelease /proc/sys/kernel/osrelease")


def turn_on_secure_boot(host):
    host.write("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c", b"\x06\0\0\0\x01")


def compile_library(host, path, source, *flags):
    compiler = shlex.join(["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *flags])
    host.sh(f"mkdir -p {shlex.quote(str(Path(path).parent))}; {compiler}; ldconfig", stdin=source.encode())


def keep_rusticl(host):
    """Made-up runtimes are copies of it, which must outlast Mesa's package."""
    host.sh(f"test -d /opt/standin || install -D {LIB}/libRusticlOpenCL.so.1 /opt/standin/rusticl")


def install_runtime(host, card, *flags, register=True):
    """Give the card a runtime that no package owns. Needs the image GPU."""
    keep_rusticl(host)
    number = int(host.sh("ls /opt/standin | wc -l"))
    inner = f"/opt/standin/{number}.so"
    # The copy gets a soname of its own, or it would answer for the real Rusticl too.
    rename = f"s/libRusticlOpenCL/libStandIn{number:06d}/g"
    host.sh(f"sed {rename} /opt/standin/rusticl >{inner}")
    texts = {"INNER": inner, "PLATFORM": card.platform, "DEVICE": card.name}
    defines = [f'-D{name}="{text}"' for name, text in texts.items()]
    defines += [f"-DVENDOR_ID=0x{card.vendor_id}", f"-DBUS={card.bus}", f"-Wl,-soname,{Path(card.library).name}"]
    compile_library(host, card.library, Path(__file__).with_name("standin.c").read_text(), *defines, *flags)
    if register:
        host.write(f"{VENDORS}/{card.icd_file}", f"{card.entry}\n")


def install_idle_runtime(host, library, entry=None, prelude=""):
    """The smallest real ICD: it loads, and finds no hardware. `prelude` is C that runs when it is loaded."""
    source = f"""
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((constructor)) static void loaded(void) {{ {prelude} }}
        static int none(unsigned room, void *out, unsigned *count) {{ if (count) *count = 0; return -1001; }}
        void *clGetExtensionFunctionAddress(const char *name) {{ return none; }}
    """
    compile_library(host, library, source)
    host.write(f"{VENDORS}/{Path(library).name.partition('.')[0]}.icd", f"{entry or library}\n")


def install_khronos_loader(host, folder="/opt/khronos"):
    """Khronos's real loader, as Intel ships it, ahead of the distribution's."""
    host.unpack(downloads.from_wheel("intel-opencl-rt==2026.2.1", "libOpenCL.so.1"), folder)
    needs = ("libsvml.so", "libirng.so", "libimf.so", "libintlc.so.5")
    host.unpack(downloads.from_wheel("intel-cmplr-lib-rt==2026.2.1", *needs), folder)
    host.sh(f"echo {folder} >/etc/ld.so.conf.d/001_khronos.conf; ldconfig")


def install_cuda_loader(host):
    """The CUDA toolkit's real loader, ahead of the distribution's as the toolkit's packages put it."""
    wheel = downloads.installed_files("nvidia-cuda-opencl-cu12")
    host.write(f"{CUDA}/libOpenCL.so.1", wheel["nvidia/cuda_opencl/lib/libOpenCL.so.1"])
    host.sh(f"echo {CUDA} >/etc/ld.so.conf.d/000_cuda.conf; ldconfig")


def unregister(host, *names):
    host.sh(f"cd {VENDORS}; rm {' '.join(f'{name}.icd' for name in names)}")
