"""A program for dnf's own Python: only its library tells exactly what a transaction would do.

It reads a job from the file that its argument names, and leaves its answer beside that. It imports nothing of the
collection, and dnf only once it runs.
"""

from __future__ import annotations

import json
import os
import sys
from typing import Any, Iterable

Job = Any
"""The fields are those that transactions.py writes."""


class Problem(Exception):
    """Its arguments are a kind, by which session.py words it, and the details."""


def _name(base: Any, package: Any) -> str:
    native = package.arch in ("noarch", base.conf.substitutions["arch"])
    return str(package.name if native else f"{package.name}.{package.arch}")


def _named(base: Any, query: Any, name: str) -> list[Any]:
    return [each for each in query.filter(name=[name, name.rpartition(".")[0]]) if _name(base, each) == name]


def _configure(base: Any, job: Job) -> None:
    """As dnf's command line does. Plugins give access to subscriptions and clouds' mirrors, and hold version locks."""
    conf = base.conf
    conf.config_file_path = job["staged"].get(conf.config_file_path, conf.config_file_path)
    conf.read()
    conf.substitutions.update_from_etc("/", varsdir=conf.varsdir)
    conf.releasever = conf.releasever or job["release"]
    conf.reposdir = [job["staged"].get(folder, folder) for folder in conf.reposdir]
    for name, value in job["conf"].items():
        setattr(conf, name, value)
    if job["action"] in ("commit", "finish"):
        base.setup_loggers()
    base.init_plugins()
    base.pre_configure_plugins()
    base.read_all_repos()
    base.configure_plugins()
    for repository in base.repos.get_matching(f"{job['ours']}*"):
        repository.skip_if_unavailable = False
        conf.disable_excludes = [*conf.disable_excludes, repository.id]


def _load(base: Any, job: Job, online: bool) -> None:
    for repository in base.repos.iter_enabled():
        repository.metadata_expire = 0 if job["refresh"] else -1
    base.fill_sack(load_available_repos=online)


def _install(base: Any, job: Job, name: str) -> None:
    import hawkey

    offered = _named(base, base.sack.query().available(), name)
    if not offered and not _named(base, base.sack.query().installed(), name):
        hidden = _named(base, base.sack.query(flags=hawkey.IGNORE_EXCLUDES), name)
        alike = [] if hidden else list(base.sack.query().filter(hawkey.ICASE, name=name))
        if alike and alike[0].name != name:
            raise Problem("misspelt", f"{name} is spelt {alike[0].name}")
        raise Problem("hidden" if hidden else "missing", name)
    chosen = [each for each in offered if f"{each.version}.".startswith(f"{job['version']}.")]
    if job["reinstall"]:
        base.reinstall(name)
    elif chosen or (offered and job["forced"]):
        base.package_install(max(chosen or offered, key=lambda each: (-each.repo.priority, each)), strict=True)
    else:
        base.install(name, strict=True)


def _remove(base: Any, name: str) -> None:
    """An exclusion hides the installed package too, and dnf would then report success and remove nothing."""
    import hawkey

    everything = base.sack.query(flags=hawkey.IGNORE_EXCLUDES)
    present = _named(base, everything.installed(), name)
    base.sack.remove_excludes(everything.filter(pkg=present))
    for package in present:
        base.package_remove(package)


def _resolve(base: Any) -> dict[str, Any]:
    base.resolve(allow_erasing=True)
    installed = {_name(base, each): each.evr for each in sorted(base.transaction.install_set)}
    removed = {_name(base, each) for each in base.transaction.remove_set}
    return {"installed": installed, "removed": sorted(removed - set(installed))}


def simulate(base: Any, job: Job) -> dict[str, Any]:
    _load(base, job, online=bool(job["install"]))
    for name in job["purge"]:
        _remove(base, name)
    for name in job["install"]:
        _install(base, job, name)
    return _resolve(base)


def _check_signatures(base: Any, packages: Iterable[Any]) -> None:
    """The library leaves this to its caller. A key is taken only from where the package's repository names one."""
    import dnf

    for package in packages:
        verdict, why = base.package_signature_check(package)
        try:
            if verdict == 1:
                base.package_import_key(package, askcb=lambda *_: True)
                verdict, why = base.package_signature_check(package)
        except dnf.exceptions.Error:
            why = "no key of that repository signed it"
        if verdict:
            raise Problem("signature", f"{package} from {package.repoid}: {why}")


