"""Ask NVDEC and NVENC what each GPU can decode and encode. Layouts are those of NVIDIA's Video Codec SDK."""

from __future__ import annotations

import ctypes
import struct
import uuid
from ctypes import CFUNCTYPE, byref, c_int, c_uint32, c_void_p, create_string_buffer
from typing import Any

from ..child.channel import Channel

CUDA, DECODER, ENCODER = "libcuda.so.1", "libnvcuvid.so.1", "libnvidia-encode.so.1"

_CHROMAS, _DEPTHS = {"": 1, "-422": 2, "-444": 3}, {"": 0, "-10": 2, "-12": 4}
_DECODERS = {"mpeg2": 1, "mpeg4": 2, "vc1": 3, "h264": 4, "jpeg": 5, "hevc": 8, "vp8": 9, "vp9": 10, "av1": 11}
_ENCODERS = {
    "6bc82762-4e63-4ca4-aa85-1e50f321f6bf": "h264",
    "790cdc88-4522-4d7b-9425-bda9975f7603": "hevc",
    "0a352289-0aa7-4759-862d-5d15cd16d254": "av1",
}
_NEVER_DECODED = ("av1-12", "av1-422", "av1-422-10")
"""AV1's profile 2."""
_COMPUTE_MODE, _OUT_OF_MEMORY, _NO_DEVICE, _UNAVAILABLE = 20, 2, 100, 46
# Places in NVENC's table of functions, and what can be asked of a codec.
_CODECS, _ABILITY, _DESTROY, _OPEN = 40, 64, 224, 240
_WIDTH, _HEIGHT, _YUV444, _TEN_BITS, _YUV422 = 16, 17, 33, 39, 59
_NO_ENCODER, _NO_STREAM_FREE = (1, 2), (10, 21)


class _Guid(ctypes.Structure):
    _fields_ = (("first", c_uint32), ("second", c_uint32), ("third", c_uint32), ("fourth", c_uint32))


class _Failed(Exception):
    def __init__(self, function: str, code: int) -> None:
        super().__init__(f"{function} returned {code}")
        self.code = code


def _check(function: str, code: int) -> None:
    if code:
        raise _Failed(function, code)


def _call(library: ctypes.CDLL, function: str, *arguments: object) -> None:
    _check(function, library[function](*arguments))


def _decodable(formats: list[str]) -> dict[str, list[int]]:
    decoder = ctypes.CDLL(DECODER)
    sizes: dict[str, list[int]] = {}
    for name in formats:
        # Each question takes 9 ms, and no card has a format without the plainer ones.
        codec, *extras = name.split("-")
        plainer = {codec, *(f"{codec}-{extra}" for extra in extras), name.replace("-12", "-10")} - {name}
        if name in _NEVER_DECODED or not plainer.intersection(formats).issubset(sizes):
            continue
        chroma = next((number for mark, number in _CHROMAS.items() if mark and mark in name), _CHROMAS[""])
        depth = next((number for mark, number in _DEPTHS.items() if mark and name.endswith(mark)), 0)
        caps = create_string_buffer(struct.pack("III", _DECODERS[codec], chroma, depth), 88)
        code = decoder.cuvidGetDecoderCaps(caps)
        _check(
            "cuvidGetDecoderCaps", code if name == "h264" else 0
        )  # An old driver fails for a codec that is new to it.
        if not code and caps.raw[24]:
            sizes[name] = list(struct.unpack_from("II", caps, 28))
    return sizes


