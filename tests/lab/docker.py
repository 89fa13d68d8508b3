"""Debian's Docker engine, Compose and containerd inside a lab host, and images that are made there.

A lab host shares this machine's network and kernel, so the engine gets no bridge, no firewall rules and no forwarding.
"""

import json
import shlex

from lab import hardware, images, services

_SETTINGS = {
    "bridge": "none",
    **dict.fromkeys(("iptables", "ip6tables", "ip-forward", "ip-masq"), False),
    "default-ulimits": {name: {"Name": name, "Soft": 4096, "Hard": 4096} for name in ("nofile", "nproc")},
}
IMAGE = images.Image(
    "docker",
    images.SYSTEM,
    f"""
    printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d; chmod 755 /usr/sbin/policy-rc.d
    mkdir -p /etc/docker; echo '{json.dumps(_SETTINGS)}' >/etc/docker/daemon.json
    {images.INSTALL} docker.io docker-compose dbus busybox-static musl-tools; {images.TIDY}
    rm /usr/sbin/policy-rc.d; systemctl disable docker.service docker.socket containerd.service
    """,
)
"""SYSTEM with the engines, none of which starts by itself."""

_MAKE_IMAGE = f"""
mkdir -p /srv/image; cd /srv/image
mkdir -p usr/bin usr/lib usr/lib64 etc run; mkdir -m 1777 tmp
ln -s usr/bin bin; ln -s usr/lib lib; ln -s usr/lib64 lib64; ln -s /dev/shm .{services.STATE}
files="{services.WORKER} $(ls /opt/standin/*.so) $RUNTIME"
needed=$(ldd $files | grep -oE '/\\S+ \\(' | cut -d' ' -f1 | sort -u)
cp -L --parents $files $needed {hardware.LIB}/ld-linux-* {hardware.VENDORS}/*.icd .
cp -L --parents /usr/lib/clc/spirv64-mesa3d-.spv /etc/passwd /etc/group .
cp -rL --parents /usr/include/clang /usr/lib/llvm-*/lib/clang/*/include/opencl-c*.h . 2>/dev/null || true
ldconfig -r .
tar -c . | docker import --change 'CMD ["{services.WORKER}"]' --change 'ENV XDG_CACHE_HOME=/tmp' - blur
"""


def set_up(host, card):
    """A healthy host with the card, a running engine, and the image `blur`.

    That has the worker, a loader and the card's runtime, and no other program. The runtime needs the card's first node.
    """
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    hardware.fit(host, card)
    hardware.install_runtime(host, card, f'-DNEEDS="{nodes(card)[0]}"')
    services.install(host)
    host.sh("for each in /var/lib/docker /var/lib/containerd; do mkdir -p $each; mount -t tmpfs engine $each; done")
    host.sh(f"systemctl start dbus docker\nRUNTIME={card.library}\n{_MAKE_IMAGE}")


def nodes(card):
    return [node.format(bus=card.bus, render=127 + card.bus) for node in hardware.NODES[card.driver]]


def devices(card):
    return " ".join(f"--device={node}" for node in nodes(card))


def pid(host, name):
    return int(host.sh(f"docker inspect -f '{{{{.State.Pid}}}}' {name}"))


def ready(host, number):
    """Once the worker in that process's container has chosen its device."""
    host.wait_for(f"ls /proc/{number}/root/dev/shm/ready-* >/dev/null 2>&1")
    return number


def run(host, name, options="", image="blur", *command):
    """Start a container whose command is the worker, and return its pid."""
    host.sh(f"docker run -d --network none --stop-timeout 0 --name {name} {options} {image} {shlex.join(command)}")
    return ready(host, pid(host, name))
