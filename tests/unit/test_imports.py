"""Data flows one way, and imports point the other: a package imports only those below it."""

import ast
import re
import subprocess
import sys

import pytest

from lab.host import ROOT

PLUGINS = ROOT / "plugins"
# From the bottom up. Packages on one line do not know each other.
LAYERS = [
    {"model", "errors", "text", "metrics", "module"},
    {"system"},
    {"child", "vendors"},
    {"apis"},
    {"probe", "packages", "parsers", "subject", "cpu"},
    {"observe", "judge"},
    {"facts", "change", "trace", "benchmark", "rehearsal"},
    {"binding", "guard"},
    {"profile"},
]
RANK = {package: rank for rank, layer in enumerate(LAYERS) for package in layer}
ON_HOST = sorted((PLUGINS / "module_utils").rglob("*.py"))


def imports(path):
    """Each name that the file takes from the collection, as its parts below plugins."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*path.relative_to(PLUGINS).parts[: -node.level], *filter(None, (node.module or "").split("."))]
            yield from ((*base, alias.name) for alias in node.names)


def package_of(path):
    return path.relative_to(PLUGINS).with_suffix("").parts[1]


@pytest.mark.parametrize("package", sorted({package_of(path) for path in ON_HOST}))
def test_a_package_imports_only_those_below_it(package):
    used = {name[:2] for path in ON_HOST if package_of(path) == package for name in imports(path)}
    assert {folder for folder, _name in used} <= {"module_utils"}
    assert {name for _folder, name in used if name != package and RANK[name] >= RANK[package]} == set()


@pytest.mark.parametrize(
    ("reader", "pattern"),
    [
        ("system/proc.py", r'"/proc(/(self|\{|[0-9])|")'),
        ("system/systemd.py", r'ask\(\s*"systemctl"|/run/systemd/system'),
    ],
)
def test_there_is_one_reader(reader, pattern):
    readers = {
        str(path.relative_to(PLUGINS / "module_utils")) for path in ON_HOST if re.search(pattern, path.read_text())
    }
    assert readers == {reader}


def test_the_probes_start_before_the_rules_and_the_packages_are_compiled():
    script = (
        "import sys; import ansible_collections.gpuhost.opencl.plugins.modules.opencl_facts;"
        "print(*(name.partition('plugins.module_utils.')[2] for name in sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / ".dev", capture_output=True, text=True, check=True)
    loaded = set(done.stdout.split())
    assert "observe.probing" in loaded
    assert not loaded & {"judge", "packages", "model.facts", "observe.host", "observe.live.scan"}