class _Encoder:
    """The structures that are used here are the same in every version, so it speaks the driver's own."""

    def __init__(self) -> None:
        library, newest = ctypes.CDLL(ENCODER), c_uint32()
        _call(library, "NvEncodeAPIGetMaxSupportedVersion", byref(newest))
        self.version = divmod(newest.value, 16)
        self._api = newest.value >> 4 | (newest.value & 15) << 24
        self._table = create_string_buffer(struct.pack("I", 0x70020000 | self._api), 2552)
        _call(library, "NvEncodeAPICreateInstance", self._table)

    def _call(self, place: int, *arguments: Any) -> int:
        kinds = [type(each) if isinstance(each, (_Guid, c_uint32)) else c_void_p for each in arguments]
        return int(CFUNCTYPE(c_int, *kinds)(struct.unpack_from("P", self._table, place)[0])(*arguments))

    def _ability(self, session: c_void_p, codec: _Guid, question: int) -> int:
        asked, answer = create_string_buffer(struct.pack("II", 0x70010000 | self._api, question), 256), c_int()
        return 0 if self._call(_ABILITY, session, codec, asked, byref(answer)) else answer.value

    def formats(self, context: c_void_p) -> dict[str, list[int]]:
        """Takes one of the card's streams for a moment."""
        wish = struct.pack("IIPPI", 0x70010000 | self._api, 1, context.value, 0, self._api)
        session, codecs, count, sizes = c_void_p(), (_Guid * 16)(), c_uint32(), {}
        code = self._call(_OPEN, create_string_buffer(wish, 1552), byref(session))
        if code in _NO_ENCODER:
            return {}
        _check("nvEncOpenEncodeSessionEx", code)
        try:
            _check("nvEncGetEncodeGUIDs", self._call(_CODECS, session, codecs, c_uint32(len(codecs)), byref(count)))
            for codec in codecs[: count.value]:
                name = _ENCODERS.get(str(uuid.UUID(bytes_le=bytes(codec))))
                width, height, full, deep = (
                    self._ability(session, codec, q) for q in (_WIDTH, _HEIGHT, _YUV444, _TEN_BITS)
                )
                half = self.version >= (13, 0) and self._ability(session, codec, _YUV422)
                endings = {"": True, "-10": deep, "-422": half, "-444": full}
                endings.update({"-422-10": half and deep, "-444-10": full and deep and name == "hevc"})
                sizes.update({f"{name}{ending}": [width, height] for ending, can in endings.items() if name and can})
        finally:
            self._call(_DESTROY, session)
        return sizes


def _encodable(context: c_void_p) -> dict[str, Any]:
    try:
        encoder = _Encoder()
        return {"encode": encoder.formats(context), "nvenc": "{}.{}".format(*encoder.version)}
    except OSError as error:
        return {"encode": {}, "encode_fault": "missing", "error": str(error)}
    except _Failed as error:
        if error.code in _NO_STREAM_FREE:
            return {"encode_fault": "untried", "error": f"all of its encoder's streams may be in use: {error}"}
        return {"encode": {}, "encode_fault": "refused", "error": str(error)}


def _abilities(cuda: ctypes.CDLL, device: c_int, formats: list[str], encode: bool, alone: bool) -> dict[str, Any]:
    mode, context = c_int(), c_void_p()
    cuda.cuDeviceGetAttribute(byref(mode), _COMPUTE_MODE, device)
    if mode.value and not alone:
        return {"fault": "untried", "error": "the GPU takes one process at a time"}
    try:
        _call(cuda, "cuCtxCreate_v2", byref(context), 0, device)
        return {"decode": _decodable(formats), **(_encodable(context) if encode else {})}
    except OSError as error:
        return {"fault": "missing", "error": str(error)}
    except _Failed as error:
        busy = not context and (mode.value or error.code in (_OUT_OF_MEMORY, _UNAVAILABLE))
        return {"fault": "untried" if busy else "refused", "error": str(error)}


def report(channel: Channel, formats: list[str], encode: bool, alone: bool) -> None:
    """Sends each GPU. A context is slow to make, so cards of one model are asked once.

    Unless the probe runs `alone`, it leaves a GPU in exclusive mode to the probe of OpenCL beside it.
    """
    count, device, text = c_int(), c_int(), create_string_buffer(256)
    models: dict[bytes, dict[str, Any]] = {}
    try:
        cuda = ctypes.CDLL(CUDA)
        _call(cuda, "cuInit", 0)
        _call(cuda, "cuDeviceGetCount", byref(count))
        for index in range(count.value):
            _call(cuda, "cuDeviceGet", byref(device), index)
            _call(cuda, "cuDeviceGetName", text, len(text), device)
            model = text.value
            if model not in models or "fault" in models[model]:
                models[model] = _abilities(cuda, device, formats, encode, alone)
            _call(cuda, "cuDeviceGetPCIBusId", text, len(text), device)
            channel.send(video={**models[model], "address": text.value.decode().lower()[-12:]})
    except OSError as error:
        channel.send(video={"fault": "missing", "error": str(error)})
    except _Failed as error:
        channel.send(video={"fault": "unreachable" if error.code == _NO_DEVICE else "refused", "error": str(error)})
