"""Real parts that Debian lacks, fetched once into the virtual environment."""

import asyncio
import fcntl
import importlib.metadata
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(sys.prefix) / "lab"


@contextmanager
def _alone(name):
    CACHE.mkdir(exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield CACHE / name


def from_wheel(requirement, *names):
    """Some files of a wheel that is too large to install, by their base names."""
    with _alone(requirement) as cached, tempfile.TemporaryDirectory() as folder:
        if not all((cached / name).exists() for name in names):
            download = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-cache-dir", "-d", folder]
            subprocess.run([*download, requirement], check=True, capture_output=True)
            cached.mkdir(exist_ok=True)
            with zipfile.ZipFile(next(Path(folder).iterdir())) as wheel:
                for member in wheel.namelist():
                    if Path(member).name in names:
                        (cached / Path(member).name).write_bytes(wheel.read(member))
        return {name: (cached / name).read_bytes() for name in names}


def installed_files(distribution):
    """The files of a package in the tests' own environment."""
    files = importlib.metadata.files(distribution)
    return {str(file): file.read_binary() for file in files if ".." not in file.parts and file.suffix != ".pyc"}


def python_layer(version):
    """A layer for a lab host, with conda-forge's Python in /opt/pythonVERSION."""
    import rattler  # Only the tests have it, and the demo imports this file.

    async def install(prefix):
        records = await rattler.solve(
            ["conda-forge"], [f"python={version}"], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    with _alone(f"python{version}") as layer:
        if not (layer / "complete").exists():
            asyncio.run(install(layer / f"opt/python{version}"))
            (layer / "complete").touch()
        return layer


def wheels_layer(*requirements):
    """A layer for a lab host, with these packages of PyPI for Debian 12's Python. The first names the layer."""
    with _alone(requirements[0]) as layer:
        if not (layer / "complete").exists():
            target = ["--upgrade", "--target", layer / "usr/local/lib/python3.11/dist-packages"]
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--no-compile",
                "--only-binary=:all:",
                "--python-version=3.11",
            ]
            subprocess.run([*pip, *target, *requirements], check=True, capture_output=True)
            (layer / "complete").touch()
        return layer


def gate_tools():
    """The programs of an environment of their own, since galaxy-importer pins another ansible-lint than ours."""
    with _alone("gates") as folder:
        if not (folder / "complete").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            wanted = ["antsibull-docs>=2.20,<3", "galaxy-importer>=0.4.44,<0.5"]
            subprocess.run([folder / "bin/pip", "install", "--no-compile", *wanted], check=True, capture_output=True)
            (folder / "complete").touch()
        return folder / "bin"
