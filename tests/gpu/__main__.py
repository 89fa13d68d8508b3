"""./run test-gpu [CHECK] [ARGUMENTS]. A check is a module of this package with a main function."""

import importlib
import sys
from pathlib import Path

FILES = sorted(path for path in Path(__file__).parent.glob("*.py") if "\ndef main(arguments" in path.read_text())
CHECKS = {path.stem.replace("_", "-"): importlib.import_module(f"gpu.{path.stem}") for path in FILES}

name, *rest = sys.argv[1:] or ["main-job"]
if name not in CHECKS:
    listing = "".join(f"\n  {each:14}{module.__doc__.splitlines()[0]}" for each, module in CHECKS.items())
    sys.exit(f"Usage: ./run test-gpu [CHECK] [--help]\n\nThe default is main-job.\n{listing}")
CHECKS[name].main(rest)
