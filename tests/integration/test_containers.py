"""Containers of Debian's Docker engine, Compose and containerd. The image has no shell and no Python."""

import json
import re

import pytest
import yaml

from lab import docker, hardware, services
from lab.findings import codes, every, one
from lab.hardware import INTEL, NVIDIA, VENDORS
from lab.host import Host
from lab.services import by_name
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

GPU, ONCE = docker.devices(NVIDIA), {"WORKER": "strict once"}
CONNECT = "import socket; socket.socket(1).connect('/var/run/docker.sock')"
# A runtime that tells what it is let do, in a folder of the host. No driver has the major number 60.
REPORTER = """
    extern int unshare(int), mknod(const char *, unsigned, unsigned long), access(const char *, int);
    mknod("/dev/shm/node", 020600, 60 << 8);
    FILE *file = fopen("/seen/powers", "a");
    fprintf(file, "%s %s\\n", unshare(0) ? "-" : "unshare", access("/dev/shm/node", 4) ? "-" : "device");
    fclose(file);
    unlink("/dev/shm/node");
"""


@pytest.fixture(scope="module")
def engine():
    with Host(docker.IMAGE, systemd=True) as host:
        docker.set_up(host, NVIDIA)
        yield host


@pytest.fixture
def host(engine):
    yield engine
    engine.sh("docker ps -aq | xargs -r docker rm -f")


def states(facts):
    return {name: workload["state"] for name, workload in by_name(facts).items()}


def declared(*names):
    return [{"container": name} for name in names]


def traces(host):
    """All that a look or a proof could leave."""
    return host.sh(
        "docker ps -a --format '{{.Names}} {{.State}}'\n"
        "for each in $(docker ps -aq); do docker diff $each | sort; done\n"
        "ls /sys/fs/cgroup | grep gpuhost; wc -l </proc/1/mountinfo; pgrep -xc blur",
        check=False,
    )


def without_icd(host):
    host.sh("mkdir -p /srv/empty")
    return f"{GPU} -v /srv/empty:{VENDORS}"


def test_each_container_is_judged_by_its_own_view(host):
    docker.run(host, "good", f"{GPU} -e TOKEN=s3cret")
    docker.run(host, "bare", without_icd(host))
    docker.run(
        host, "slow", "-v /usr:/usr:ro -v /etc/alternatives:/etc/alternatives:ro -e OCL_ICD_VENDORS=libpocl.so.2"
    )
    facts = host.diagnose(workloads=declared("good", "bare", "goood"))
    assert states(facts) == {"good": "on_gpu", "bare": "no_gpu", "slow": "on_cpu", "goood": "not_running"}
    assert "Did you mean good?" in one(facts, "workload_not_running")["message"]
    assert one(facts, "workload_without_gpu")["cause"] == "icd_missing"
    assert "s3cret" not in json.dumps(facts)

    alone = host.diagnose(container="good")
    assert (alone["status"], list(by_name(alone)), alone["observer"]["container"]) == ("ok", ["good"], "good")

    host.sh("docker rm -f slow")
    summary = " ".join(host.play("audit", opencl_workloads=declared("bare")).summary.split())
    assert "create the container again from the new image" in summary
    assert "NOT CHECKED" not in summary
    assert "Then restart" not in summary
    assert "C library" in (host.report / "report.html").read_text()


