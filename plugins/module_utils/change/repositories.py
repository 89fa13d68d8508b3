"""Plan a vendor's repository: its key, checked by fingerprint, and a source that only that key may sign."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Iterator

from ..errors import Refusal
from ..packages import credentials, openpgp
from ..packages.credentials import Login
from ..packages.repository import Repository
from ..packages.transaction import Unreachable
from ..text import with_urls_masked
from . import by_hand
from .context import PlanningContext
from .steps import Action, Step

_VARIABLE = "opencl_runtime_repositories"
_FINGERPRINT_LENGTH = 40


@dataclass(frozen=True)
class Source:
    """A vendor's repository, or the operator's mirror of it. Its URLs hold no login."""

    name: str
    repository: Repository
    login: Login | None
    key_login: Login | None


def choose_source(context: PlanningContext, name: str, version: str = "") -> Source:
    usual = context.manager.usual_repository(name, version)
    chosen = replace(usual, **context.settings.runtime_repositories.get(name, {}))
    url, login = credentials.split(chosen.url.rstrip("/"), _VARIABLE)
    key_url, key_login = credentials.split(chosen.key_url.replace("{url}", url), _VARIABLE)
    if not all(re.match(r"$|/|[a-zA-Z][\w+.-]*:/", each) for each in (url, key_url)):
        raise Refusal(f"A URL of {name} in {_VARIABLE} does not start with its scheme, such as https://.")
    beside = key_url.split("/")[:3] == url.split("/")[:3]
    if login and beside and not key_login:
        key_login = replace(login, url=key_url)
    return Source(name, replace(chosen, url=url, key_url=key_url), login, key_login)


def _trusted(repository: Repository, data: bytes) -> bytes:
    """Only the expected keys, whatever else came with them."""
    expected = repository.fingerprint.split(",")
    return b"".join(key for name, key in openpgp.keys(data).items() if name in expected or not repository.fingerprint)


def _trust_key(context: PlanningContext, source: Source) -> Iterator[Step]:
    name, repository = source.name, source.repository
    purpose, path = f"trust the {name} repository", context.manager.key_file(name, b"").path
    if _trusted(repository, context.files.get(path, b"")):
        return
    try:
        fetched = context.simulator.fetch(repository.key_url, source.key_login)
    except Unreachable:
        if not context.dry_run:
            raise
        yield Action(f"write {path}, to {purpose}")
        return
    if not _trusted(repository, fetched):
        got = ", ".join(openpgp.keys(fetched)) or "no OpenPGP key"
        if 0 < len(repository.fingerprint) < _FINGERPRINT_LENGTH:
            raise Refusal(
                f"The key of the {name} repository is known only as {repository.fingerprint}, which is too short to "
                f"trust. What it serves is {got}. Check that with the vendor, and set it as fingerprint in {_VARIABLE}."
            )
        expected = repository.fingerprint.replace(",", " or ") or "a key"
        raise Refusal(f"The key of the {name} repository should be {expected}, and is {got}.")
    yield from context.ensure(context.manager.key_file(name, _trusted(repository, fetched)), purpose)


def configured_elsewhere(context: PlanningContext, source: Source) -> bool:
    return context.manager.has_repository(source.name, source.repository, context.files)


def add_repository(context: PlanningContext, source: Source) -> Iterator[Step]:
    name, manager, system = source.name, context.manager, context.host.system
    if not source.repository.suite:
        raise Refusal(
            f"The {name} repository has nothing for {system.distribution} {system.release}. "
            f"Name a suite in {_VARIABLE} to use one anyway."
        )
    if not (source.repository.url and source.repository.key_url):
        raise Refusal(
            f"No {name} repository is known for {system.distribution} {system.release}. "
            f"Name its url, key_url and fingerprint in {_VARIABLE} to use one anyway."
        )
    if configured_elsewhere(context, source):
        return
    if context.host.packages_by_hand:
        signer = source.repository.fingerprint.replace(",", " or ") or "its vendor"
        url = with_urls_masked(source.repository.url)
        by_hand.leave(context, f"add the {name} repository, {url}, whose packages {signer} signs")
        return
    yield from _trust_key(context, source)
    purpose = f"log in to the {name} repository" if source.login else f"forget the login to the {name} repository"
    yield from context.ensure(manager.login_file(name, source.repository, source.login), purpose)
    yield from context.ensure(manager.source_file(name, source.repository, source.login), f"add the {name} repository")