def _prepare(base: Any, job: Job) -> None:
    """All is downloaded and checked first, so that a dead mirror or a bad signature stops it before it has begun."""
    incoming = sorted(base.transaction.install_set)
    base.download_packages(incoming)
    _check_signatures(base, incoming)
    base.args = ["gpuhost.opencl:", job["title"]]  # For `dnf history`.


def _note(base: Any, path: str) -> None:
    """What the transaction is about to do, for `finish`."""
    sides = {"incoming": base.transaction.install_set, "outgoing": base.transaction.remove_set}
    versions = {side: {_name(base, each): each.evr for each in packages} for side, packages in sides.items()}
    with open(f"{path}~", "w") as file:
        json.dump({"version": 1, **versions}, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(f"{path}~", path)


def commit(base: Any, job: Job) -> dict[str, Any]:
    effects = simulate(base, job)
    unapproved = {name for name, version in effects["installed"].items() if job["may_install"].get(name) != version}
    unapproved |= set(effects["removed"]) - set(job["may_remove"])
    if unapproved:
        raise Problem("unapproved", ", ".join(sorted(unapproved)))
    _prepare(base, job)
    _note(base, job["under_way"])
    try:
        base.do_transaction()
    finally:
        os.unlink(job["under_way"])
    return effects


def finish(base: Any, job: Job) -> dict[str, Any]:
    """rpm keeps no state for a package that is half done. So each that a killed transaction had reached is installed
    afresh, and the version that it was to replace goes. What it had not reached is planned again."""
    _load(base, job, online=bool(job["incoming"]))
    for name, version in job["incoming"].items():
        present = _named(base, base.sack.query().installed(), name)
        wanted = [each for each in _named(base, base.sack.query().available(), name) if each.evr == version]
        old = [each for each in present if each.evr == job["outgoing"].get(name) != version]
        if any(each.evr == version for each in present):
            for package in wanted[:1]:
                base.package_reinstall(package)
            for package in old:
                base.package_remove(package)
        elif old and wanted:
            base.package_install(wanted[0], strict=True)
    # rpm removes only when it has installed all. Until then, what was to go is still needed.
    if all(_named(base, base.sack.query().installed(), name) for name in job["incoming"]):
        for name in set(job["outgoing"]) - set(job["incoming"]):
            _remove(base, name)
    effects = _resolve(base)
    unapproved = set(effects["removed"]) - set(job["outgoing"])
    if unapproved:
        os.unlink(job["under_way"])
        raise Problem("unapproved", ", ".join(sorted(unapproved)))
    _prepare(base, job)
    base.do_transaction()
    return effects


def names(base: Any, job: Job) -> dict[str, Any]:
    _load(base, job, online=True)
    return {
        "names": sorted({each.name for each in base.sack.query().available().filter(name__glob=f"{job['prefix']}*")})
    }


def fetch(base: Any, job: Job) -> dict[str, Any]:
    """As dnf fetches keys, which obeys the host's proxy and certificate settings. None is imported."""
    import dnf.crypto

    repository = base.repos.add_new_repo("key", base.conf, baseurl=[job["url"]], **job["login"])
    try:
        return {"content": b"\n".join(key.raw_key for key in dnf.crypto.retrieve(job["url"], repository)).hex()}
    except (OSError, RuntimeError) as error:
        raise Problem("unreachable", str(error)) from None


def _answer(job: Job) -> dict[str, Any]:
    import dnf

    kinds = {
        dnf.exceptions.LockError: "locked",
        dnf.exceptions.RepoError: "unreachable",
        dnf.exceptions.DownloadError: "unreachable",
        dnf.exceptions.DepsolveError: "unsolvable",
    }
    action = {each.__name__: each for each in (simulate, commit, finish, names, fetch)}[job["action"]]
    try:
        with dnf.Base() as base:
            _configure(base, job)
            return action(base, job)
    except Problem as problem:
        kind, details = problem.args
    except dnf.exceptions.Error as error:
        kind, details = next((name for each, name in kinds.items() if isinstance(error, each)), "failed"), str(error)
    return {"problem": kind, "details": details}


def main(path: str) -> None:
    with open(path) as file:
        job = json.load(file)
    os.unlink(path)  # It may hold a password.
    answer = _answer(job)
    with open(f"{path}.answer", "w") as file:
        json.dump(answer, file)


if __name__ == "__main__":
    main(sys.argv[1])
