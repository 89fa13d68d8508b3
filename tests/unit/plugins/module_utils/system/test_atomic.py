import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.system import atomic


def write_file(path):
    atomic.write(path, b"new")


def make_link(path):
    with atomic.replacing(path) as draft:
        os.symlink("elsewhere", draft)


@pytest.mark.parametrize("change", [write_file, make_link])
def test_what_a_killed_writer_left_is_removed(tmp_path, change):
    for name in ("a.icd", "a.icd~", "b.icd.gpuhost-opencl~"):
        (tmp_path / name).write_text("old")
    child = os.fork()
    if not child:
        os.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        change(str(tmp_path / "a.icd"))
    os.waitpid(child, 0)
    assert len(atomic.leftovers(str(tmp_path))) == 2
    atomic.sweep(str(tmp_path))
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"a.icd": "old", "a.icd~": "old"}


@pytest.mark.parametrize("change", [write_file, make_link])
def test_a_writer_that_runs_is_never_disturbed(tmp_path, change):
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [change(str(tmp_path / "a")) for _ in range(100)])
        while not writing.done():
            atomic.sweep(str(tmp_path))
    writing.result()
    assert os.listdir(tmp_path) == ["a"]
