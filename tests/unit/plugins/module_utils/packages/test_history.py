"""What the package managers say of changes, of damage, and of what can be had."""

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.diagnosis import Upgrade
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages import interface, rpm
from ansible_collections.gpuhost.opencl.plugins.module_utils.packages.apt import history
from lab.planning import package

NOISE = st.text().map(lambda text: "".join(f"#{line}\n" for line in text.split("\n")))
INSTALLED = [package("libdrm2", "1:2.4-2"), package("libigc-1", "3-1")]
POLICY = """\
local:
  Installed: 1
  Candidate: 1
  Version table:
 *** 1 100
        100 /var/lib/dpkg/status
both:
  Installed: 1
  Candidate: 2
  Version table:
     3 -1
        500 http://127.0.0.1/debian banned/main amd64 Packages
     2 500
        500 http://127.0.0.1/debian stable/main amd64 Packages
 *** 1 500
        500 http://127.0.0.1/debian old/main amd64 Packages
        100 /var/lib/dpkg/status
"""


@given(NOISE)
def test_dpkgs_last_change_of_version(noise):
    lines = ("01 upgrade libdrm2:amd64 1:2.2 1:2.3", "02 upgrade libdrm2:amd64 1:2.3 1:2.4-2")
    lines += ("03 upgrade libdrm2:amd64 1:2.4-2 1:2.4-2", "04 upgrade gone:all 1 2")
    log = "".join(f"{noise}2026-01-{line[:2]} 10:00:00{line[2:]}\n" for line in lines)
    assert history.parse_upgrades(log, INSTALLED) == [Upgrade("libdrm2", "2026-01-02", "1:2.3", "1:2.4-2")]


@given(NOISE)
def test_dnfs_last_change_of_version(noise):
    lines = ("Upgrade: libigc-1-3-1.x86_64", "Upgraded: libigc-1-2-1.fc41.x86_64")
    log = "".join(f"{noise}2026-01-02T10:00:00+0000 SUBDEBUG {line}\n" for line in lines)
    assert rpm.parse_upgrades(log, INSTALLED) == [Upgrade("libigc-1", "2026-01-02", "2-1.fc41", "3-1")]


@given(NOISE)
def test_only_content_that_differs_or_is_gone_is_damage(noise):
    lines = ("??5??????   /a", "S.5....T.    /b c", "missing     /d", "??5?????? c /etc/e", ".M.......    /f")
    printed = "".join(f"{noise}{line}\n" for line in (*lines, "missing     /g (Permission denied)"))
    assert interface.parse_damage(printed) == ["/a", "/b c", "/d"]


@given(NOISE)
def test_what_apt_can_fetch(noise):
    offers = history.parse_offers(noise + POLICY, ["local", "both", "unknown"])
    assert offers == {"local": [], "both": ["2", "1"], "unknown": ()}
