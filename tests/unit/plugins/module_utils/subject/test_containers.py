"""What is read of a container: its engine's answer, its OCI configuration, its profiles and its limits."""

import errno
import json
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.workload import Compose
from ansible_collections.gpuhost.opencl.plugins.module_utils.rehearsal import container_copy
from ansible_collections.gpuhost.opencl.plugins.module_utils.subject import (
    bundle,
    filters,
    inspection,
    profiles,
    twin_group,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import linux, seccomp

KEYS = st.sampled_from(
    [
        "process",
        "args",
        "env",
        "user",
        "uid",
        "linux",
        "seccomp",
        "mounts",
        "type",
        "Id",
        "Name",
        "Config",
        "Labels",
        "Mounts",
        "defaultAction",
        "syscalls",
    ]
)
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3) | st.just("SCMP_ACT_ALLOW"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@given(JSON)
def test_no_document_breaks_a_reader(document):
    found = bundle.parse(json.dumps(document).encode())
    assert found is None or all(isinstance(word, str) for word in found.argv)
    assert all(isinstance(each.name, str) for each in inspection.parse(json.dumps([document])))
    with suppress(Refusal):
        assert len(filters.build(document)) % 8 == 0


def test_an_engines_answer_is_kept_without_its_secrets():
    names = {"project": "video", "service": "blur", "project.working_dir": "/srv", "version": "2.29.1"}
    labels = {f"com.docker.compose.{name}": value for name, value in names.items()}
    answer = {"Id": "1", "Name": "/web", "Config": {"Env": ["TOKEN=s3cret"], "Labels": labels}}
    assert inspection.parse(json.dumps([answer])) == [inspection.Inspection("1", "web", given=[])], (
        "labels of its image"
    )
    labels["com.docker.compose.project.config_files"] = "/srv/a.yml,/srv/b.yml"
    (told,) = inspection.parse(json.dumps([answer]))
    assert told.compose == Compose("docker compose", "video", "blur", "/srv", "/srv/a.yml,/srv/b.yml")


def error_under(code, call):
    """The number of the error that the call gives in a child with this filter, or 0."""
    child = os.fork()
    if child == 0:
        try:
            linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
            seccomp.install(code)
            call()
            os._exit(0)
        except OSError as error:
            os._exit(error.errno or errno.ELIBACC)
        finally:
            os._exit(255)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def denying(*conditions):
    args = [{"index": index, "op": "SCMP_CMP_EQ", "value": value} for index, value in conditions]
    rule = {"names": ["kill"], "action": "SCMP_ACT_ERRNO", "errnoRet": errno.EDOM, "args": args}
    return {"defaultAction": "SCMP_ACT_ALLOW", "architectures": ["SCMP_ARCH_X86"], "syscalls": [rule]}


@pytest.mark.parametrize(
    ("profile", "error"),
    [
        (denying(), errno.EDOM),
        (denying((1, 9)), 0),
        (denying((1, 9), (1, 0)), errno.EDOM),
        (denying((0, 1), (1, 0)), 0),
        (denying((0, 0), (1, 0)), errno.EDOM),
    ],
)
def test_a_filter_does_what_its_profile_says(profile, error):
    assert error_under(filters.build(profile), lambda: os.kill(0, 0)) == error


def test_a_call_that_is_newer_than_the_profile_does_not_exist():
    allowed = {"names": ["exit_group", "mmap", "brk", "no_such_call"], "action": "SCMP_ACT_ALLOW"}
    code = filters.build({"defaultAction": "SCMP_ACT_ERRNO", "syscalls": [allowed]})
    assert error_under(code, lambda: os.kill(0, 0)) == errno.EPERM
    assert error_under(code, lambda: os.pidfd_open(1)) == errno.ENOSYS


@pytest.mark.parametrize("rule", [("kill", "SCMP_ACT_NOTIFY"), ("no_such_call", "SCMP_ACT_KILL")])
def test_a_profile_that_would_come_out_looser_is_refused(rule):
    with pytest.raises(Refusal, match="cannot be built again"):
        filters.build({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": [rule[0]], "action": rule[1]}]})


def test_a_reader_of_files_can_start_and_load_nothing():
    code = seccomp.against_new_code()
    assert error_under(code, lambda: os.execv("/bin/true", ["true"])) == errno.EPERM
    assert error_under(code, lambda: linux.ctypes.CDLL("libBrokenLocale.so.1")) == errno.ELIBACC
    assert error_under(code, lambda: os.listdir("/")) == 0


@pytest.mark.parametrize(
    ("label", "profile"),
    [
        ("docker-default (enforce)", "docker-default"),
        ("lxc-101_</var/lib/lxc> (complain)", "lxc-101_</var/lib/lxc>"),
        ("unconfined", None),
        ("runc (unconfined)", None),
        ("system_u:system_r:spc_t:s0", None),
        ("", None),
    ],
)
def test_the_apparmor_profile_of_a_label(label, profile):
    assert profiles.apparmor_profile(label, "unconfined") == profile


def test_a_type_of_selinux_is_not_imitated():
    with pytest.raises(Refusal, match="container_t"):
        profiles.apparmor_profile("system_u:system_r:container_t:s0:c1,c2", "unconfined_u:unconfined_r:unconfined_t:s0")


def test_a_copy_gets_the_nearest_limits_and_room_for_its_writes(tmp_path):
    own = tmp_path / "pod/container"
    own.mkdir(parents=True)
    texts = {"pod/memory.max": "900", "pod/pids.max": "7", "pod/container/memory.max": "500"}
    texts.update({"pod/container/pids.max": "max", "pod/container/cpu.max": "50000 100000", "memory.high": "1"})
    for name, text in texts.items():
        (tmp_path / name).write_text(f"{text}\n")
    found = twin_group.limits(str(tmp_path), str(own), 16)
    assert found == {"memory.max": "516", "pids.max": "7", "cpu.max": "50000 100000"}


def test_the_ids_of_a_rootless_container():
    id_map = b"         0       1000          1\n         1     100000      65536\n"
    assert [container_copy.outside(each, id_map) for each in (0, 1, 33)] == [1000, 100000, 100032]
    with pytest.raises(Refusal):
        container_copy.outside(70000, id_map)
