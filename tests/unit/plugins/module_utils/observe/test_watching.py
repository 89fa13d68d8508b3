"""The watch on a real child process."""

import ctypes
import os
import threading
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.child import jobs
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.diagnosis import watching


def attempt(path):
    with suppress(OSError):
        os.close(os.open(path, os.O_RDONLY))


def test_what_any_thread_is_refused_from_the_first_file_on(tmp_path):
    def work(_channel):
        attempt("/too-early")
        attempt(tmp_path / "first")
        thread = threading.Thread(target=attempt, args=["/dev/null/below"])
        thread.start()
        thread.join()
        (tmp_path / "first").touch()
        ctypes.string_at(8)

    outcome = jobs.run(jobs.Job(watching.watched(work, "/first"), 60))
    assert [each[1:3] for each in outcome.get("refused") if each[0] == "open"] == [["/dev/null/below", "ENOTDIR"]]


@given(st.text())
def test_a_crash_in_the_c_library_is_its_callers(noise):
    rows = (
        "1000-2000 r-xp 0 0:0 1  /lib/libc.so.6",
        "2000-3000 rw-p 0 0:0 1 /data",
        "3000-4000 r-xp 0 0:0 1 /a b.so",
    )
    memory_map = "\n".join([repr(noise), *rows]).encode()
    assert watching.innermost([0x1800, 0x2800, 0x3800], memory_map) == "/a b.so"
