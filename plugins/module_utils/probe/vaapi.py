"""Ask a GPU's VA-API driver what it can decode and encode. Numbers are those of libva's va.h."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_uint32, c_void_p
from typing import Any

from ..child.channel import Channel

LIBRARIES = ("libva.so.2", "libva-drm.so.2")

_PROFILES = {
    1: "mpeg2",
    3: "mpeg4",
    6: "h264",
    7: "h264",
    10: "vc1",
    12: "jpeg",
    13: "h264",
    14: "vp8",
    17: "hevc",
    18: "hevc-10",
    23: "hevc-12",
    24: "hevc-422-10",
    25: "hevc-422-12",
    26: "hevc-444",
    27: "hevc-444-10",
    28: "hevc-444-12",
    19: "vp9",
    20: "vp9-444",
    21: "vp9-10",
    22: "vp9-444-10",
    32: "av1",
    33: "av1-444",
    36: "h264-10",
    39: "av1-422",
    40: "h264-422",
}
_YUV422, _YUV420_10, _YUV422_10, _YUV444_10, _YUV420_12 = 0x2, 0x100, 0x200, 0x400, 0x1000
_ALSO = {
    21: {"vp9-12": _YUV420_12},
    24: {"hevc-422": _YUV422},
    32: {"av1-10": _YUV420_10},
    33: {"av1-444-10": _YUV444_10},
    39: {"av1-12": _YUV420_12, "av1-422-10": _YUV422_10},
    40: {"h264-422-10": _YUV422_10},
}
"""The further formats that a profile covers, if the driver has surfaces for them."""
_ONLY_WITH = {39: _YUV422}
"""A driver may offer AV1's profile 2 for its 12 bits alone."""
_STAGES = {1: "decode", 6: "encode", 7: "encode", 8: "encode"}
_SURFACES, _RATE_CONTROL, _WIDTH, _HEIGHT, _UNSUPPORTED = 0, 5, 18, 19, 0x80000000
_CBR_OR_VBR, _JPEG = 0x6, 12


def _listed(function: Any, room: int, *arguments: object) -> list[int]:
    items, count = (c_int * room)(), c_int()
    return [] if function(*arguments, items, byref(count)) else list(items[: count.value])


def _attributes(va: ctypes.CDLL, display: c_void_p, profile: int, entry: int) -> list[int]:
    """Each is 0 where the driver does not tell."""
    kinds = (_SURFACES, _RATE_CONTROL, _WIDTH, _HEIGHT)
    pairs = (c_uint32 * (2 * len(kinds)))(*(number for kind in kinds for number in (kind, _UNSUPPORTED)))
    va.vaGetConfigAttributes(display, profile, entry, pairs, len(kinds))
    return [0 if value == _UNSUPPORTED else value for value in pairs[1::2]]


def report(channel: Channel, node: str) -> None:
    """libva prints its version and the driver's file, which are there to be read even if the driver crashes."""
    try:
        va, drm = (ctypes.CDLL(name) for name in LIBRARIES)
    except OSError as error:
        channel.send(video={"fault": "missing", "error": str(error)})
        return
    drm.vaGetDisplayDRM.restype, va.vaQueryVendorString.restype, va.vaErrorStr.restype = c_void_p, c_char_p, c_char_p
    try:
        display = c_void_p(drm.vaGetDisplayDRM(os.open(node, os.O_RDWR)))
    except OSError as error:
        channel.send(video={"fault": "unreachable", "error": f"{node}: {error.strerror}"})
        return
    code = va.vaInitialize(display, byref(c_int()), byref(c_int()))
    if code:
        channel.send(
            video={"fault": "refused", "error": f"vaInitialize returned {code} ({va.vaErrorStr(code).decode()})"}
        )
        return
    sizes: dict[str, dict[str, list[int]]] = {"decode": {}, "encode": {}}
    rate_controls = []
    for profile in filter(_PROFILES.get, _listed(va.vaQueryConfigProfiles, va.vaMaxNumProfiles(display), display)):
        entries = _listed(va.vaQueryConfigEntrypoints, va.vaMaxNumEntrypoints(display), display, profile)
        for entry in filter(_STAGES.get, entries):
            surfaces, rate_control, *size = _attributes(va, display, profile, entry)
            names = [_PROFILES[profile]] if profile not in _ONLY_WITH or surfaces & _ONLY_WITH[profile] else []
            names += [name for name, needs in _ALSO.get(profile, {}).items() if surfaces & needs]
            own = sizes[_STAGES[entry]]
            for name in names:
                own[name] = max(own.get(name, []), size)
            rate_controls += [rate_control] if _STAGES[entry] == "encode" and profile != _JPEG else []
    channel.send(
        video={
            **sizes,
            "description": (va.vaQueryVendorString(display) or b"").decode(errors="replace"),
            "constant_quality_only": any(rate_controls) and not any(each & _CBR_OR_VBR for each in rate_controls),
        }
    )
