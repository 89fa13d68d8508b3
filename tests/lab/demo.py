"""./run demo: a service on the CPU unnoticed, the audit that names it, the repair, the restart and the proof."""

import shlex
import sys

from lab import hardware, images, machine, services
from lab.host import Host

NOTICE = f"""\
This demo builds a disposable Debian 12 host, and changes nothing of this machine's OpenCL.

Its GPU and its NVML are stand-ins: Mesa's llvmpipe builds and runs real kernels on the CPU, under an NVIDIA card's
name. The loader, PoCL, apt, systemd and the service are real.

It needs: root or sudo; a Debian mirror; mmdebstrap, gcc and an SSH client, which it installs if they are missing;
1.5 GB of disk in {images.CACHE}, kept for next time; and about 4 minutes, or 1 once the image is there.
"""
BRIEF = {"ANSIBLE_STDOUT_CALLBACK": "gpuhost.opencl.brief", "COLUMNS": "100"}
PLAN = {"opencl_vendors": "nvidia"}


def step(title):
    print(f"\n=== {title}\n", flush=True)


def play(host, command, code, *must_say, **variables):
    """Run a playbook, show what it printed, and end the demo if that is not what the story says."""
    settings = [
        word for name, value in variables.items() if isinstance(value, str) for word in ("-e", f"{name}={value}")
    ]
    print(f"$ ./run {command} {shlex.join(settings)}".strip(), flush=True)
    run = host.play(*command.split(), env=BRIEF, **variables)
    print(f"{run.output}(exit code {run.code})")
    missing = [words for words in must_say if words not in run.text]
    if missing or run.code != code:
        sys.exit(f"The demo did not go as it should: it needs exit code {code}, and the words {missing}.")


def break_host(host):
    """As a container image or a half-finished driver install leaves it: the runtime is there, and not registered."""
    host.forget_apt_lists()
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA, register=False)
    host.sh("dpkg --purge mesa-opencl-icd")
    services.install(host)
    services.define(host, "blur")
    services.start(host, "blur")


def tell(host):
    break_host(host)
    step("1. The service blur takes a GPU, or else any device. It runs, and nothing reports an error.")
    print(
        f"$ systemctl is-active blur\n{host.sh('systemctl is-active blur')}$ clinfo -l\n{host.sh('clinfo -l')}", end=""
    )
    step("2. The audit finds it on the CPU, and says why.")
    play(host, "audit", 2, "on CPU: blur.service", "ERROR icd_missing", "workload_on_cpu")
    step("3. Check mode shows the repair, and which service it affects.")
    restart = {**PLAN, "opencl_restart": "blur"}
    play(host, "provision --check", 0, "Would need a restart: blur.service", "Would: restart blur.service", **restart)
    step("4. The host is repaired. The run is not ok yet, since blur still has the PoCL that was purged.")
    play(host, "provision", 2, "ERROR workload_stale", "systemctl restart blur.service", **PLAN)
    step("5. With leave to restart it, the run ends with blur on the GPU.")
    play(host, "provision", 0, "Done: restart blur.service", "on GPU: blur.service", "lab: ok", **restart)
    step("6. It is on the GPU today, and would it say so if it were not? A copy of the service is put to the test.")
    print("(opencl_commands has one entry: name blur, unit blur, duration 5)")
    play(host, "prove", 2, "proof_falls_back", opencl_commands=[{"name": "blur", "unit": "blur", "duration": 5}])
    print(
        "\nIt would not. docs/how-to/strict.md shows how to mend the program,"
        "\nand docs/how-to/guard.md how to guard it as it is."
    )


def main():
    print(NOTICE, flush=True)
    try:
        machine.prepare()
    except machine.LabUnavailable as reason:
        sys.exit(str(reason))
    with Host(images.SYSTEM, systemd=True) as host:
        tell(host)


if __name__ == "__main__":
    main()
