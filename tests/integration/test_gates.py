"""The checks that Ansible's ecosystem puts a collection through, as far as they run without a network."""

import os
import subprocess
import sys

import pytest
import yaml

from lab import downloads
from lab.checkout import copy_checkout
from lab.host import BIN, ROOT, run_ansible

pytestmark = pytest.mark.thorough

# The others download their own tools.
SANITY = """
    action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames
    no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six
"""


@pytest.fixture
def collection(tmp_path):
    """A real folder under the collection's own path, which ansible-test insists on."""
    folder = tmp_path / "ansible_collections/gpuhost/opencl"
    copy_checkout(folder)
    (folder / "ansible.cfg").unlink()
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    return folder


def passes(*argv, cwd, **env):
    path = f"{argv[0].parent}{os.pathsep}{os.environ['PATH']}"
    run = run_ansible(*argv, cwd=cwd, env={"PATH": path, "ANSIBLE_COLLECTIONS_PATH": str(cwd.parents[2]), **env})
    assert run.code == 0, run.output
    return run.output


def test_sanity(collection):
    tests = [f"--test={name}" for name in SANITY.split()]
    python = f"--python={sys.version_info.major}.{sys.version_info.minor}"
    output = passes(BIN / "ansible-test", "sanity", "--local", python, *tests, cwd=collection)
    assert output.count("Running sanity test") >= len(tests)


def test_the_documentation_of_plugins_and_roles(collection):
    tool = downloads.gate_tools() / "antsibull-docs"
    passes(tool, "lint-collection-docs", "--plugin-docs", "--skip-rstcheck", ".", cwd=collection)


def test_antsibull_docs_writes_a_page_for_every_module_and_role(collection, tmp_path):
    paths = {"PYTHONPATH": f"{collection}/tests:{tmp_path}"}
    passes(BIN / "python", "-m", "pages", "--site", tmp_path / "site", cwd=collection, **paths)
    wanted = {f"{path.stem}_module.rst" for path in ROOT.glob("plugins/modules/*.py")}
    wanted |= {f"{path.name}_role.rst" for path in ROOT.glob("roles/*")}
    assert wanted <= set(os.listdir(tmp_path / "site"))


def test_galaxy_would_import_it(collection):
    """The collection has no public home, and Galaxy wants one. This copy gets an address that is reserved for tests."""
    tools, description = downloads.gate_tools(), yaml.safe_load((collection / "galaxy.yml").read_text())
    (collection / "galaxy.yml").write_text(yaml.safe_dump({**description, "repository": "https://repository.test/"}))
    passes(tools / "ansible-galaxy", "collection", "build", cwd=collection)
    (collection / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")  # ./run test runs that.
    archive = next(collection.glob("*.tar.gz"))
    output = passes(
        tools / "python", "-m", "galaxy_importer.main", archive, cwd=collection, GALAXY_IMPORTER_CONFIG="importer.cfg"
    )
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if line.startswith(("ERROR", "WARNING"))] == []