def test_an_images_library_gets_no_more_than_its_container_has(host):
    hardware.install_idle_runtime(host, "/srv/spy/libspy.so", "/spy/libspy.so", REPORTER)
    host.sh(f"mv {VENDORS}/libspy.icd /srv/spy; mkdir -p /srv/seen")
    spy = f"{GPU} -v /srv/spy:/spy -v /srv/spy/libspy.icd:{VENDORS}/spy.icd -v /srv/seen:/seen"

    def powers():
        return set(host.sh("cat /srv/seen/powers; : >/srv/seen/powers").splitlines())

    docker.run(host, "free", f"{spy} --security-opt seccomp=unconfined --device-cgroup-rule 'c 60:0 r'")
    assert powers() == {"unshare device"}
    host.diagnose(container="free")
    assert "unshare device" in powers()

    docker.run(host, "usual", spy)
    assert powers() == {"- -"}
    assert host.diagnose(container="usual")["platforms"][0]["devices"][0]["kernel"] == "passed"
    assert powers() == {"- -"}
    proof = host.module("opencl_binding_test", {"container": "usual", "env": {"WORKER": "once"}, "isolate": "network"})
    assert (proof["verdict"], powers()) == ("falls_back", {"- -"}), proof

    host.sh("rm /run/containerd/*/moby/$(docker inspect -f '{{.Id}}' usual)/config.json")
    facts = host.diagnose(container="usual")
    assert (powers(), facts["platforms"], facts["findings"]) == (set(), [], [])
    assert "Only the files were read" in " ".join(by_name(facts)["usual"]["evidence"])
    assert "No copy of the container" in host.module("opencl_binding_test", {"container": "usual"})["msg"]


def test_a_container_is_proved_in_a_copy_that_leaves_nothing(host):
    host.write("/srv/data/recording", "precious")
    host.sh("chmod 666 /srv/data/recording")
    options = "-u 1001:1001 --group-add 77 --read-only --tmpfs /tmp --ulimit nofile=333 -w /data -v /srv/data:/data"
    pid = docker.run(host, "strict", f"{GPU} {options} -v /bin/busybox:/busybox -e WORKER=strict -e TOKEN=s3cret")
    docker.run(host, "blind", "-v /usr:/usr:ro -v /run/docker.sock:/var/run/docker.sock")
    host.sh("docker exec strict /busybox touch /tmp/lock")
    before = traces(host)
    script = (
        "echo $$ $(id -G) $(ulimit -n) $PWD $WORKER $(ls /tmp) $(grep -E 'CapEff|Seccomp:' /proc/1/status | cut -f2); "
        "echo $TOKEN; echo lost >recording; touch /file; echo >/proc/sys/kernel/hostname; ls /proc/2/root/srv; exit 3"
    )
    cases = {
        "own": {"container": "strict", "env": ONCE},
        "no device": {"container": "blind", "duration": 2},
        "other": {"container": "strict", "argv": ["/busybox", "sh", "-c", script]},
        "no shell": {"container": "strict", "cmd": "sh -c true"},
        "its engine": {"container": "blind", "isolate": "none", "argv": ["python3", "-c", CONNECT]},
        "misspelt": {"container": "strcit"},
        "through docker": {"cmd": "docker run --rm --network none blur", "duration": 2},
    }
    results = run_tasks(host.login(), "opencl_binding_test", cases)
    own = results["own"]
    assert (own["verdict"], own["evidence"], own["isolated"]) == ("bound", "trace", ["files", "network"]), own
    assert results["no device"]["verdict"] == "not_on_gpu"
    printed = results["other"]["runs"][0]["output"]
    assert printed.startswith("1 1001 77 333 /data strict 0000000000000000 2\n"), printed
    assert printed.count("Read-only file system") + printed.count("Permission denied") == 2
    assert "the engine at /var/run/docker.sock" in results["its engine"]["msg"]
    assert "was not found" in results["no shell"]["msg"]
    assert "Did you mean strict?" in results["misspelt"]["msg"]
    assert "`container`" in results["through docker"]["msg"]
    assert "s3cret" not in json.dumps(results)

    profile = host.module("opencl_profile", {"container": "strict", "env": ONCE})
    assert [each["name"] for each in profile["devices"]] == [NVIDIA.name], profile
    assert (traces(host), host.sh("cat /srv/data/recording"), docker.pid(host, "strict")) == (before, "precious", pid)


