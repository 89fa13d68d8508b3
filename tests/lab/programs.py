"""Real programs for a lab host, beside the FFmpeg, pyopencl and hashcat that every image with a GPU has.

    host = boot(programs.IMAGE, extra_layers=programs.layers("openvino", "torch"))

No stand-in is good enough for OpenVINO, ONNX Runtime or PyTorch, so in the lab these only ever compute on the CPU.
"""

from lab import downloads, hardware, images, video

IMAGE = images.Image(
    "programs",
    video.IMAGE,
    f"""
    {images.INSTALL} python3-opencv gstreamer1.0-tools gstreamer1.0-vaapi gstreamer1.0-libav gstreamer1.0-plugins-base
    cd /tmp; apt-get download gstreamer1.0-plugins-bad
    dpkg-deb --fsys-tarfile *.deb | tar -C / -x .{hardware.LIB}/gstreamer-1.0/libgstvideoparsersbad.so; rm *.deb
    apt-get install -y --no-install-recommends oclgrind; {images.TIDY}
    """,
)
"""With OpenCV, GStreamer and Oclgrind. Of GStreamer's many "bad" plug-ins, it has only the parsers."""

_WHEELS = {
    "openvino": ["openvino==2026.5.1", "--no-deps"],  # It works without openvino-telemetry, which calls home.
    "onnxruntime": ["onnxruntime==1.22.1", "--no-deps"],  # Later releases send telemetry from Linux too.
    "torch": ["torch==2.13.0"],
}


def layers(*names):
    """With which /usr/bin/python3 imports these. From PyPI, torch is several GB: point pip at a build for the CPU."""
    return [downloads.wheels_layer(*_WHEELS[name]) for name in names]


def let_gstreamer_use(host, card):
    """Fit the card with a VA-API driver, which GStreamer's vaapi plug-in then takes in logins and in services."""
    hardware.fit(host, card)
    video.install_va_driver(host, card)
    variables = ["ALL_DRIVERS=1", f"DRM_DEVICE=/dev/dri/renderD{127 + card.bus}", "DISABLE_VPP=1"]
    settings = " ".join(f"GST_VAAPI_{each}" for each in variables)
    host.sh(f"printf '%s\\n' {settings} >>/etc/environment")
    host.sh(f"if test -d /run/systemd/system; then systemctl set-environment {settings}; fi")
