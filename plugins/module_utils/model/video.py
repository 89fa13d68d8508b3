"""What a GPU can decode and encode."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping, Sequence

VAAPI, NVDEC = "vaapi", "nvdec"
LIBVA_VARIABLES = ("LIBVA_DRIVER_NAME", "LIBVA_DRIVERS_PATH")
FORMATS = (
    *(f"h264{chroma}{depth}" for chroma in ("", "-422", "-444") for depth in ("", "-10")),
    *(f"hevc{chroma}{depth}" for chroma in ("", "-422", "-444") for depth in ("", "-10", "-12")),
    *("vp8", "vp9", "vp9-10", "vp9-12", "vp9-444", "vp9-444-10"),
    *("av1", "av1-10", "av1-12", "av1-422", "av1-422-10", "av1-444", "av1-444-10"),
    *("mpeg2", "mpeg4", "vc1", "jpeg"),
)
"""A codec, then its chroma unless that is 4:2:0, then its depth unless that is 8 bits."""


@dataclass(frozen=True)
class Video:
    pci_address: str
    api: str | None = None
    """vaapi, or nvdec for NVDEC and NVENC; None where no driver works."""
    driver: str | None = None
    """Its file."""
    zero_copy: bool = False
    decode: Sequence[str] = ()
    encode: Sequence[str] | None = ()
    """None where it was not asked, since NVENC tells only a process that takes one of its streams."""
    description: str | None = None
    """What the driver calls itself."""
    largest: Mapping[str, Mapping[str, Sequence[int]]] = field(default_factory=dict)
    """For decode and for encode, each format's largest width and height, where the driver tells."""
    fault: str | None = None
    """missing, unreachable, refused, crashed or hung; or untried, which says nothing against the driver."""
    error: str | None = None
    encode_fault: str | None = None
    """missing, refused or untried, where only the encoder has a fault. `error` then describes it."""
    constant_quality_only: bool = False
    """Its encoders cannot keep to a bit rate."""
    nvenc: str | None = None
    """The newest version of NVENC's API that the driver speaks, if encoding was asked about."""
    libva: str | None = None
    """The version of VA-API, of which 1.N belongs to libva 2.N."""
    works_with: Mapping[str, str | None] | None = None
    """The variables with which a driver that failed does work. None stands for a variable that is not set."""

    @property
    def is_broken(self) -> bool:
        """Its driver is there and gets nothing from the GPU, and no variable helps."""
        return self.fault in ("unreachable", "refused", "crashed", "hung") and not self.works_with

    def formats(self, stage: str) -> Sequence[str]:
        return (self.decode if stage == "decode" else self.encode) or ()