def test_a_container_is_restarted_only_if_that_gives_it_its_gpu(host):
    late = f"{GPU} -v /srv/late:{VENDORS}"
    host.sh(f"mkdir /srv/late /srv/gone; systemd-run -u runner docker run --network none --name held {late} blur")
    first = {"late": docker.run(host, "late", late), "blind": docker.run(host, "blind")}
    first["orphan"] = docker.run(host, "orphan", f"{late} --mount type=bind,src=/srv/gone,dst=/gone")
    host.wait_for("docker top held >/dev/null 2>&1")
    first["held"] = docker.ready(host, docker.pid(host, "held"))
    host.sh(f"cp {VENDORS}/nvidia.icd /srv/late; rmdir /srv/gone; docker create --name stopped blur")
    assert {"opencl_restart": "container=late"} in [
        each["provision"] for each in every(host.diagnose(workloads=declared("late")), "workload_without_gpu")
    ]

    cases = {name: {"units": f"container={name}"} for name in ("blind", "orphan", "held", "stopped", "lat")}
    results = run_tasks(host.login(), "opencl_restart", cases)
    assert "would get no GPU at its next start" in results["blind"]["msg"]
    assert "no longer has /srv/gone" in results["orphan"]["msg"]
    assert "is run by runner.service" in results["held"]["msg"]
    assert results["stopped"]["units"][0]["outcome"] == "not_needed"
    assert "There is no container lat to restart" in results["lat"]["msg"]
    assert {name: docker.pid(host, name) for name in first} == first

    assert host.role("opencl_restart", opencl_restart=[{"container": "late"}]).changed == 1
    assert states(host.diagnose(container="late")) == {"late": "on_gpu"}
    assert not host.module("opencl_restart", {"units": "container=late"})["changed"]


def test_an_engine_that_hangs_an_image_with_musl_and_a_container_that_ends(host):
    host.write(
        "/srv/musl/wait.c", '#include <dlfcn.h>\nint pause(); int main() { return !dlopen("/gpu.so", 1) || pause(); }'
    )
    host.sh(
        f"cd /srv/musl; mkdir -p lib .{VENDORS}; musl-gcc -o wait wait.c; cp -L /lib/ld-musl-x86_64.so.1 lib\n"
        f"musl-gcc -shared -o gpu.so wait.c; echo /gpu.so >.{VENDORS}/gpu.icd\n"
        f"echo libgone.so >.{VENDORS}/gone.icd; tar -c . | docker import - musl\n"
        f"docker run -d --network none --name musl {GPU} musl /wait"
    )
    hardware.install_idle_runtime(
        host, "/srv/end/libend.so", "/end/libend.so", 'if (getpid() > 1) fopen("/end/in", "w"), pause();'
    )
    host.sh(f"mv {VENDORS}/libend.icd /srv/end")
    docker.run(host, "ending", f"{GPU} -v /srv/end:/end -v /srv/end/libend.icd:{VENDORS}/end.icd")
    written = host.sh("docker diff ending | sort")
    with host.in_background(host.diagnose, workloads=declared("ending", "musl")) as look:
        host.wait_for("test -e /srv/end/in")
        host.sh("docker kill ending")
    facts = look.result()
    unchecked = {each["subject"]: each["reason"] for each in facts["unchecked"]}
    assert "ended while it was being looked at" in unchecked["container ending"]
    assert "built for musl" in unchecked["runtimes of container musl"]
    assert "icd_dangling" in codes(facts)
    assert not codes(facts) & {"icd_hangs", "icd_crashes", "no_gpu_device"}
    assert (host.sh("docker diff ending | sort"), "gpuhost" in traces(host)) == (written, False)
    proof = host.module("opencl_binding_test", {"container": "musl", "duration": 2})
    assert (proof["verdict"], "glibc" in proof["reason"]) == ("inconclusive", True), proof

    docker.run(host, "good", GPU)
    number = host.sh("docker inspect -f '{{.Id}}' good")[:12]
    host.sh("systemctl kill --kill-whom=main -s STOP docker")
    try:
        facts = host.diagnose(workloads=declared("good", number))
    finally:
        host.sh("systemctl kill --kill-whom=main -s CONT docker")
    assert states(facts) == {"good": "unknown", number: "on_gpu"}
    assert "an engine that answers" in " ".join(each["reason"] for each in facts["unchecked"])


