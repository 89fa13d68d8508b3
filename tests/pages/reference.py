"""docs/reference.md and the roles' READMEs, from what ansible-doc shows."""

import json
import re

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.declared import VARIABLES
from lab import interface

INTRODUCTION = """\
# Reference

<!-- Generated from plugins/modules and roles by ./run docs. -->

Every role's variables and every module's options. `ansible-doc` has the same, with examples and return values:
`ansible-doc gpuhost.opencl.opencl_facts`, or `ansible-doc -t role gpuhost.opencl.opencl_runtime`.
"""


def prose(description):
    text = " ".join([description] if isinstance(description, str) else description)
    return re.sub(r"\bB\((.*?)\)", r"**\1**", re.sub(r"\b(?:[COVMP]|RV)\((.*?)(?:#\w+)?\)", r"`\1`", text)).replace(
        "|", r"\|"
    )


def section(name, documentation):
    rows = []
    for option, details in documentation["options"].items():
        default = f"`{json.dumps(details['default'])}`" if "default" in details else ""
        if option in VARIABLES:
            default = f"`{VARIABLES[option].follows or json.dumps(VARIABLES[option].default)}`"
        rows.append(f"| `{option}` | {default} | {prose(details['description'])} |\n")
    table = "| Name | Default | Meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""
    return f"\n### `{name}`\n\n{documentation['short_description']}. {prose(documentation['description'])}\n\n{table}"


def page():
    parts = {"Roles": interface.roles(), "Modules": interface.modules()}
    body = "".join(
        f"\n## {title}\n" + "".join(section(*item) for item in items.items()) for title, items in parts.items()
    )
    return INTRODUCTION + body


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
