"""The collection's code in a lab host, for the benchmarks that time a part of it from inside."""

import shlex
from pathlib import Path

import ansible

from lab.host import ROOT

COLLECTION = "ansible_collections.gpuhost.opencl.plugins.module_utils"


def run(host, script, *arguments):
    """Run a script that may import the collection, Ansible's module_utils and the benchmarks."""
    if host.sh("test -d /opt/sources || echo absent"):
        folders = {
            COLLECTION.replace(".", "/"): ROOT / "plugins/module_utils",
            "ansible/module_utils": Path(ansible.__file__).with_name("module_utils"),
            "bench": ROOT / "tests/bench",
            "lab": ROOT / "tests/lab",
        }
        for target, folder in folders.items():
            files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
            host.unpack({str(path.relative_to(folder)): path.read_bytes() for path in files}, f"/opt/sources/{target}")
        host.sh("touch /opt/sources/ansible/__init__.py; python3 -m compileall -q /opt/sources")
    return host.sh(shlex.join(["env", "PYTHONPATH=/opt/sources", "python3", "-", *arguments]), stdin=script.encode())
