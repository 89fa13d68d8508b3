"""What the lab takes from the machine that it runs on: root, a few programs, a Debian mirror."""

import os
import re
import shutil
import subprocess
import sys

PROGRAMS = {
    "mmdebstrap": "mmdebstrap",
    "ssh": "openssh-client",
    "unshare": "util-linux",
    "git": "git",
    "gcc": "gcc",
    "pgrep": "procps",
    "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu",
    "qemu-aarch64": "qemu-user",
}
FILES = {
    "/usr/share/keyrings/debian-archive-keyring.gpg": "debian-archive-keyring",
    "/usr/include/stdio.h": "libc6-dev",
    "/usr/aarch64-linux-gnu/include/stdio.h": "libc6-dev-arm64-cross",
}
NEEDS = """\
The tests need an x86-64 machine with root or sudo, a Debian mirror, PyPI, conda-forge and 10 GB of disk.
`./run test tests/unit` needs only PyPI and a C compiler."""
_LEAN = ["--no-install-recommends"]
"""qemu-user recommends a package that would register it with this machine's kernel."""


class LabUnavailable(Exception):
    pass


def as_root(*argv):
    return [*([] if os.geteuid() == 0 else ["sudo", "--non-interactive"]), *map(str, argv)]


def prepare():
    """Make sure of root, and install the programs that are missing."""
    if os.geteuid() != 0 and not (shutil.which("sudo") and subprocess.call(["sudo", "true"]) == 0):
        raise LabUnavailable("The lab needs root or sudo, for its mount and PID namespaces.")
    missing = [package for program, package in PROGRAMS.items() if not shutil.which(program)]
    missing += [package for path, package in FILES.items() if not os.path.exists(path)]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise LabUnavailable(f"The lab needs these packages: {', '.join(missing)}.")
    print(f"Installing for the lab: {', '.join(missing)}", flush=True)
    subprocess.run(as_root("apt-get", "-qq", "update"), check=False)  # Unrelated sources may be dead.
    install = as_root("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "install", *_LEAN, *missing)
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)


def _apt(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=False).stdout if shutil.which(argv[0]) else ""


def mirror():
    """The Debian mirror to use, as a list that is empty for mmdebstrap's default."""
    if "OPENCL_LAB_MIRROR" in os.environ:
        return [os.environ["OPENCL_LAB_MIRROR"]]
    return _apt("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()[:1]


def apt_options():
    """The machine's proxies and date checks, without which its mirror may not work."""
    return re.findall(r"^Acquire::(?:https?::Proxy\S*|Check-\S+) .*$", _apt("apt-config", "dump"), re.MULTILINE)


if __name__ == "__main__":
    print(NEEDS, flush=True)
    try:
        prepare()
    except LabUnavailable as reason:
        sys.exit(str(reason))
