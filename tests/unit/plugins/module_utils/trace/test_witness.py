import subprocess
import sys

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.trace.witness import Witness

HOLD = """
import mmap, sys
maps = [mmap.mmap(file.fileno(), 0) for file in (open(path, "r+b") for path in sys.argv[1:])]
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("names", "at_work"),
    [
        ("libgallium-25.0.7.so libva.so.2", [True]),
        ("libgallium-25.0.7.so", []),
        ("libcuda.so.580.1", [True]),
        ("libOpenCL.so.1", [False]),
    ],
)
def test_a_child_without_the_tracer_is_known_by_its_libraries(tmp_path, names, at_work):
    paths = [tmp_path / name for name in names.split()]
    for path in paths:
        path.write_text("x")
    witness = Witness(str(tmp_path / "record"), ())
    with subprocess.Popen([sys.executable, "-c", HOLD, *paths], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        witness.look()
    assert list(witness.untraced.values()) == at_work
