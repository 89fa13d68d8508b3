"""Services for a lab host, and made-up drivers that tell what those do on the stand-in GPU.

The worker is real: it runs a real kernel on the first GPU, or else on PoCL. What is made up is the driver's side. A
worker that got a GPU tells the stand-in NVML so; `drm_client` and `rocm_queue` put texts where the kernel would.
"""

import shlex

from lab import clients, hardware

WORKER = "/usr/local/bin/blur"
STATE = "/run/lab-gpu"
_CACHE = "/var/cache/lab-worker"
"""Shared, so that PoCL compiles the kernel once for each host."""


def install(host, card=hardware.NVIDIA):
    """The worker, and an NVML that knows the card. Needs the image GPU, or one above it."""
    clients.compile_program(host, WORKER, clients.source("worker.c"), "-lOpenCL")
    hardware.compile_library(host, f"{hardware.LIB}/libnvidia-ml.so.1", clients.source("nvml.c"), f"-DBUS={card.bus}")
    host.sh(f"mkdir -p -m 777 {STATE} {_CACHE}")


def _variables(does, variables):
    return {"WORKER": does, "XDG_CACHE_HOME": _CACHE, **variables}


def define(host, name, *settings, does="", user="guest", command=WORKER, **variables):
    """Write a unit, on a host with systemd. `does` and the variables are described in worker.c."""
    lines = ["[Service]", f"User={user}", f"ExecStart={command}", *settings]
    lines += [f'Environment="{key}={value}"' for key, value in _variables(does, variables).items()]
    host.write(f"/etc/systemd/system/{name}.service", "\n".join([*lines, ""]))


def start(host, *names):
    """Start or restart units, and return the pid of each once it has chosen its device."""
    host.sh(f"systemctl daemon-reload; systemctl restart {' '.join(names)}")
    return [ready(host, int(host.sh(f"systemctl show --value -p MainPID {name}"))) for name in names]


def ready(host, pid):
    host.wait_for(f"test -e {STATE}/ready-{pid}")
    return pid


def spawn(host, does="", *, group=None, user="guest", wrapper="", command=WORKER, **variables):
    """Start a worker outside any unit, and return its pid. `group` is a control group, and needs systemd's host."""
    settings = shlex.join(f"{key}={value}" for key, value in _variables(does, variables).items())
    folder = f"/sys/fs/cgroup/{group}"
    join = f"mkdir -p {folder}; echo 0 >{folder}/cgroup.procs; " if group else ""
    become = f"setpriv --reuid {user} --regid {user} --init-groups"
    script = f"{join}exec {wrapper} {become} env HOME={_CACHE} {settings} {command}"
    return ready(host, int(host.sh(f"cd /; setsid sh -c {shlex.quote(script)} >/dev/null 2>&1 </dev/null & echo $!")))


def set_load(host, pid, compute=0, decode=0, encode=0):
    host.write(f"{STATE}/{pid}", f"{compute} {decode} {encode}\n")


def break_nvml(host, fault):
    """hang, crash, lost, reset, mig, fabric, full or exclusive; an empty string mends it."""
    host.write(f"{STATE}/fault", fault)


def drm_client(host, pid, card, *, busy=(), used=(), unused=(), descriptor=9):
    """Make up the counters of a descriptor. The engines in `busy` work half of the time; those in `used` once did."""
    folder = f"{STATE}/fdinfo-{pid}"
    head = f"drm-driver:\t{card.driver}\ndrm-pdev:\t{card.address}\ndrm-client-id:\t{pid}\n"
    head += "".join(f"drm-engine-{engine}:\t123456 ns\n" for engine in used)
    head += "".join(f"drm-engine-{engine}:\t0 ns\n" for engine in unused)
    # A pipe gives each reader the value of that moment, however loaded the machine is.
    feeder = f"""
import os, time
while os.path.exists("/proc/{pid}"):
    with open("{folder}/{descriptor}", "w") as pipe:
        pipe.write({head!r} + "".join(f"drm-engine-{{e}}:\\t{{time.monotonic_ns() // 2}} ns\\n" for e in {list(busy)}))
        os.mkfifo("{folder}/next")
        os.rename("{folder}/next", "{folder}/{descriptor}")
"""
    host.sh(
        f"mkdir -p {folder}; mkfifo {folder}/{descriptor}; mount --bind {folder} /proc/{pid}/fdinfo\n"
        f"setsid python3 -c {shlex.quote(feeder)} >/dev/null 2>&1 </dev/null &"
    )


def rocm_queue(host, pid, card, *, queue=True):
    """What the kernel shows of a process that has opened /dev/kfd, and perhaps made a queue."""
    host.sh("mountpoint -q /sys/class || mount -t tmpfs classes /sys/class")
    files = {"topology/nodes/1/gpu_id": "4711", "topology/nodes/1/properties": f"location_id {card.bus << 8}\ndomain 0"}
    files[f"proc/{pid}/queues/0/gpuid" if queue else f"proc/{pid}/pasid"] = "4711"
    host.unpack({path: f"{text}\n".encode() for path, text in files.items()}, "/sys/class/kfd/kfd")


def by_name(facts):
    return {workload["name"]: workload for workload in facts["workloads"]}
