"""Replace or remove whatever is at a path, so that a reader never sees half of it.

Whoever makes a temporary file or folder holds a lock on it. So one that is not locked was left by a run that was
killed, and any later run may remove it.
"""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from typing import Callable, Iterator

_PREFIX, _SUFFIX = ".gpuhost-opencl-", "~"
_OF_EARLIER_RELEASES = ".gpuhost-opencl~"
_TEMPORARY = re.compile(rf"{re.escape(_PREFIX)}\w+{_SUFFIX}")


def _open(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def _abandoned(folder: str) -> Iterator[str]:
    """Each stays locked while the caller has it. Those of other accounts are theirs to remove."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
    for name in names:
        path = os.path.join(folder, name)
        if name.endswith(_OF_EARLIER_RELEASES) and os.access(folder, os.W_OK) and not os.stat(folder).st_mode & 0o002:
            yield path
        elif _TEMPORARY.fullmatch(name):
            with ExitStack() as stack:
                try:
                    descriptor = _open(path)
                    stack.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except OSError:
                    continue
                if os.fstat(descriptor).st_uid == os.geteuid():
                    yield path


def leftovers(folder: str) -> list[str]:
    return list(_abandoned(folder))


def sweep(folder: str) -> None:
    for path in _abandoned(folder):
        with suppress(FileNotFoundError):
            remove(path)


@contextmanager
def _held(make: Callable[[], tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Another run may sweep it away before it is locked, and then another is made."""
    while True:
        descriptor, path = make()
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if os.path.lexists(path):
            break
        os.close(descriptor)
    try:
        yield descriptor, path
    finally:
        remove(path)
        os.close(descriptor)


@contextmanager
def scratch(folder: str | None = None) -> Iterator[str]:
    """A private, temporary folder, in this one or in the system's."""

    def make() -> tuple[int, str]:
        while True:
            path = tempfile.mkdtemp(_SUFFIX, _PREFIX, folder)
            with suppress(FileNotFoundError):
                return _open(path), path

    with _held(make) as (_descriptor, path):
        yield path


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """The caller makes a file, a link or a folder at the path that it is given, which then replaces this one."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with scratch(os.path.dirname(path)) as folder:
        draft = os.path.join(folder, "draft")
        yield draft
        _replace(draft, path)


def write(path: str, content: bytes, mode: int = 0o644) -> None:
    folder = os.path.dirname(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    with _held(lambda: tempfile.mkstemp(_SUFFIX, _PREFIX, folder)) as (descriptor, temporary):
        with open(descriptor, "wb", closefd=False) as file:
            file.write(content)
        os.fchmod(descriptor, mode)
        os.fsync(descriptor)
        _replace(temporary, path)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _replace(source: str, target: str) -> None:
    """Atomic, unless one of them is a folder."""
    if any(os.path.isdir(each) and not os.path.islink(each) for each in (source, target)):
        remove(target)
    os.replace(source, target)
