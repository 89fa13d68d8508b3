import os
import shutil
import tempfile

import pytest

from lab import images, machine


def pytest_configure():
    images.PROGRESS = os.dup(2)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Once, before the workers start, since it may install packages or ask for sudo's password."""
    config = session.config
    if not hasattr(config, "workerinput") and not all("unit" in argument for argument in config.args):
        try:
            machine.prepare()
        except machine.LabUnavailable as reason:
            pytest.exit(str(reason), returncode=1)
        packed = os.environ["OPENCL_LAB_PACKED"] = tempfile.mkdtemp(prefix="lab-")
        config.add_cleanup(lambda: shutil.rmtree(packed))
