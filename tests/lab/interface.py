"""The public interface, read from the plugins' and the roles' own documentation."""

import importlib

import yaml

from lab.host import ROOT

PLUGINS = "ansible_collections.gpuhost.opencl.plugins"


def _module(name):
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    documentation = yaml.safe_load(module.DOCUMENTATION)
    fragments = documentation.get("extends_documentation_fragment", [])
    for fragment in [fragments] if isinstance(fragments, str) else fragments:
        shared = importlib.import_module(f"{PLUGINS}.doc_fragments.{fragment.rpartition('.')[2]}")
        documentation["options"] = {
            **yaml.safe_load(shared.ModuleDocFragment.DOCUMENTATION)["options"],
            **documentation["options"],
        }
    return {**documentation, "returns": yaml.safe_load(module.RETURN), "arguments": module.ARGUMENTS}


def modules():
    return {path.stem: _module(path.stem) for path in sorted((ROOT / "plugins/modules").glob("*.py"))}


def is_private(option):
    return str(option.get("description")).startswith("Private.")


def other_plugins():
    """By kind and name, as "lookup hosts"."""
    paths = [path for kind in ("callback", "lookup") for path in sorted(ROOT.glob(f"plugins/{kind}/*.py"))]
    modules = {path: importlib.import_module(f"{PLUGINS}.{path.parent.name}.{path.stem}") for path in paths}
    return {f"{path.parent.name} {path.stem}": yaml.safe_load(each.DOCUMENTATION) for path, each in modules.items()}


def entry_points():
    paths = sorted(ROOT.glob("roles/*/meta/argument_specs.yml"))
    return {path.parts[-3]: yaml.safe_load(path.read_text())["argument_specs"] for path in paths}


def roles():
    return {name: entries["main"] for name, entries in entry_points().items()}
