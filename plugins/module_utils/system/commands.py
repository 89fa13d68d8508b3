"""Run the host's own programs: to ask them something, or to change the host."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from typing import Mapping, Sequence

from ..errors import Refusal
from ..text import with_urls_masked

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

_TAIL = 1500
_TIMEOUT = 60


class CommandFailed(Refusal):
    def __init__(self, argv: Sequence[str], output: str) -> None:
        self.output = with_urls_masked(output.strip())[-_TAIL:]
        typed = shlex.join(with_urls_masked(word) for word in argv if not word.startswith("-o"))
        super().__init__(f"`{typed}` failed: {self.output}")


def run(*argv: str, environment: Mapping[str, str] | None = None) -> str:
    """In its own session, writing to a file, so that a package manager finishes its work if the module is killed."""
    variables = {**os.environ, "LC_ALL": "C", **(environment or {}), "PATH": SYSTEM_PATH}
    with tempfile.TemporaryFile() as log:
        try:
            code = subprocess.call(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=variables, start_new_session=True
            )
        except OSError as error:
            raise CommandFailed(argv, str(error)) from None
        log.seek(0)
        output = log.read().decode(errors="replace")
    if code:
        raise CommandFailed(argv, output)
    return output


def ask(program: str, *arguments: str) -> str | None:
    """What a system program prints, whatever its exit code; None if it is absent or does not answer."""
    path = shutil.which(program, path=SYSTEM_PATH)
    if not path:
        return None
    try:
        done = subprocess.run(
            [path, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env={"PATH": SYSTEM_PATH, "LC_ALL": "C"},
            timeout=_TIMEOUT,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode(errors="surrogateescape")
