"""The words of error messages and of video work. Giving one to a command does not make it a secret."""

from __future__ import annotations

import errno
import os
import re

_OF_THE_SYSTEM = " ".join(map(os.strerror, errno.errorcode)).lower()
_OTHERS = """
    accept access all an and any are audio auto available be been best block but by camera can close code codec config
    context convert copy could create data debug decode decoder decoding default device devices did disabled do done
    driver else empty enable enabled encode encoder encoding end error exit expected fail failed failure fallback false
    fast fatal file files filter find for format found frame frames from has have high host if image in incorrect info
    init input is it kernel level library live load local log low main medium missing mode model no none not null of off
    ok on only open option or out output platform platforms production quiet read ready required run runtime server
    service set slow source start static stop stream strict test than that the then this to true unable unknown
    unsupported use used using value verbose version video warning was while with without work worker write yes
    amd amf cl cpu cpus cuda cuvid cv dri drm ffmpeg gpu gpus gstreamer hw icd intel lavfi lib mesa nvdec nvenc nvidia
    opencl opencv pocl pyopencl python qsv rocm rusticl va vaapi vdpau vulkan
    aac avc avi flv hevc hls http https jpeg jpg matroska mjpeg mkv mov mpegts opus png prores rawvideo rtmp rtp rtsp
    srt tcp tls udp webm
"""
_WORDS = {*re.findall(r"\w+", _OF_THE_SYSTEM), *_OTHERS.split()}
_FAMILIES = re.compile(
    r"\d{1,5}|\d{2,4}x\d{2,4}|\d{1,5}(k|m|p|s|ms|fps|bit)|(lib)?[hx]26\d|av1|vp[89]|mp[34]|mpeg\d(video)?|cv2|python3"
    r"|nv(12|16|21|24)|i420|p[024]1[026](le|be)?|yuv[aj]?4\d\dp(\d\d?(le|be)?)?|[a0]?(rgb|bgr)[ax0]?(24|32|48)?|gr[ae]y\d*"
    r"|renderd\d+|(card|video|gpu|cuda|nvidia)\d\d?|(fp|float|u?int)(8|16|32|64)"
)


def is_common(word: str) -> bool:
    """Of a run of letters and digits."""
    return word.lower() in _WORDS or bool(_FAMILIES.fullmatch(word.lower()))
