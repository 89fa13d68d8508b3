"""Only packages/ knows a package manager, and planners know only what they are given."""

import ast
import re

import pytest

from lab.host import BIN, ROOT, run_ansible

UTILS = ROOT / "plugins/module_utils"
OUTSIDE = sorted(path for path in UTILS.rglob("*.py") if UTILS / "packages" not in path.parents)
PACKAGE_WORDS = re.compile(
    r"\b(apt|apt-get|dpkg|deb822|dnf|rpm|zypper|DEBIAN_\w+)\b|\.deb\b|Pin-Priority|Signed-By|config-files|half-installed"
    r"|(?<!gpuhost)-opencl-(icd|dev|runtime)|libopencl1|linux-headers|linux-modules|libnvidia-compute|\w-dkms|cuda-toolkit-"
)
# The files of change/ that observe or act. All its others plan.
EFFECTS = """
    affected_workloads configuration containers converge execution followups guard_files journal leftovers looking
    offers rewriting services steps undo_preview undo_steps
"""
PLANNERS = sorted(path for path in (UTILS / "change").rglob("*.py") if path.stem not in EFFECTS.split())


def texts(path):
    """Its strings, less those that only document."""
    tree = ast.parse(path.read_text())
    documenting = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    strings = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [node.value for node in strings if id(node) not in documenting]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".") for alias in node.names)


def test_no_command_file_or_package_name_is_known_outside():
    assert any(PACKAGE_WORDS.search(text) for text in texts(UTILS / "packages/apt/database.py"))
    assert [(path.name, text) for path in OUTSIDE for text in texts(path) if PACKAGE_WORDS.search(text)] == []


@pytest.mark.parametrize("back_end", ["apt", "dnf"])
def test_a_back_end_is_imported_only_where_it_is_chosen(back_end):
    sources = [*OUTSIDE, *(UTILS / "packages").glob("*.py")]
    choosing = {path.name for path in sources for name in imported(path) if back_end in name.split(".")}
    assert choosing == {"databases.py", "managers.py"}


def test_an_audit_ships_no_code_that_changes_packages():
    """Ansible lists what it packs. The payload then goes to a program that ignores it."""
    run = run_ansible(
        BIN / "ansible", "localhost", "-vvvvv", "-m", "gpuhost.opencl.opencl_facts", "-eansible_python_interpreter=true"
    )
    shipped = set(re.findall(r"Including module_utils file \S+/opencl/plugins/module_utils/(\S+)\.py", run.output))
    assert {"packages/apt/database", "packages/dnf/database"} <= shipped
    assert not shipped & {"packages/transaction", "packages/changing", "change/__init__"}
    about_packages = (UTILS / f"{name}.py" for name in shipped if name.startswith("packages/"))
    assert [path for path in about_packages if re.search(r"commands\.run\(|atomic|import dnf", path.read_text())] == []


@pytest.mark.parametrize("path", PLANNERS, ids=lambda path: path.stem)
def test_a_planner_cannot_reach_the_disk(path):
    ways = {"os", "glob", "pathlib", "shutil", "subprocess", "system", "observe", "child"}
    assert {name for name in imported(path) if name.split(".")[0] in ways} == set()
    assert not re.search(r"\bopen\(", path.read_text())
