"""Ordinary programs that would fool a verdict which weighed less than all the evidence, in either direction."""

import pytest

from lab import clients, hardware, images
from lab.tasks import run_tasks

pytestmark = pytest.mark.thorough

SELF_TEST = "/opt/steps gpu 1x1"
SPAWNED = """
import multiprocessing, subprocess
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(subprocess.check_call, [["/opt/steps", "gpu", "3x1"]])
"""
UNTIL_IT_HAS_POCL = "until grep -q libpocl /proc/$!/maps; do sleep 0.1; done"
# It leaves its lock behind. The next run refuses to start, and clears the lock.
STALE_LOCK = "if test -e /run/{0}; then rm /run/{0}; exit 3; fi; touch /run/{0}; "


def steps(words, **options):
    return {"cmd": f"/opt/steps {words}", **options}


def shell(script, **options):
    return {"argv": ["sh", "-c", script], **options}


# The options, the verdict, and a part of the reason.
NOT_BOUND = {
    "a token kernel": (steps("gpu 1x1 cpu 200x1"), "mixed", "1 kernel on Stand-in H100 and 200 kernels on"),
    "many small kernels, and the large one on the CPU": (steps("gpu 200x1 cpu 1x9000"), "mixed", "is 2.1%"),
    "one large kernel, and all others on the CPU": (steps("gpu 1x9000 cpu 3x1"), "mixed", "is 25%"),
    "many kernels, and then the CPU": (steps("gpu 2000x1 spin"), "mixed", "on the CPU: "),
    "a named kernel is missing": (steps("gpu 3x1", kernels="work, blur"), "mixed", "No GPU ran blur, only work"),
    "only the first run works on the GPU": (
        shell(f"{SELF_TEST} && (mkdir /run/cached || /opt/steps cpu 9x1)", isolate="none"),
        "mixed",
        "The second run with nothing hidden differed",
    ),
    "the work behind env -i": (
        shell(f"{SELF_TEST} && env -i HOME=/root /opt/steps cpu 200x1"),
        "inconclusive",
        "steps ran without the tracer",
    ),
    "the work in an untraced daemon": (
        shell(f"{SELF_TEST} && (unset LD_AUDIT; setsid /opt/steps cpu serve & {UNTIL_IT_HAS_POCL})"),
        "inconclusive",
        "may have done more",
    ),
    "a stale lock, and a retry": (
        shell(STALE_LOCK.format("one") + "/opt/steps gpu 1x1 || rm /run/one"),
        "falls_back",
        "would not notice",
    ),
    "a stale lock, and a CPU device": (
        shell(STALE_LOCK.format("two") + "/opt/steps gpu 1x1 || /opt/steps cpu 1x1"),
        "falls_back",
        "and launched 1 kernel on",
    ),
    "it checks the library, and then ignores a failure": (
        shell(f"clinfo -l >/dev/null; test -s {hardware.NVIDIA.library} && ({SELF_TEST} || true)"),
        "falls_back",
        "Offered only CPU devices",
    ),
    "it takes the CPU, and fails before a kernel": (
        shell(f"{SELF_TEST} || ! /opt/steps cpu"),
        "inconclusive",
        "took a CPU device",
    ),
    "a pipe swallows the failure": (shell(f"{SELF_TEST} 2>&1 | cat"), "falls_back", "would not notice"),
    "a server that waits for its GPU": (
        shell("until /opt/steps gpu serve; do sleep 1; done", duration=6),
        "falls_back",
        "was still running",
    ),
    "a server that ends at once": (steps("gpu 1x1", duration=20), "broken", "did not last its duration of 20 s"),
}
# The options, and the codes of the remarks.
BOUND = {
    "forked workers": (steps("fork gpu 5x1", min_kernels=10, kernels=["work"]), []),
    "spawned workers, whose helper outlives them": ({"argv": ["python3", "/opt/spawned.py"]}, []),
    "it tries the CPU too": (steps("gpu 100x1 cpu 1x1"), []),
    "the split is meant": (steps("gpu 3x1 cpu 1x1", min_gpu_share=0.7), []),
    "it crashes without the GPU": (steps("abort gpu 1x1"), []),
    "a helper behind env -i": (shell(f"{SELF_TEST} && env -i sleep 0.2"), []),
    "it leaves a logger behind": (shell(f"(sleep 60 &); {SELF_TEST}"), []),
    "CPU work that is accepted": (steps("gpu 1x1 spin", max_cpu_cores=1.5), []),
}


@pytest.fixture
def beside_pocl(boot):
    host = boot(images.GPU)
    hardware.unregister(host, "mesa", "rusticl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    clients.install_steps(host)
    host.write("/opt/spawned.py", SPAWNED)
    return host


def prove(host, table):
    return run_tasks(host.login(), "opencl_binding_test", {name: row[0] for name, row in table.items()})


def test_what_is_not_bound(beside_pocl, subtests):
    results = prove(beside_pocl, NOT_BOUND)
    for name, result in results.items():
        with subtests.test(name):
            assert (result["verdict"], result["failed"]) == (NOT_BOUND[name][1], True), result["reason"]
            assert NOT_BOUND[name][2] in result["reason"]
            assert result["fix"]
    assert results["a token kernel"]["gpu_share"] == 1 / 201


def test_what_is_bound(beside_pocl, subtests):
    results = prove(beside_pocl, BOUND)
    for name, result in results.items():
        with subtests.test(name):
            assert (result["verdict"], result["selection"]) == ("bound", "strict"), result["reason"]
            assert [each["code"] for each in result["remarks"]] == BOUND[name][1]
            assert len(result.get("warnings", [])) == len(result["remarks"])
    assert results["CPU work that is accepted"]["cpu"]["libraries"][0]["name"] == "steps"
