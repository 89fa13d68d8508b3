"""report.html. Plain Jinja2 with escaping on, not Ansible's templating: a host's text is never evaluated."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

import jinja2

from ...module_utils.judge import fixes
from ...module_utils.profile import figures
from ..outcome import invocation, points
from ..outcome.fleet import Fleet
from . import cpu_lines, plot, views

ROWS_AT_ONCE = 200
"""A browser takes seconds to lay out thousands."""


def _is_command(fix: str) -> bool:
    return fixes.is_command(fix) or invocation.is_provision_command(fix)


def render(fleet: Fleet) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(size=figures.size, standing=views.standing, cores=cpu_lines.cores)
    environment.tests.update(command=_is_command)
    environment.globals.update(plot=plot, claims=points.CLAIMS)
    template = environment.get_template("report.html.j2")
    return template.generate(report=fleet, views=views.Views.of(fleet), at_once=ROWS_AT_ONCE)
