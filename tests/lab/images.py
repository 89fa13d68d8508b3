"""Root filesystems for lab hosts: a Debian base and layers on top, each built once and cached."""

import fcntl
import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from lab import machine

CACHE = Path(os.environ.get("OPENCL_LAB_CACHE", "/var/cache/gpuhost-opencl-lab"))
PROGRESS = 2
"""Where a long wait is announced. The tests point it past pytest's capture."""
INSTALL = "apt-get update; apt-get install -y --no-install-recommends"
OPEN_NON_FREE = "sed -i 's/ main / main contrib non-free /' /etc/apt/sources.list; apt-get update"
TIDY = "apt-get clean; apt-cache gencaches"


@dataclass(frozen=True)
class Image:
    name: str
    parent: "Image | str"
    """The image underneath, or the Debian release to bootstrap."""
    script: str

    @property
    def path(self):
        return CACHE / f"{self.name}-{hashlib.sha256(repr(self).encode()).hexdigest()[:12]}"


BARE_SETUP = """
useradd --create-home --password '*' --shell /bin/bash ops
useradd --create-home --password '*' --shell /bin/bash guest
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab
echo 'Defaults env_file=/etc/environment' >>/etc/sudoers.d/lab
echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/lab
if grep contrib /etc/apt/sources.list; then exit 1; fi
"""

BARE = Image("bare", "bookworm", BARE_SETUP)
"""Debian 12 with Python, sshd and sudo: no OpenCL, no apt lists, no python3-apt. ops has sudo, guest has not."""

BARE_13 = Image("bare13", "trixie", BARE_SETUP)

APPS = Image("apps", BARE, f"{INSTALL} ffmpeg hashcat python3-pyopencl gcc libc6-dev; {TIDY}")
"""Applications as apt installs them, which is with PoCL and no other runtime."""

GPU = Image(
    "gpu",
    APPS,
    f"""
    {INSTALL} mesa-opencl-icd clinfo ocl-icd-opencl-dev python3-venv
    cp /etc/apt/sources.list /tmp/stock; {OPEN_NON_FREE}
    cd /tmp; apt-get download nvidia-libopencl1; dpkg-deb -x nvidia-libopencl1_*.deb /opt/nvidia-loader
    rm *.deb; mv stock /etc/apt/sources.list; apt-get update; {TIDY}
    """,
)
"""APPS with Mesa for the stand-in GPU, and NVIDIA's loader unpacked where nothing finds it."""

SYSTEM = Image(
    "system",
    GPU,
    f"{INSTALL} systemd rpm gpg gpg-agent apt-utils; systemctl mask ssh.service console-getty.service; {TIDY}",
)
"""GPU with systemd, for hosts that boot it, and with the tools that make packages and repositories."""

DNF = Image(
    "dnf",
    SYSTEM,
    f"""
    {INSTALL} dnf dnf-plugins-core createrepo-c; {TIDY}
    mkdir -p /etc/rpm /etc/yum.repos.d /etc/dnf/vars
    echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.lab
    printf '[main]\\nenabled=0\\n' >/etc/dnf/plugins/local.conf
    echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf
    """,
)
"""SYSTEM with Debian's dnf 4, set up as on an RPM system: one database for all accounts, libraries in /usr/lib64."""


def enter(layers, *command, upper=""):
    """The command line that runs a command as PID 1 of these layers."""
    namespaces = ["unshare", "--mount", "--pid", "--ipc", "--fork", "--kill-child"]
    script = Path(__file__).with_name("enter.sh")
    return machine.as_root(*namespaces, "sh", script, CACHE / "mnt", ":".join(map(str, layers)), upper, *command)


def layers(image):
    """The image's folders, topmost first. Builds those that are not cached."""
    below = layers(image.parent) if isinstance(image.parent, Image) else []
    if not image.path.exists():
        _run(machine.as_root("mkdir", "-p", "-m", "755", CACHE, CACHE / "mnt"))
        lock = os.open(CACHE, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not image.path.exists():
                _build(image, below)
        finally:
            os.close(lock)
    return [image.path, *below]


def _build(image, below):
    os.write(PROGRESS, f"\nBuilding the lab's image {image.name}, once.\n".encode())
    partial = CACHE / "partial"
    _run(machine.as_root("rm", "-rf", "--one-file-system", partial, f"{partial}.work"))
    if below:
        _run(enter(below, "sh", "-ec", image.script, upper=partial))
    else:
        options = [
            "--variant=apt",
            "--components=main,non-free-firmware",  # As Debian's installer leaves them.
            "--include=python3,openssh-server,sudo,mount,procps",
            *(f"--aptopt={option}" for option in machine.apt_options()),
        ]
        _run(machine.as_root("mmdebstrap", *options, image.parent, partial, *machine.mirror()))
        _run(machine.as_root("chroot", partial, "sh", "-ec", image.script))
    # Only root may look inside: the image holds setuid programs that get no updates.
    _run(machine.as_root("chmod", "700", partial))
    _run(machine.as_root("mv", partial, image.path))


def _run(argv):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"Building a lab image failed:\n{done.stdout[-2000:]}\n{done.stderr[-2000:]}")
