"""The files that ./run docs writes."""

from functools import partial

from lab import interface
from lab.host import ROOT
from pages import findings, names, reference

GENERATED = {
    ROOT / "docs/reference/findings.md": findings.page,
    ROOT / "docs/reference/variables.md": reference.page,
    names.RECORD: names.listing,
    **{ROOT / "roles" / name / "README.md": partial(reference.readme, name) for name in interface.roles()},
}
