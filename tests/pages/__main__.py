"""Write the generated pages."""

import argparse
import subprocess
from pathlib import Path

from lab import downloads
from pages import GENERATED

parser = argparse.ArgumentParser(prog="./run docs", description=__doc__)
parser.add_argument("--site", type=Path, help="a folder for antsibull-docs' page of every plugin and role")
site = parser.parse_args().site

for path, content in GENERATED.items():
    path.write_text(content())
if site:
    site.mkdir(mode=0o700, parents=True, exist_ok=True)  # antsibull-docs refuses a folder that others may write.
    tools = downloads.gate_tools()
    form = ["--use-current", "--squash-hierarchy", "--fail-on-error", "--output-format=simplified-rst"]
    command = ["antsibull-docs", "collection", *form, "--dest-dir", site, "gpuhost.opencl"]
    subprocess.run(["env", f"PATH={tools}:/usr/bin:/bin", *command], check=True)
