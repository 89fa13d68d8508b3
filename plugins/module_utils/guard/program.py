"""The guard as one file: a zip application of the code that its check needs."""

from __future__ import annotations

import ast
import inspect
import io
import os
import sys
import zipfile
from importlib.util import resolve_name

from . import check

_MAIN = "import sys\nfrom opencl_guard.guard.check import main\nsys.exit(main(sys.argv[1:]))\n"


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


def build() -> bytes:
    """The same bytes each time."""
    root = check.__name__.rpartition(".guard.")[0]
    files = {f"opencl_guard{name[len(root) :].replace('.', '/')}.py": text for name, text in _needed().items()}
    files.update({f"{os.path.dirname(path)}/__init__.py": "" for path in list(files)})
    files["__main__.py"] = _MAIN
    python = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
    archive = io.BytesIO()
    archive.write(os.fsencode(f"#!{python} -I\n"))
    with zipfile.ZipFile(archive, "w") as zipped:
        for path in sorted(files):
            zipped.writestr(zipfile.ZipInfo(path), files[path])
    return archive.getvalue()
