"""A lab host that poses as an RPM system: Debian's dnf and rpm, and no apt or dpkg.

The packages have the real names and relations. The loader, PoCL and Mesa inside them are Debian's, and the vendors'
runtimes are the lab's made-up ones.
"""

from dataclasses import replace
from pathlib import PurePath

import pytest

from lab import hardware, images
from lab.hardware import LIB, VENDORS
from lab.repository import serve
from lab.rpms import RpmRepository

LIB64 = "/usr/lib64"
ANY_LOADER = "libOpenCL.so.1()(64bit)"
RELEASES = {
    "rocky": ("9.6", "rhel centos fedora"),
    "rhel": ("9.6", "fedora"),
    "almalinux": ("10.0", "rhel centos fedora"),
    "amzn": ("2023", "fedora"),
    "fedora": ("43", ""),
}
MOVED = ("libOpenCL.so.1", "libpocl.so.2", "libRusticlOpenCL.so.1", "libMesaOpenCL.so.1")


def os_release(distribution):
    release, relatives = RELEASES[distribution]
    return f'ID="{distribution}"\nID_LIKE="{relatives}"\nVERSION_ID="{release}"\n'


def _stock(name):
    return PurePath(f"/opt/stock/{name}")


def _distribution():
    """PoCL and Mesa find their other files from their own place, so they stay in Debian's folder."""
    packages = RpmRepository("baseos", "distribution")
    packages.add("filesystem", "3.16").add("opencl-filesystem", "1.0")
    loader = {f"{LIB64}/libOpenCL.so.1": _stock("libOpenCL.so.1")}
    packages.add("ocl-icd", "2.2.13", loader, Provides=ANY_LOADER)
    packages.add("ocl-icd-devel", "2.2.13", {f"{LIB64}/libOpenCL.so": "-> libOpenCL.so.1"}, Requires="ocl-icd")
    packages.add("OpenCL-ICD-Loader", "3.0.6", loader, Provides=ANY_LOADER, Conflicts="ocl-icd")
    for name, version, libraries in [
        ("pocl", "3.1", {"pocl": "libpocl.so.2"}),
        ("mesa-libOpenCL", "22.3.6", {"rusticl": "libRusticlOpenCL.so.1", "mesa": "libMesaOpenCL.so.1"}),
    ]:
        files = {f"{LIB}/{library}": _stock(library) for library in libraries.values()}
        files.update({f"{VENDORS}/{icd}.icd": f"{library}\n" for icd, library in libraries.items()})
        packages.add(name, version, files, Requires=f"{ANY_LOADER}, opencl-filesystem")
    return packages.add("ffmpeg", "5.1", Requires=ANY_LOADER, Recommends="pocl").script()


ROCKY = images.Image(
    "rocky",
    images.DNF,
    f"""
    for key in distribution vendor; do
        gpg -q --batch --passphrase '' --quick-generate-key $key rsa2048 sign never
        gpg --armor --export $key >/srv/$key.asc
    done
    mkdir -p /opt/stock; install -D {LIB}/libRusticlOpenCL.so.1 /opt/standin/rusticl
    for name in {" ".join(MOVED)}; do cp {LIB}/$name /opt/stock; rm {LIB}/${{name%.*}}*; done
    rm {VENDORS}/*; ldconfig
    {_distribution()}
    printf '%s\\n' [baseos] baseurl=file:///srv/baseos gpgkey=file:///srv/distribution.asc >/etc/yum.repos.d/base.repo
    printf '%s\\n' [main] gpgcheck=1 clean_requirements_on_remove=True best=True skip_if_unavailable=False retries=1 \\
        >/etc/dnf/dnf.conf
    printf %s '{os_release("rocky")}' >/usr/lib/os-release; echo 9 >/etc/dnf/vars/releasever
    dnf -qy install filesystem; dnf -qy --exclude=OpenCL-ICD-Loader install pocl mesa-libOpenCL
    gpgconf --kill all; rm -rf /run/rpms /usr/bin/apt* /usr/bin/dpkg* /var/lib/apt /var/cache/apt /var/lib/dpkg
    """,
)
"""What images.GPU is for apt: the loader, PoCL and Mesa, as packages. The loader came as a dependency."""

on_both_back_ends = pytest.mark.parametrize(
    "image", [pytest.param(images.GPU, id="apt"), pytest.param(ROCKY, id="dnf", marks=pytest.mark.thorough)]
)


class RedHat:
    """Starts with the loader and PoCL, no GPU runtime, and a web server for the vendors' repositories."""

    def __init__(self, host, distribution="rocky"):
        self.host, self.url = host, serve(host)
        self.archive = RpmRepository("baseos", "distribution")
        host.write("/usr/lib/os-release", os_release(distribution))
        host.sh("rpm --erase mesa-libOpenCL")

    def mirror(self, name, key="vendor"):
        """What opencl_runtime_repositories needs in order to use a stand-in."""
        fingerprint = self.host.sh(f"gpg --with-colons -k {key} 2>/dev/null | awk -F: '/^fpr/ {{ print $10 }}'")
        return {"url": f"{self.url}/{name}", "key_url": f"{self.url}/{key}.asc", "fingerprint": fingerprint.strip()}

    def runtime(self, card):
        library = f"/opt/stock/{card.bus}/{PurePath(card.library).name}"
        hardware.install_runtime(self.host, replace(card, library=library), register=False)
        return PurePath(library)

    def stock_nvidia(self, repository, card, *versions):
        """The ICD file is not with the libraries, but in the package that requires the kernel module."""
        library = self.runtime(card)
        for version in versions:
            full = f"3:{version}"
            libraries = {
                f"{LIB64}/libnvidia-opencl.so.{version}": library,
                f"{LIB64}/libnvidia-opencl.so.1": f"-> libnvidia-opencl.so.{version}",
            }
            repository.add("nvidia-driver-cuda-libs", full, libraries)
            needs = f"nvidia-driver-cuda-libs = {full}, nvidia-kmod-common = {full}, opencl-filesystem, ocl-icd"
            icd = {f"{VENDORS}/nvidia.icd": "libnvidia-opencl.so.1\n"}
            repository.add("nvidia-driver-cuda", full, icd, Requires=needs)
            repository.add("nvidia-kmod-common", full, Requires=f"nvidia-kmod = {full}")
            repository.add("kmod-nvidia-open-dkms", full, Provides=f"nvidia-kmod = {full}")

    def stock_intel(self, repository, card, version):
        path = f"{LIB64}/intel-opencl/libigdrcl.so"
        files = {path: self.runtime(card), f"{VENDORS}/intel.icd": f"{path}\n"}
        repository.add("intel-opencl", f"1:{version}", files, Requires="intel-gmmlib")
        repository.add("intel-gmmlib", "22.7").add("intel-media", "25.1")

    def stock_rocm(self, repository, card, version):
        """Its script writes an ICD file that no package owns. It needs a library that only EPEL has."""
        folder = f"/opt/rocm-{version}/lib"
        register = f"echo {folder}/libamdocl64.so >{VENDORS}/amdocl64_{version.replace('.', '0')}_99.icd"
        files = {f"{folder}/libamdocl64.so": self.runtime(card)}
        repository.add("rocm-opencl", f"2.0.0.{version}", files, register, Requires="ocl-icd, perl-File-BaseDir")
        repository.add("rocm-opencl-runtime", version, Requires=f"rocm-opencl = 2.0.0.{version}")
