"""The guard as one file: a zip application of the code that its check needs."""

from __future__ import annotations

import ast
import inspect
import io
import marshal
import os
import sys
import zipfile
from importlib.util import MAGIC_NUMBER, resolve_name, source_hash
from typing import Mapping

from ..model.guard import PROGRAM
from . import check

_MAIN = "import sys\nfrom opencl_guard.guard.check import main\nsys.exit(main(sys.argv[1:]))\n"
_UNCHECKED_HASH = b"\1\0\0\0"


def python() -> str:
    return "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable


def _needed() -> dict[str, str]:
    """The source of the check and of all that it imports, by module."""
    sources: dict[str, str] = {}
    pending = [check.__name__]
    while pending:
        name = pending.pop()
        if name in sources or name not in sys.modules or hasattr(sys.modules[name], "__path__"):
            continue
        sources[name] = inspect.getsource(sys.modules[name])
        for node in ast.walk(ast.parse(sources[name])):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                names = [alias.name for alias in node.names]
                __import__(base, fromlist=names)  # Some are imported only inside a function.
                pending += [base, *(f"{base}.{each}" for each in names)]
    return sources


def _compiled(path: str, source: str) -> bytes:
    """Compiling would take longer than the check. Another version of Python passes over this, and reads the source."""
    header = MAGIC_NUMBER + _UNCHECKED_HASH + source_hash(source.encode())
    return header + marshal.dumps(compile(source, f"{PROGRAM}/{path}", "exec", dont_inherit=True))


def _holds(program: bytes, first_line: bytes, files: Mapping[str, str]) -> bool:
    """Equal sources do not always compile to equal bytes, so only the sources and Python's version are compared."""
    try:
        with zipfile.ZipFile(io.BytesIO(program)) as zipped:
            members = {name: zipped.read(name) for name in zipped.namelist()}
    except zipfile.BadZipFile:
        return False
    found = {name: data[: len(MAGIC_NUMBER)] if name.endswith(".pyc") else data for name, data in members.items()}
    wanted = {**{path: text.encode() for path, text in files.items()}, **{f"{path}c": MAGIC_NUMBER for path in files}}
    return program.startswith(first_line) and found == wanted


def build(present: bytes = b"") -> bytes:
    """The program that is there, if it is the same."""
    root = check.__name__.rpartition(".guard.")[0]
    files = {f"opencl_guard{name[len(root) :].replace('.', '/')}.py": text for name, text in _needed().items()}
    files.update({f"{os.path.dirname(path)}/__init__.py": "" for path in list(files)})
    files["__main__.py"] = _MAIN
    first_line = os.fsencode(f"#!{python()} -I\n")
    if _holds(present, first_line, files):
        return present
    archive = io.BytesIO()
    archive.write(first_line)
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in sorted(files):
            zipped.writestr(zipfile.ZipInfo(path), files[path])
            zipped.writestr(zipfile.ZipInfo(f"{path}c"), _compiled(path, files[path]))
    return archive.getvalue()
