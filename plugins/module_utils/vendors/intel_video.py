"""Which of Intel's two video drivers serves which GPU.

The ids are those of the files media_sysinfo_*.cpp in intel/media-driver, each under the first tag that has it, and of
i965_pciids.h in intel/intel-vaapi-driver.
"""

from __future__ import annotations

from ..model.versions import Version
from . import intel_ids

_ONLY_I965 = ("00", "01", "04", "0a", "0c", "0d", "0f", "22", "2a", "2e")
"""The starts of the ids up to Haswell, with Bay Trail and Braswell."""
_BOTH = ("Broadwell", "Skylake", "Kaby Lake", "Coffee Lake", "Apollo Lake", "Gemini Lake")
_IHD_SINCE = {
    (18, 3): "8a51 8a52 8a5a 8a5b 8a5c 8a5d 8a71",
    (19, 1): "9b21 9b41 9ba0 9ba2 9ba4 9ba5 9ba8 9baa 9bab 9bac 9bc0 9bc2 9bc4 9bc5 9bc8 9bca 9bcb 9bcc",
    (19, 2): "8a50 8a53 8a56 8a57 8a58 8a59",
    (19, 3): "4500 4541 4551 4571 9bf6",
    (19, 4): "4e51 4e61 4e71 591c 87c0 87ca 8a54 9a40 9a49 9a59 9a60 9a68 9a70 9a78 9bc6 9be6",
    (20, 1): "9ac0 9ac9 9ad9 9af8",
    (20, 3): "4555 4905 4906 4907 4908 4c80 4c8a 4c8b 4c8c 4c90 4c9a 4e55",
    # Alder Lake's ids came during 21.1, and this is the first release whose README lists it.
    (21, 3, 5): "4626 4628 462a 4680 4681 4682 4683 4690 4691 4692 4693 46a0 46a1 46a2 46a3 46a6 46a8 46aa 46b0 46b1 "
    "46b2 46b3 46c0 46c1 46c2 46c3",
    (22, 1): "5690 5691 5692 5693 5694 5695 5696 5697 56a0 56a1 56a2 56a3 56a4 56a5 56a6 56b0 56b1 56c0 56c1",
    (22, 2): "46d0 46d1 46d2 a780 a781 a782 a783 a788 a789 a78a a78b",
    (22, 4, 2): "a720 a721 a7a0 a7a1 a7a8 a7a9",
    (22, 6, 3): "4688 7d40 7d45 7d55 7d60 7dd5",
    (23, 1): "4909",
    (23, 1, 2): "56b2 56b3",
    (23, 3, 2): "7d67",
    (23, 3, 3): "a7aa a7ab a7ac a7ad",
    (23, 4, 1): "468a 468b 56ba 56bb 56bc 56bd",
    (24, 1, 1): "7d41 7d51 7dd1",
    (24, 1, 4): "46d3 46d4",
    (24, 2): "56c2",
    (24, 2, 3): "56be 56bf",
    (24, 3): "64a0 64b0",
    (24, 3, 1): "6420",
    (24, 3, 3): "e202 e20b e20c e20d e212",
    (24, 3, 4): "56af",
    (25, 1): "b080 b081 b082 b083 b08f b090 b0a0 b0b0",
    (25, 2): "e210 e211 e216",
    (25, 2, 6): "e220 e221 e222 e223 fd80 fd81",
    (25, 4, 5): "d740 d741 d742 d743 d744 d745",
    (26, 1): "d74a d74b",
    (26, 2, 3): "674c 674d 674e 674f 6750 d750 d751 d752 d753 d754 d755 d756 d757 d75f",
}


def needs_i965(device_id: str) -> bool:
    """0a84 is an Apollo Lake."""
    return device_id.startswith(_ONLY_I965) and device_id != "0a84"


def i965_serves(device_id: str) -> bool:
    family = intel_ids.family(device_id)
    return needs_i965(device_id) or (family is not None and family.name in _BOTH)


def first_ihd(device_id: str) -> Version:
    """Empty if any will do, or if it is not known."""
    return next((release for release, ids in _IHD_SINCE.items() if device_id in ids.split()), ())
