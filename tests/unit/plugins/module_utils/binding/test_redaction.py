from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.redaction import Redactor, last_lines
from ansible_collections.gpuhost.opencl.plugins.module_utils.child.jobs import OUTPUT_TAIL

SECRETS = st.from_regex(r"[QXZ][QXZ7@/:%!é'\"#?&=]{2,10}[QXZ]", fullmatch=True)
GIVEN = ["{}", "--token={}", "--password {}", "rtsp://cam:{}@host/x", "Authorization: Bearer {}", "KEY={}"]
PRINTED = ["{}", "bad value '{}'.", "GET /?k={}&a=b", "\x1b[31m{}\x1b[0m", "rtsp://cam:{}@host/x: refused"]
LABELLED = [
    "password={}",
    "DB_PASSWORD = {}",
    '{{"apiKey": "{}"}}',
    "{{'secret': '{}'}}",
    "<password>{}</password>",
    "Authorization: Basic {}",
    "Cookie: a=b; c={}",
    "running worker --api-key {}",
    "POST /hook/{} HTTP/1.1",
    "cannot reach admin:{}@camera",
    "srt://host:9?passphrase={}",
    "rtsp://admin:{}@camera/main",
]


def masked(output, *arguments, **variables):
    return Redactor(arguments, variables).mask(output)


@settings(derandomize=True, max_examples=500)
@given(SECRETS, st.sampled_from(GIVEN), st.sampled_from(PRINTED), st.sampled_from([str, quote, str.lower]))
def test_a_secret_is_left_out_however_it_is_given_and_printed(secret, given_as, printed_as, form):
    output = printed_as.format(form(secret))
    for shown in (masked(output, "worker", given_as.format(secret)), masked(output, SETTING=given_as.format(secret))):
        assert not set(shown.upper()) & set("QXZÉ")


@settings(derandomize=True, max_examples=500)
@given(SECRETS, st.sampled_from(LABELLED), st.integers(0, 40), st.sampled_from(["\n", " "]))
def test_a_secret_from_the_commands_own_file_is_left_out_wherever_the_output_is_cut(secret, printed_as, cut, gap):
    line = printed_as.format(secret)
    tail = f"{line[cut:]}{gap}".ljust(OUTPUT_TAIL, "-")
    shown = [masked(line), masked(tail), *last_lines(masked(f"{'-' * (160 + cut)} {line}"))]
    assert not set("".join(shown)) & set("QXZ")


@pytest.mark.parametrize(
    ("arguments", "output", "shown"),
    [
        (["hunter2", "!?!"], "bad hunt... pwhunter2x '!?!'", "bad ***... pw***x '***'"),
        (["--password", "swordfish"], "sent c3dvcmRmaXNo", "sent ***"),
        (["--password", "camera"], "camera is wrong", "*** is wrong"),
        (["--pin", "4711"], "4711 is wrong", "*** is wrong"),
        (["-pHunter2"], "Hunter2 is wrong", "*** is wrong"),
        (["/bin/sh -c 'worker swordfish; exit 1'"], "swordfish: not found", "***: not found"),
        (["ffmpeg", "rtmp://host/live/swordfish"], "no stream swordfish", "no stream ***"),
        (["ffmpeg", "-vf", "drawtext=text=swordfish:x=1"], "drawtext: swordfish", "drawtext: ***"),
        (["gst-launch-1.0", "rtspsrc", "user-pw=swordfish"], "bad swordfish", "bad ***"),
        (["/srv/a8f3k2x9/in.mp4"], "/srv/a8f3k2x9/in.mp4: Is a directory", "***: Is a directory"),
        ([], "rtsp://a:swordfish@cam failed\nswordfish is wrong", "rtsp://***@cam failed\n*** is wrong"),
        ([], "got 9f86d081884c7d659a2feaa0c55ad015", "got ***"),
    ],
)
def test_what_is_masked(arguments, output, shown):
    assert masked(output, *arguments) == shown


FFMPEG = (
    "/usr/bin/ffmpeg -v error -init_hw_device opencl=ocl:0.0,device_type=gpu -filter_hw_device ocl -hwaccel cuda "
    "-f lavfi -i testsrc2=size=320x240 -i /srv/camera12.mp4 -vf format=yuv420p10le,hwupload,unsharp_opencl "
    "-c:v h264_nvenk -preset p9 -pix_fmt nv12 -b:v 4M -f null -"
)


@pytest.mark.parametrize("arguments", [FFMPEG.split(), [FFMPEG], ["sh", "-c", FFMPEG]])
@pytest.mark.parametrize(
    "line",
    [
        "Failed to set value 'opencl=ocl:0.0,device_type=gpu' for option 'init_hw_device': No such device",
        "/srv/camera12.mp4: No such file or directory",
        "Unknown encoder 'h264_nvenk'",
        "[AVFilterGraph @ 0x55d0c8a3b2c0] No such filter: 'unsharp_opencl'",
        "Incompatible pixel format 'yuv420p10le' for codec 'h264_nvenc', auto-selecting format 'nv12'",
        "Driver does not support the required nvenc API version. Required: 12.1 Found: 11.1",
        "ffmpeg version 5.1.6-0+deb12u1, Stream #0:0: Video: testsrc2, 320x240, preset p9",
        "Could not write header for output file #0: Invalid argument",
        "Error reading key: No such file or directory",
        "cannot allocate memory in static TLS block",
    ],
)
def test_an_error_stays_readable(arguments, line):
    variables = {"PATH": "/usr/bin", "MODE": "file", "USE_AUTH": "1", "API_KEY": "swordfish", "DEVICE": "cuda:0"}
    assert masked(line, *arguments, **variables) == line


def test_the_last_lines_cannot_move_the_terminal():
    output = "one\ntwo\r\n\nthree\rno platforms found\a\n"
    assert last_lines(masked(output, "clpeak", "--kernel-latency")) == ["two", "three", "no platforms found\\x07"]
