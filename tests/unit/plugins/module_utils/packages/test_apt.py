from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.apt import command_line, dpkg

WORD = st.from_regex(r"[a-z0-9][a-z0-9+.-]{1,9}", fullmatch=True)
PATH = st.from_regex(r"(/[a-zA-Z0-9][a-zA-Z0-9 .,=>()-]{0,6}){1,3}", fullmatch=True)
NAME = st.from_regex(r"[a-z0-9][a-z0-9+.-]{1,9}(:i386)?", fullmatch=True)
VERSION = st.from_regex(r"([0-9]:)?[0-9][a-z0-9.+~-]{0,9}", fullmatch=True)


@given(
    st.dictionaries(NAME, VERSION), st.lists(NAME), st.sampled_from(["", "[0.1] "]), st.sampled_from(["Remv", "Purg"])
)
def test_a_simulation_is_read_whole(installed, removed, old, verb):
    lines = ["NOTE: This is only a simulation!", *(f"{verb} {name} [1.0] [other:amd64 ]" for name in removed)]
    for name, version in installed.items():
        lines += [f"Inst {name} {old}({version} Debian:12/stable [amd64]) []", f"Conf {name} ({version} x [all])"]
    effects = command_line.parse_simulation("\n".join(lines))
    assert (effects.installed, effects.removed) == (installed, removed)


@given(st.dictionaries(PATH, WORD), st.sampled_from(["", ":amd64", ":amd64, other:i386"]))
def test_owners_ignore_architectures_and_diversions(owners, suffix):
    lines = [f"diversion by x from: {path}\n{name}{suffix}: {path}\n" for path, name in owners.items()]
    assert dpkg.parse_owners("".join(lines)) == owners


@given(WORD, st.lists(WORD), st.sampled_from(["amd64", "all", "i386"]))
def test_a_package_is_named_as_apt_names_it(name, provides, architecture):
    row = f"{name}\t{architecture}\t1\tsrc\tinstalled\t{', '.join(f'{each} (= 1)' for each in provides)}\thold"
    package = dpkg.parse_list(f"dpkg\tamd64\t1\tdpkg\tinstalled\t\tinstall\n{row}\n")[1]
    assert (package.spec, package.provides) == (f"{name}:i386" if architecture == "i386" else name, provides)
