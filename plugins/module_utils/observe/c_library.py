"""Whether an image's libraries can be tried. Where it has no Python, the probes bring the host's C library."""

from __future__ import annotations

import glob
import re

from ..model.snapshot import Snapshot
from ..probe.launch import interpreter


def mismatch(probed: Snapshot | None = None) -> str | None:
    """Why a failure to load them says nothing of them, as a clause that follows "because"."""
    if interpreter():
        return None
    if glob.glob("/lib/ld-musl-*") and not glob.glob("/lib*/ld-linux*"):
        return "they are built for musl, and the image has no Python 3.8 to load them with"
    if not probed:
        return None
    listings = [each.listing for each in probed.loaders] + [each.listing for each in probed.runtimes]
    errors = [each.failure.detail for each in listings if each.failure] + [each.error or "" for each in probed.video]
    if any(re.search(r"version .(GLIBC|ZLIB)_\S+ not found|GLIBC_PRIVATE", each) for each in errors):
        return "they need a newer C library than the host's, and the image has no Python 3.8 to load them with"
    return None
