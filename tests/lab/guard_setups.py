"""Services that a guard could get wrong: healthy ones that it might stop, and sick ones that it might pass.

They share one host, with an NVIDIA card that computes, an Intel GPU that computes and does video, and PoCL. Each
set-up is a unit of its own. One that changes the host also says how to put it back.
"""

import json
from dataclasses import dataclass, field, replace

from lab import hardware, services, video
from lab.hardware import INTEL, LIB, NVIDIA, VENDORS

UNITS = "/etc/systemd/system"
SLEEP = "/bin/sleep 600"
VA_DRIVER = f"{LIB}/dri/iHD_drv_video.so"
RYZEN = replace(hardware.AMD, device_id="164e")
SECOND = replace(NVIDIA, bus=7)
_PCI = "/sys/bus/pci/devices"


def away(*paths):
    """The scripts that take files away, and that put them back."""
    kept = {path: f"/run/away{path.replace('/', '-')}" for path in paths}
    return tuple("; ".join(form.format(*each) for each in kept.items()) for form in ("mv {0} {1}", "mv {1} {0}"))


def shut(*nodes):
    """To all but the group gpu."""
    return f"chgrp gpu {' '.join(nodes)}; chmod 660 {' '.join(nodes)}", f"chmod 666 {' '.join(nodes)}"


def fitted(card):
    return f"mv /run/cards/{card.address} {_PCI}", f"mv {_PCI}/{card.address} /run/cards"


NO_OPENCL = away(*(f"{VENDORS}/{name}.icd" for name in ("nvidia", "intel", "pocl")))
NO_GPU_RUNTIME = away(f"{VENDORS}/nvidia.icd", f"{VENDORS}/intel.icd")
NO_VIDEO = away(VA_DRIVER)
ALL_SHUT = shut("/dev/nvidiactl", "/dev/dri/renderD129")
ON_POCL = "OCL_ICD_VENDORS=pocl.icd"
FFMPEG = "/opt/bin/ffmpeg -hwaccel vaapi -i in.mp4 -f null -"


@dataclass(frozen=True)
class SetUp:
    settings: str = ""
    command: str = SLEEP
    user: str = "guest"
    change: tuple = ("", "")
    stages: str = ""
    options: dict = field(default_factory=dict)
    """Of the module opencl_guard."""
    cause: str = ""
    """What the journal must name, for a sick one."""


def script(text):
    return f"/bin/sh -c '{text}'".replace("$", "$$")


HARDENED = (
    "ProtectSystem=strict\nPrivateTmp=yes\nProtectHome=yes\nNoNewPrivileges=yes\nProtectProc=invisible\nProcSubset=pid\n"
    "ProtectControlGroups=yes\nRestrictNamespaces=yes\nSystemCallFilter=@system-service\n"
    "SystemCallFilter=~@privileged\nCapabilityBoundingSet=\nUMask=0077"
)

HEALTHY = {
    "ryzen": SetUp(change=fitted(RYZEN)),
    "only-nvidia-open": SetUp(change=shut("/dev/dri/renderD129")),
    "only-intel-open": SetUp(change=shut("/dev/nvidiactl")),
    "one-of-two": SetUp(change=fitted(SECOND)),
    "other-runtime-gone": SetUp(change=away(f"{VENDORS}/intel.icd")),
    "other-icd-unreadable": SetUp(change=(f"chmod 600 {VENDORS}/intel.icd", f"chmod 644 {VENDORS}/intel.icd")),
    "decodes": SetUp(stages="decode", change=NO_OPENCL),
    "transcodes": SetUp(stages="decode encode", change=NO_OPENCL, options={"expect": {"decode": ["H.265"]}}),
    "none": SetUp(change=NO_OPENCL, options={"vendors": ["none"]}),
    "ffmpeg": SetUp(command=FFMPEG, change=NO_OPENCL),
    "decodes-beside-opencv": SetUp("Environment=OPENCV_OPENCL_DEVICE=disabled", stages="decode"),
    "decodes-on-pocl-host": SetUp(stages="decode", change=NO_GPU_RUNTIME),
    "computes-without-video": SetUp(stages="compute", change=NO_VIDEO, options={"expect": {"decode": ["h264"]}}),
    "allowed-one-node": SetUp("DevicePolicy=closed\nDeviceAllow=/dev/dri/renderD129 rw", stages="decode"),
    "given-one-card": SetUp("Environment=CUDA_VISIBLE_DEVICES=0", options={"expect": {"gpus": 3}}),
    "env-unsets": SetUp(f"Environment={ON_POCL}", f"/usr/bin/env -u OCL_ICD_VENDORS {SLEEP}"),
    "env-empties": SetUp(f"Environment={ON_POCL}", f"/usr/bin/env -i {SLEEP}"),
    "script-mends": SetUp(f"Environment={ON_POCL}", script(f"export OCL_ICD_VENDORS=nvidia.icd; exec {SLEEP}")),
    "script-might-break": SetUp(command=script(f"if [ -e /gone ]; then export {ON_POCL}; fi; exec {SLEEP}")),
    "script-takes-back": SetUp(
        command=script(f"export {ON_POCL}; if [ -c /dev/null ]; then unset OCL_ICD_VENDORS; fi; exec {SLEEP}")
    ),
    "script-asks-first": SetUp(command=script(f'test -n "$(uname)" && exec {SLEEP}; {ON_POCL} exec {SLEEP}')),
    "not-exported": SetUp(command=script(f"{ON_POCL}; exec {SLEEP}")),
    "sudo-forgets": SetUp(f"Environment={ON_POCL}", f"/usr/bin/sudo -u guest {SLEEP}", "root"),
    "runuser-member": SetUp(command=f"/usr/sbin/runuser -u ops -- {SLEEP}", user="root", change=ALL_SHUT),
    "privileged-command": SetUp(command=f"+{SLEEP}", change=ALL_SHUT),
    "hardened": SetUp(HARDENED),
    "dynamic-user": SetUp("DynamicUser=yes\nSupplementaryGroups=gpu", user="", change=ALL_SHUT),
    "few-tasks": SetUp("TasksMax=16"),
    "short-timeout": SetUp("TimeoutStartSec=1"),
    "newer-settings": SetUp("PrivatePIDs=yes\nProtectControlGroups=strict\nPrivateTmp=disconnected"),
}

