import re

from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.system import mounts
from ansible_collections.gpuhost.opencl.plugins.module_utils.system.mounts import Mount, is_below

PATHS = st.lists(st.sampled_from(["a", "b", "a b", "x\n\\", " - "]), max_size=3).map(
    lambda parts: "/" + "/".join(parts)
)


@settings(derandomize=True)
@given(PATHS, st.sampled_from(["", " shared:1 master:2"]))
def test_a_path_is_read_as_it_was_before_the_kernel_escaped_it(path, optional):
    escaped = re.sub(r"[ \n\\]", lambda sign: f"\\{ord(sign[0]):03o}", path)
    line = f"7 3 0:9 / {escaped} ro,noexec{optional} - fuse.sshfs  rw,hidepid=2\n"
    assert mounts.parse(line.encode()) == [Mount(7, 3, path, "fuse.sshfs", ["ro", "noexec"], ["rw", "hidepid=2"])]


@settings(derandomize=True, max_examples=300)
@given(st.lists(PATHS, max_size=8))
def test_a_later_mount_hides_all_that_was_at_or_below_its_place(paths):
    every = seen = [Mount(1, 0, "/", "ext4", (), ())]
    for number, path in enumerate(paths, start=2):
        parent = max((each for each in seen if is_below(path, each.path)), key=lambda each: len(each.path))
        new = Mount(number, parent.number, path, "tmpfs", (), ())
        every, seen = [*every, new], [*(each for each in seen if not is_below(each.path, path)), new]
    found = mounts.uncovered(every)
    assert sorted(found) == sorted(seen)
    assert not any(is_below(mount.path, later.path) for at, mount in enumerate(found) for later in found[at + 1 :])
