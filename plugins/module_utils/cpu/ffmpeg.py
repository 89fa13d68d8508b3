"""What FFmpeg's arguments and the names of its threads say of its time. It is often one static file."""

from __future__ import annotations

import os
import re
from typing import Sequence

from ..model.proof import DECODE, ENCODE
from .libraries import ASIDE, FILTER

_AUDIO = r"(aac|libfdk|e?ac3|(lib)?opus|(lib)?mp3|mp2|flac|(lib)?vorbis|pcm|dca|truehd|rawvideo|wrapped)"
# From FFmpeg 6. The kernel cuts a name at 15 bytes. av:NAME:sw is a pool that a decoder or an encoder may have.
_THREADS = {
    ASIDE: rf"dmx|mux|af#|(dec|enc)\d+:\d+:{_AUDIO}",
    DECODE: r"dec\d+:|av:\w+:df",
    ENCODE: r"enc\d+:",
    FILTER: r"[vf][fc]#",
}
_GRAPH_OPTION = re.compile(r"-(vf|lavfi|filter(:v(:\d+)?)?|filter_complex)$")
_GRAPH_IN_A_FILE = re.compile(r"-(/(vf|lavfi|filter)|filter\w*_script)")
_QUOTED = re.compile(r"'[^']*'|\\.|\[[^\]]*\]")
_NO_WORK = re.compile(
    r"\w+_(opencl|cuda|npp|vaapi|qsv|vulkan|amf)|libplacebo|hw(upload\w*|download|map)|(no)?format|z?scale|crop|pad|fps"
    r"|null|copy|split|select|trim|loop|realtime|set(pts|tb|sar|dar|params|range)|a(format|resample|split|null|mix)"
    r"|testsrc2?|color|nullsrc|smpte\w*bars|(rgb|yuv)testsrc|gradients|mandelbrot|sine|anullsrc"
)


def is_it(arguments: Sequence[str]) -> bool:
    return bool(arguments) and os.path.basename(arguments[0]).startswith("ffmpeg")


def thread_role(name: str) -> str | None:
    return next((role for role, pattern in _THREADS.items() if re.match(pattern, name)), None)


def filters(graph: str) -> list[str]:
    """The names in a filter graph."""
    names = (re.split("[=@]", each)[0].strip() for each in re.split("[,;]", _QUOTED.sub("", graph)))
    return list(filter(None, names))


def filters_on_cpu(arguments: Sequence[str]) -> bool:
    """Whether any filter does more there than make test input, or pass frames on in another size or format."""
    graphs = (graph for option, graph in zip(arguments, arguments[1:]) if _GRAPH_OPTION.match(option))
    named = (name for graph in graphs for name in filters(graph))
    return any(map(_GRAPH_IN_A_FILE.match, arguments)) or not all(map(_NO_WORK.fullmatch, named))


def asks_for(arguments: Sequence[str]) -> set[str]:
    """The video stages that it was told to do on a GPU."""
    found, input_follows = set(), {index for index, word in enumerate(arguments) if word == "-i"}
    for index, (option, value) in enumerate(zip(arguments, arguments[1:])):
        if option.partition(":")[0] == "-hwaccel" and value != "none":
            found.add(DECODE)
        if re.match(r"-(c|codec|vcodec)(:|$)", option) and re.search(r"_(nvenc|cuvid|vaapi|qsv|amf|vulkan)$", value):
            found.add(DECODE if any(later > index for later in input_follows) else ENCODE)
    return found if is_it(arguments) else set()