SICK = {
    "no-video-driver": SetUp(stages="decode", change=NO_VIDEO, cause="video_driver_missing"),
    "ffmpeg-no-video-driver": SetUp(command=FFMPEG, change=NO_VIDEO, cause="video_driver_missing"),
    "wrong-va-driver": SetUp("Environment=LIBVA_DRIVER_NAME=i965", stages="decode", cause="LIBVA_DRIVER_NAME"),
    "va-driver-crashes": SetUp("Environment=STANDIN_FAULT=crash", stages="decode compute", cause="video_driver_failed"),
    "no-encoder": SetUp("Environment=STANDIN_FAULT=no_encoder", stages="encode", cause="encode"),
    "no-format": SetUp(options={"expect": {"decode": ["av1"]}}, cause="av1"),
    "render-node-shut": SetUp(stages="decode", change=shut("/dev/dri/renderD129"), cause="device_permission"),
    "too-few": SetUp(change=fitted(SECOND), options={"expect": {"gpus": 3}}, cause="2 of the 3 GPUs"),
    "env": SetUp(command=f"/usr/bin/env {ON_POCL} {SLEEP}", cause="OCL_ICD_VENDORS"),
    "env-from-variable": SetUp(f"Environment=SET={ON_POCL}", f"/usr/bin/nice -n 5 env $SET {SLEEP}", cause="OCL_ICD"),
    "shell": SetUp(command=script(f"cd / && OPENCV_OPENCL_DEVICE=disabled exec {SLEEP}"), cause="OPENCV_OPENCL_DEVICE"),
    "script": SetUp(command="/opt/bin/start", cause="/etc/default/start:1"),
    "script-with-if": SetUp(
        command=script(f"set -a; if [ -f /etc/default/start ]; then . /etc/default/start; fi; exec {SLEEP}"),
        cause="/etc/default/start:1",
    ),
    "runuser": SetUp("", f"/usr/sbin/runuser -u guest -- {SLEEP}", "root", ALL_SHUT, cause="device_permission"),
    "su": SetUp("", f"/bin/su guest -s /bin/sh -c '{SLEEP}'", "root", ALL_SHUT, cause="device_permission"),
    "setpriv": SetUp("", f"setpriv --reuid ops --regid ops --clear-groups {SLEEP}", "root", ALL_SHUT, cause="groups"),
    "filtered": SetUp("SystemCallFilter=~@resources", cause="SystemCallFilter"),
    "private-devices": SetUp("PrivateDevices=yes", cause="PrivateDevices=no"),
}


def prepare(host):
    hardware.unregister(host, "mesa", "rusticl")
    for card in (RYZEN, SECOND):
        hardware.fit(host, card)
    host.sh(f"mkdir /run/cards; mv {_PCI}/* /run/cards; rm /dev/dri/* /dev/kfd")
    for card in (NVIDIA, INTEL):
        hardware.fit(host, card)
        hardware.install_runtime(host, card)
    video.install_va_driver(host, INTEL)
    services.install(host)
    host.sh("groupadd gpu; usermod -aG gpu ops")
    host.write("/opt/bin/ffmpeg", "#!/usr/bin/python3\nimport time; time.sleep(600)\n", mode="755")
    host.write("/etc/default/start", f"{ON_POCL}\n")
    host.write(
        "/opt/bin/start", f"#!/bin/sh\nset -a\n[ -r /etc/default/start ] && . /etc/default/start\n{SLEEP}\n", "755"
    )


def restart(host, unit):
    """Whether it started, and what the guard said."""
    earlier = int(host.sh("journalctl --sync; journalctl -qo cat -t opencl-guard | wc -l"))
    started = host.sh(f"systemctl restart {unit} 2>/dev/null && echo yes", check=False) == "yes\n"
    said = f"journalctl -qo cat -t opencl-guard | tail -n +{earlier + 1}"
    host.wait_for(f"{said} | grep -qE 'passed|FAILED|bypassed'")
    return started, host.sh(said)


def guard(host, set_ups):
    """Write their units, and guard them while the host is sound."""
    alike = {}
    for name, each in set_ups.items():
        lines = ["[Service]", f"User={each.user}", f"ExecStart={each.command}", each.settings, ""]
        host.write(f"{UNITS}/{name}.service", "\n".join(lines))
        alike.setdefault(json.dumps(each.options), []).append(name)
    workloads = [{"unit": name, "stages": each.stages} for name, each in set_ups.items() if each.stages]
    for options, names in alike.items():
        result = host.guard(units=names, workloads=workloads, wait=0, reload=True, **json.loads(options))
        assert "refusal" not in result, result


def attempt(host, name, set_up):
    """Start it, with its change to the host."""
    host.sh(set_up.change[0])
    try:
        return restart(host, name)
    finally:
        host.sh(f"{set_up.change[1]}\nsystemctl stop {name}")
