import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import overrides, set_elsewhere

FORMS = [
    "Environment=LD_LIBRARY_PATH={}",
    'Environment="A=b c" "LD_LIBRARY_PATH={}" D=e',
    "export LD_LIBRARY_PATH='{}' # why",
    "LD_LIBRARY_PATH DEFAULT={}\r",
    'ExecStart=/usr/bin/env LD_LIBRARY_PATH="{}" /opt/worker',
    "SDK={}\nLD_LIBRARY_PATH=${{SDK}}$LD_LIBRARY_PATH; export LD_LIBRARY_PATH",
]


@given(st.sampled_from(FORMS), st.from_regex(r"(/[a-z0-9.-]{1,5}){1,3}(:/lib)?", fullmatch=True))
def test_a_value_is_read_from_a_unit_a_shell_or_pam(form, value):
    text = f"# LD_LIBRARY_PATH=/no\nMY_LD_LIBRARY_PATH=/no\n{form.format(value)}\n"
    assert set_elsewhere.values_in(text, "LD_LIBRARY_PATH") == [value]


@pytest.mark.parametrize("written", ["~/sdk", "$HOME/sdk"])
def test_a_login_file_means_its_own_home(written):
    assert set_elsewhere.values_in(f"P={written}", "P", "/home/a") == ["/home/a/sdk"]


def test_a_quoted_assignment_keeps_its_spaces():
    assert list(overrides.parse_assignments('Environment="P=NVIDIA CUDA" Q=1'))[1:] == [
        (1, "P", "NVIDIA CUDA"),
        (1, "Q", "1"),
    ]
