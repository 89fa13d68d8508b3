"""Made-up video drivers for a lab host. Real libva and FFmpeg run over them, and get frames of noise.

A driver misbehaves as the variable STANDIN_FAULT says, or as it was built to with -DFAULT='"NAME"':

    crash, hang    when it starts
    refuse         a VA-API driver does not take the GPU
    old_api        NVENC is of version 11.0
    yuv422         no fault: NVENC also encodes 4:2:2
    no_device      CUDA finds no GPU
    no_profile     H.264 is not offered
    small          no frame may be wider than 64 pixels
    no_context     it accepts the stream, and then makes no decoder
    pictures       every picture fails
    no_encoder     there is none, as on an H100
    no_derive      a VA-API surface cannot be mapped, so that uploads go through vaPutImage
"""

from pathlib import Path

from lab import clients, hardware, images

IMAGE = images.Image(
    "video",
    images.SYSTEM,
    """
    cd /tmp; apt-get download libva-dev libffmpeg-nvenc-dev
    for package in *.deb; do dpkg-deb --fsys-tarfile $package | tar -C / -x ./usr/include; done; rm *.deb
    """,
)
"""SYSTEM with the headers of libva and of NVIDIA's video libraries."""

FRAMES, FRAME_BYTES = 10, 320 * 240 * 3 // 2
CLIPS = {
    "h264": "/opt/clips/h264.h264",
    "h264-10": "/opt/clips/h264-10.h264",
    "h264-444": "/opt/clips/h264-444.h264",
    "ffv1": "/opt/clips/ffv1.mkv",
    "half": "/opt/clips/half.h264",
}
"""Each has FRAMES frames. "half" has twice as many, and turns 4:4:4 halfway."""

_SOURCES = Path(__file__).with_name("video_drivers")
_ON_HOST = "/opt/video_drivers"
_VA_NAMES = {"i915": "iHD", "xe": "iHD", "amdgpu": "radeonsi"}


def _build(host, path, source, *flags):
    host.unpack({each.name: each.read_bytes() for each in _SOURCES.iterdir()}, _ON_HOST)
    hardware.compile_library(host, path, f'#include "{_ON_HOST}/{source}"', f"-Wl,-soname,{Path(path).name}", *flags)
    return path


def install_va_driver(host, card, *flags):
    """It decodes 8-bit 4:2:0 H.264 and HEVC and encodes H.264, unless -DDECODE or -DENCODE list other VAProfiles."""
    host.sh(f"echo {_build(host, '/opt/librender_nodes.so', 'render_nodes.c')} >>/etc/ld.so.preload")
    return _build(host, f"{hardware.LIB}/dri/{_VA_NAMES[card.driver]}_drv_video.so", "va.c", *flags)


def install_nvidia_libraries(host, *flags, card=hardware.NVIDIA):
    """libcuda, libnvcuvid and libnvidia-encode. They decode what an H100 does, and encode H.264 and HEVC."""
    _build(host, f"{hardware.LIB}/libcuda.so.1", "cuda.c", f"-DBUS={card.bus}", f'-DDEVICE="{card.name}"', *flags)
    nvcuvid = _build(host, f"{hardware.LIB}/libnvcuvid.so.1", "nvdec.c", *flags)
    _build(host, f"{hardware.LIB}/libnvidia-encode.so.1", "nvenc.c", "-Wl,--no-as-needed", nvcuvid, *flags)


def install_sharing_runtime(host, card=hardware.INTEL):
    """An OpenCL runtime with cl_intel_va_api_media_sharing. The card needs its VA-API driver first."""
    driver = f"{hardware.LIB}/dri/{_VA_NAMES[card.driver]}_drv_video.so"
    hardware.install_runtime(host, card, f'-DEXTENSION="{_ON_HOST}/sharing.c"', f'-DVA_DRIVER="{driver}"')


def install_client(host, name, *libraries):
    """A program of video_drivers, as /opt/NAME. A driver must have been installed."""
    clients.compile_program(
        host, f"/opt/{name}", f'#include "{_ON_HOST}/{name}.c"', *(f"-l:{each}" for each in libraries)
    )
    return f"/opt/{name}"


def make_clips(host):
    formats = {"h264": "yuv420p", "h264-10": "yuv420p10le", "h264-444": "yuv444p"}
    outputs = [f"-pix_fmt {pixels} -c:v libx264 -bf 0 {CLIPS[name]}" for name, pixels in formats.items()]
    host.sh(
        f"mkdir -p /opt/clips; ffmpeg -v error -f lavfi -i testsrc2=size=320x240:rate={FRAMES}:duration=1 "
        f"{' '.join(outputs)} -c:v ffv1 {CLIPS['ffv1']}; cat {CLIPS['h264']} {CLIPS['h264-444']} >{CLIPS['half']}"
    )
