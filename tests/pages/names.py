"""Names that the manual shows. A line leaves stored/public-names.txt only with an upgrade step in the changelog."""

import re
import runpy

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.options import ENTRY_OPTIONS
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts.policy import WAIVER_EXPIRED, WAIVER_UNUSED, waivable
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import VERDICTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.declared import RESULTS, SHARED
from lab import fleet, interface
from lab.host import ROOT

RECORD = ROOT / "tests/stored/public-names.txt"


def nested(prefix, documented, key):
    for name, details in documented.items():
        if interface.is_private(details):
            continue
        yield f"{prefix}.{name}"
        yield from nested(f"{prefix}.{name}", details.get(key, {}), key)


def keys(prefix, value):
    for name, item in value.items() if isinstance(value, dict) else ():
        yield f"{prefix}.{name}"
        yield from keys(f"{prefix}.{name}", item[0] if isinstance(item, list) and item else item)


def public_names():
    for name, module in interface.modules().items():
        yield from nested(f"option {name}", module["options"], "suboptions")
        yield from nested(f"return {name}", module["returns"], "contains")
    for name, role in interface.roles().items():
        yield from nested(f"role {name}", role["options"], "options")
    yield from nested("role opencl_verify.opencl_verify_commands", ENTRY_OPTIONS, "options")
    for name, entries in interface.entry_points().items():
        yield from (f"entry {name}.{entry}" for entry in entries if (ROOT / f"roles/{name}/tasks/{entry}.yml").exists())
    for name, plugin in interface.other_plugins().items():
        yield name
        yield from nested(name, plugin.get("options", {}), "suboptions")
    yield from (
        f"variable {name}" for name in (*SHARED, *RESULTS, "opencl_proxy", "opencl_lock_timeout", "opencl_video")
    )
    texts = "".join(path.read_text() for path in ROOT.glob("plugins/**/*.py"))
    yield from (
        f"metric {name}" for name in re.findall(r'"(opencl_(?:report|host|guard|workload)_\w+)"[,:]\s+"?[A-Z1]', texts)
    )
    yield from keys("fact opencl", fleet.observed(pocl=True))
    yield from (f"finding {code}" for code in (*waivable(), WAIVER_EXPIRED, WAIVER_UNUSED))
    yield from (f"verdict {verdict}" for verdict in VERDICTS)
    yield from (f"playbook {path.stem}" for path in ROOT.glob("playbooks/*.yml"))
    run = runpy.run_path(str(ROOT / "run"))
    yield from (f"command {name}" for name in (*run["PLAYBOOKS"], *run["SCRIPTS"]))


def listing():
    """The names that are recorded stay, so that a test can tell when one is lost."""
    return "".join(f"{name}\n" for name in sorted({*public_names(), *RECORD.read_text().splitlines()}))
