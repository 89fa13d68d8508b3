"""docs/reference/variables.md and the roles' READMEs, from what ansible-doc shows."""

import json
import re

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.declared import SHARED, VARIABLES
from lab import interface

INTRODUCTION = """\
# Reference

<!-- Generated from plugins/modules and roles by ./run docs. -->

Every role's variables and every module's options. `ansible-doc` has more, with examples and return values:
`ansible-doc gpuhost.opencl.opencl_facts`, or `ansible-doc -t role gpuhost.opencl.opencl_runtime`.
"""
HEADING = "| Name | Default | Meaning |\n|---|---|---|\n"
MEANINGS = {
    "opencl_vendors": "The plan: the vendors whose runtimes the host should have. `provision` needs it.",
    "opencl_workloads": "The [services, containers and processes](../how-to/workloads.md) that must be on the GPU.",
    "opencl_commands": "The [commands and services to prove](../how-to/proof.md).",
    "opencl_users": "The accounts that must reach the GPU. They are audited, and added to the devices' groups.",
    "opencl_programs": "Executables, libraries and Python environments to examine.",
    "opencl_video": "Whether the [video drivers](video.md) are installed and required too.",
    "opencl_expect": "[What the host must have](../how-to/fleet.md#expectations-and-waivers).",
    "opencl_waivers": "[The findings that are accepted](../how-to/fleet.md#expectations-and-waivers).",
    "opencl_require": "Which of `logs_device` and `strict_selection` must pass for every command.",
    "opencl_fail_on": "What fails a host: any of `error`, `warning` and `drift`. An error always does.",
    "opencl_baseline": "A `report.json`, or its folder, [to compare with](../how-to/fleet.md#drift).",
    "opencl_restart": "The services that `provision` may restart, in order.",
    "opencl_verify": "Whether `provision` audits and proves its result.",
    "opencl_proxy": "A proxy's URL, for the package manager and for signing keys.",
    "opencl_lock_timeout": "The seconds to wait for any of the package manager's locks.",
    "opencl_hosts": "The playbooks' host pattern. Give it with `-e`.",
    "opencl_serial": "The playbooks' batch size; 0 is all hosts. Give it with `-e`.",
}


def prose(description):
    text = " ".join([description] if isinstance(description, str) else description)
    return re.sub(r"\bB\((.*?)\)", r"**\1**", re.sub(r"\b(?:[COVMP]|RV)\((.*?)(?:#\w+)?\)", r"`\1`", text)).replace(
        "|", r"\|"
    )


def section(name, documentation, told_elsewhere=(), pointer=""):
    rows = []
    for option, details in documentation["options"].items():
        default = f"`{json.dumps(details['default'])}`" if "default" in details else ""
        meaning = prose(details["description"])
        if option in VARIABLES:
            default = f"`{VARIABLES[option].follows or json.dumps(VARIABLES[option].default)}`"
            meaning = re.sub(rf" Defaults to {re.escape(default)}(, or [^.]*)?\.", "", meaning)
            meaning = meaning.replace(f"Defaults to {default}, and is required.", "Required.")
        if option not in told_elsewhere and not interface.is_private(details):
            rows.append(f"| `{option}` | {default} | {meaning} |\n")
    table = HEADING + "".join(rows) if rows else ""
    about = f"{documentation['short_description']}. {prose(documentation['description'])}"
    return f"\n### `{name}`\n\n" + "\n\n".join(filter(None, [about, pointer, table.rstrip()])) + "\n"


def module_sections():
    """An option is told once: with the role that passes it on, or with the first module that has it."""
    modules = interface.modules()
    of_a_proof = modules["opencl_binding_test"]["options"]
    for name, documentation in modules.items():
        options = documentation["options"]
        if name in interface.roles():
            told = [option for option in options if f"{name}_{option}" in VARIABLES]
            pointer = f"It takes [the role's variables](#{name}) without their prefix: {listed(told)}."
            yield section(name, documentation, told, pointer)
        elif name == "opencl_profile":
            told = [option for option, details in options.items() if of_a_proof.get(option) == details]
            yield section(name, documentation, told, "Its command is given as for `opencl_binding_test`.")
        else:
            yield section(name, documentation)


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def shared():
    defaults = {each.follows or name: each.default for name, each in VARIABLES.items()}
    defaults |= {"opencl_hosts": "all", "opencl_serial": 0, "opencl_vendors": "auto"}
    names = dict.fromkeys([*MEANINGS, *SHARED])
    rows = "".join(f"| `{name}` | `{json.dumps(defaults[name])}` | {MEANINGS[name]} |\n" for name in names)
    return f"\n## Shared variables\n\nSet these in the inventory. The roles' own follow them.\n\n{HEADING}{rows}"


def page():
    roles = "".join(section(*item) for item in interface.roles().items())
    return f"{INTRODUCTION}{shared()}\n## Roles\n{roles}\n## Modules\n{''.join(module_sections())}"


def readme(name):
    entries = interface.entry_points()[name]
    main = entries.pop("main")
    page = f"# gpuhost.opencl.{name}\n\n"
    page += "<!-- Generated from meta/argument_specs.yml by ./run docs. -->\n"
    page += section("", main).partition("``\n")[2] + f"\n## Example\n\n```yaml\n{main['examples']}```\n"
    if entries:
        rows = (
            f"| `{entry}` | {each['short_description']}. {prose(each['description'])} |\n"
            for entry, each in entries.items()
        )
        page += "\n## Other entry points\n\n| `tasks_from` | Does |\n|---|---|\n" + "".join(rows)
    return page
