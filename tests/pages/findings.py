"""docs/findings.md is generated from the rules' docstrings."""

import inspect
import re

from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import RULES

INTRODUCTION = """\
# Findings

<!-- Generated from plugins/module_utils/judge by ./run docs. -->

Search this page for the message that you see. An `error` fails the audit; a `warning` or an `info` does not. Each
finding comes with its own evidence, and with a fix for that host's distribution. Three more codes,
`expectation_unmet`, `waiver_expired` and `waiver_unused`, come from
[what you declare](fleet.md#expectations-and-waivers).
"""


def entry(rule):
    meaning, *fields = re.split(r"\n(?=(?:Seen as|Evidence|Fix): )", inspect.getdoc(rule.check))
    assert [field.partition(":")[0] for field in fields][-2:] == ["Evidence", "Fix"], rule.code
    bullets = "".join("- **{}:** {}\n".format(*" ".join(field.split()).split(": ", 1)) for field in fields)
    return f"\n### `{rule.code}` ({rule.severity})\n\n{meaning.strip()}\n\n{bullets}"


def page():
    return INTRODUCTION + "".join(f"\n## {group}\n" + "".join(map(entry, rules)) for group, rules in RULES.items())