def test_a_container_that_keeps_restarting_or_is_paused(host):
    docker.run(host, "paused", GPU)
    host.sh("docker pause paused; mkdir -p /srv/count")
    script = f"test $(ls /count | wc -l) = 3 && exec {services.WORKER}; mktemp -p /count"
    options = f"--network none --restart always {GPU} -v /bin/busybox:/busybox -v /srv/count:/count"
    host.sh(f"docker run -d --name looping {options} blur /busybox sh -c '{script}'")
    host.wait_for("docker top looping 2>&1 | grep -q ' /usr/local/bin/blur$'")
    facts = host.diagnose(workloads=declared("paused", "looping"))
    assert {name: each["unstable"] for name, each in by_name(facts).items()} == {
        "paused": "frozen",
        "looping": "restarting",
    }


def test_instances_with_the_same_view_are_looked_at_once(host):
    counter = 'FILE *file = fopen("/seen/looks", "a"); fprintf(file, "%s\\n", getenv("CAMERA")); fclose(file);'
    hardware.install_idle_runtime(host, "/srv/once/libonce.so", "/once/libonce.so", counter)
    host.sh(f"mv {VENDORS}/libonce.icd /srv/once; mkdir -p /srv/seen")
    options = f"{GPU} -v /srv/once:/once -v /srv/once/libonce.icd:{VENDORS}/once.icd -v /srv/seen:/seen"
    differences = ["", "", "-e OCL_ICD_PLATFORM_SORT=none", "--read-only", "--device-cgroup-rule 'c 60:0 r'", ""]
    pids = [docker.run(host, f"cam{n}", f"{options} -e CAMERA={n} {more}") for n, more in enumerate(differences)]
    host.sh(f"rm /proc/{pids[5]}/root{VENDORS}/nvidia.icd /srv/seen/looks")
    facts = host.diagnose(workloads=declared("cam*"))
    looked = set(host.sh("cat /srv/seen/looks").split())
    assert (len(looked & {"0", "1"}), looked - {"0", "1"}) == (1, {"2", "3", "4", "5"})
    assert "container cam5" in one(facts, "icd_missing")["fix"]
    assert all(f"container cam{n}," in str(every(facts, "platform_empty")) for n in range(6))


def test_the_guard_watches_a_container_and_refuses_a_unit_that_runs_one(host):
    host.write("/opt/start", "#!/bin/sh\ndocker rm -f web\nexec docker run --name web blur\n", mode="755")
    services.define(host, "direct", user="root", command="/usr/bin/docker run --rm --network none blur")
    services.define(host, "scripted", user="root", command="/opt/start")
    for unit in ("direct", "scripted"):
        assert "runs a container with docker" in host.guard(units=[unit])["refusal"]
    assert "set opencl_guard_metrics_dir" in host.guard(units=["container=web"])["refusal"]
    assert "There is no container 'web'" in host.guard(units=["container=web"], metrics_dir="/tmp")["refusal"]
    host.sh("test ! -e /usr/local/bin/opencl-guard")


def test_a_repair_inside_a_container_says_what_it_could_not_prove(host):
    shared = " ".join(f"-v {each}:{each}:ro" for each in ("/usr", "/var/lib/dpkg", "/etc/os-release", "/sys/bus"))
    host.sh(f"docker run -d --network none --name inner {GPU} {shared} --tmpfs {VENDORS}:mode=755 blur sleep 600")
    host.write("/opt/python3", '#!/bin/sh\nexec docker exec -i inner python3 "$@"\n', mode="755")
    run = host.play(
        "provision", "--tags=runtime,verify", opencl_vendors="nvidia", ansible_python_interpreter="/opt/python3"
    )
    assert run.code == 0, run.output
    assert host.sh(f"docker exec inner ls {VENDORS}") == "nvidia.icd\n"
    assert "in this container nothing can be hidden" in run.text
    assert "--become" not in run.summary


