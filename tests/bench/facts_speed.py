"""opencl_facts beside what it replaces: setup, then `clinfo --json`."""

import itertools
import json
import re
import statistics
import tempfile

from lab.host import BIN, run_ansible

ROUNDS, TARGET = 9, 0.9
CONTENDERS = {
    "opencl_facts": [{"gpuhost.opencl.opencl_facts": {}}],
    "setup and clinfo": [{"ansible.builtin.setup": {}}, {"ansible.builtin.command": "clinfo --json"}],
    "ping": [{"ansible.builtin.ping": {}}],
}


def compare(login):
    """The facts' share of the pair's time. They take turns in one play, and the first round only warms up."""
    stamp = {"ansible.builtin.debug": {"msg": "stamp={{ now().timestamp() }}"}}
    tasks = [stamp, *(task for _ in range(ROUNDS + 1) for own in CONTENDERS.values() for task in (*own, stamp))]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as playbook:
        json.dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}], playbook)
        playbook.flush()
        run = run_ansible(BIN / "ansible-playbook", playbook.name, *login)
    assert run.code == 0, run.output
    stamps = [float(each) for each in re.findall(r"stamp=([\d.]+)", run.output)]
    spans = [end - start for start, end in itertools.pairwise(stamps)]
    medians = {name: statistics.median(spans[first :: len(CONTENDERS)][1:]) for first, name in enumerate(CONTENDERS)}
    print(", ".join(f"{name}: {seconds:.2f} s" for name, seconds in medians.items()), f"(medians of {ROUNDS})")
    share = medians["opencl_facts"] / medians["setup and clinfo"]
    print(f"The facts take {share:.2f} of the pair (the target is {TARGET}).")
    return share
