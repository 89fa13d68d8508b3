"""docs/reference/findings.md is generated from the rules' docstrings."""

import inspect
import re

from ansible_collections.gpuhost.opencl.plugins.module_utils.judge.rulebook import RULES
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import VERDICTS
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.drift import LOSSES
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.host import OF_HOST
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.outcome.points import CLAIMS

INTRODUCTION = """\
# Findings

<!-- Generated from plugins/module_utils/judge by ./run docs. -->

Search this page for the message that you see. An `error` fails the audit; a `warning` or an `info` does not. Each
finding comes with its own evidence, and with a fix for that host's distribution.
"""
OTHERS = {
    "expectation_unmet": "The host is not as [`opencl_expect`](../how-to/fleet.md#expectations-and-waivers) says.",
    "waiver_expired": "A waiver's date has passed, so its finding counts again.",
    "waiver_unused": "A waiver matches nothing on this host.",
    "unreachable": "Ansible could not log in. The host's earlier results stay in the metrics.",
    "stopped": "A step refused or failed. Its message is given as the fix.",
    "not_checked": "Something could not be seen, often for lack of root. The host is then never `ok`.",
    "nothing_proved": "`prove` found no GPU in the plan, and no command.",
    "reboot_pending": "A change waits for a reboot.",
    "restart_pending": "A workload still runs as it did before a change.",
    "profile_failed": "A [profile](../how-to/profiling.md) could not be made, or is over its budget.",
    **dict.fromkeys(
        LOSSES, "A [loss since an earlier run](../how-to/fleet.md#drift). It stays until it is mended or accepted."
    ),
    **{f"proof_{each}": f"A command has the [verdict](../how-to/proof.md#verdicts) `{each}`." for each in VERDICTS},
    **{point: f'A command does not pass "{claim}".' for point, claim in CLAIMS.items() if point not in OF_HOST},
}


def entry(rule):
    meaning, *fields = re.split(r"\n(?=(?:Seen as|Evidence|Fix): )", inspect.getdoc(rule.check))
    assert [field.partition(":")[0] for field in fields][-2:] == ["Evidence", "Fix"], rule.code
    bullets = "".join("- **{}:** {}\n".format(*" ".join(field.split()).split(": ", 1)) for field in fields)
    return f"\n### `{rule.code}`\n\n*{rule.severity.title()}.* {meaning.strip()}\n\n{bullets}"


def page():
    groups = "".join(f"\n## {group}\n" + "".join(map(entry, rules)) for group, rules in RULES.items())
    others = "".join(f'| <a id="{code}"></a>`{code}` | {meaning} |\n' for code, meaning in OTHERS.items())
    return f"{INTRODUCTION}{groups}\n## Other causes in a report\n\n| Code | Meaning |\n|---|---|\n{others}"