def test_containerd_as_the_kubelet_lays_it_out(host):
    pod, container = "0a1b2c3d-0000-4000-8000-123456789abc", "f" * 64
    group = f"/kubepods/burstable/pod{pod}/{container}"
    state = " ".join(
        f"--mount type=bind,src=/srv/pod,dst={each},options=rbind" for each in (services.STATE, "/dev/shm")
    )
    host.sh(
        f"mkdir -p /var/log/pods/video_cam-7d9f_{pod} /var/log/containers /srv/pod\n"
        f"touch /var/log/containers/cam-7d9f_video_tracker-{container}.log\n"
        f"ctr -n k8s.io run -d --null-io --seccomp --cpu-shares 0 --cgroup {group} {GPU} --env WORKER=strict"
        f" {state} --env XDG_CACHE_HOME=/tmp --rootfs /srv/image {container} {services.WORKER}"
    )
    try:
        docker.ready(host, int(host.sh(f"cat /sys/fs/cgroup{group}/cgroup.procs").split()[0]))
        facts = host.diagnose(container="tracker")
        assert (states(facts), facts["status"]) == ({"video/cam-7d9f/tracker": "on_gpu"}, "ok")
        assert facts["platforms"][0]["devices"][0]["kernel"] == "passed"
        assert host.module("opencl_binding_test", {"container": "tracker", "env": ONCE})["verdict"] == "bound"
    finally:
        host.sh(f"ctr -n k8s.io task rm -f {container}")


def test_each_fix_mends_its_container(boot):
    """What a fix has in backquotes is added to the options, the Compose file or the image, or else is run."""
    host = boot(docker.IMAGE, systemd=True)
    docker.set_up(host, INTEL)
    (node,) = docker.nodes(INTEL)
    host.sh(f"chgrp 77 {node}; chmod 660 {node}")
    host.write("/srv/my app/Dockerfile", f"FROM blur\nCOPY tools /usr\nRUN rm {VENDORS}/*\n")
    host.sh(
        "cd /srv/my*; mkdir -p tools/bin tools/lib; cp /bin/dash tools/bin/sh; cp /bin/rm /bin/install tools/bin\n"
        "cp -L $(ldd /bin/install | grep -oE '/lib/\\S+' | grep -v libc.so) tools/lib"
    )
    service = {"build": {"context": ".", "network": "none"}, "network_mode": "none", "container_name": "composed"}
    service.update(user="1001", read_only=True, stop_grace_period="0s")

    def write_compose_file():
        host.write("/srv/my app/stack.yml", json.dumps({"version": "3.8", "services": {"blur": service}}))

    write_compose_file()
    host.sh("cd /srv/my*; docker-compose -p video -f stack.yml up -d")
    options, seen = "-u 1001 --read-only", []
    docker.run(host, "plain", options)
    for _round in range(4):
        facts = host.diagnose(workloads=declared("composed", "plain"))
        causes = [each for each in facts["findings"] if not each["cause"] and not each["code"].startswith("workload_")]
        seen += [(each["code"], each["message"].split()[2]) for each in causes]
        for finding in causes:
            for quoted in re.findall("`(.*?)`", finding["fix"]):
                if quoted.startswith("docker run "):
                    options += quoted.removeprefix("docker run")
                    host.sh("docker rm -f plain")
                    docker.run(host, "plain", options)
                elif quoted.startswith("RUN "):
                    host.sh("cat >>/srv/my\\ app/Dockerfile", stdin=f"{quoted}\n".encode())
                elif quoted.startswith("sudo "):
                    host.sh(quoted)
                else:
                    service.update(yaml.safe_load(quoted))
                    write_compose_file()
        if not causes:
            break
        docker.ready(host, docker.pid(host, "composed"))
    assert not causes
    both = [
        (code, name) for code in ("sandboxed", "sandboxed", "device_permission") for name in ("plain:", "composed:")
    ]
    assert sorted(seen) == sorted([*both, ("icd_missing", "composed:")])
    for name in ("composed", "plain"):
        host.sh(f"test -e /proc/{docker.pid(host, name)}/root/dev/shm/1")  # The worker has taken a GPU.
