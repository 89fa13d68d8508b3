"""Plan the loader: the distribution's ocl-icd is installed, whole, and wins both of its names."""

from __future__ import annotations

from posixpath import dirname
from typing import Iterator

from ..judge import fixes
from ..judge.fixes import LINKER_CONF, LOADER_FOLDER, distribution_loader
from ..model.config_file import ConfigFile
from ..model.snapshot import LOADER_NAMES
from ..packages.transaction import Request
from .context import PlanningContext
from .followups import LDCONFIG
from .steps import MakeLink, Step


def plan_loader(context: PlanningContext) -> Iterator[Step]:
    host, manager = context.host, context.manager
    development = [manager.loader_development] if context.settings.loader_development else []
    reachable = [each for each in host.loaders if each.on_linker_path]
    own = [each for each in host.loaders if each.package == manager.loader]
    out_of_reach = bool(host.packaged_loader) and not own
    intact = out_of_reach or any(each.kind == "ocl-icd" for each in own)
    if host.has_package(manager.loader) and not intact:  # Deleted, or overwritten by a vendor's installer.
        yield context.change_packages(Request([manager.loader], reinstall=True))
    yield from context.install([manager.loader, *manager.tools, *development])
    will_be_there, folder = intact or not host.packages_by_hand, dirname(distribution_loader(host))
    if will_be_there and (out_of_reach or any(dirname(each.path) != folder for each in reachable)):
        yield from prefer_loader(context)


def prefer_loader(context: PlanningContext) -> Iterator[Step]:
    """A folder that holds only links to ocl-icd comes first in the linker's cache. No toolkit is touched."""
    target = distribution_loader(context.host)
    if context.host.system.image_based and context.configuration.local_is_read_only:
        commands = fixes.prefer_loader(context.host)
        context.notes.append(f"/usr/local is read-only. To make ocl-icd win, build the image with: {commands}")
        return
    for path in (f"{LOADER_FOLDER}/{name}" for name in LOADER_NAMES):
        link = MakeLink(path, target, LDCONFIG)
        if context.configuration.links.get(path) != target and link not in context.earlier:
            yield link
    yield from context.ensure(ConfigFile.managed(LINKER_CONF, f"{LOADER_FOLDER}\n"), "make ocl-icd win", LDCONFIG)
