"""What may be a secret, among all that a command is given and all that it prints.

Nobody says which argument or variable is one, so every value is suspect unless it is known to be something else: the
name of an option, a setting of a video pipeline, a common word, or the plain name of a file.
"""

from __future__ import annotations

import os
import re
from typing import Iterable, Iterator, Mapping

from ..text import URL
from .vocabulary import is_common

RUN = re.compile(r"[^\W_]+")
_NAME_OF_A_SECRET = (
    r"(?:pass(?:w(?:or)?d|phrase|code)|(?<![a-z])(?:pass|pwd?|sig|pin|psk)|secret(?:_\w+)?|token|credential|signature"
    r"|(?<!chroma)(?<!color)(?<!luma)key|auth(?:orization)?|cookie|session_?id)s?"
)
_SECRET_NAME = re.compile(rf"(?:.*(?:{_NAME_OF_A_SECRET}|headers?))", re.IGNORECASE)
_QUOTED = r"""(?:\\?"(?:\\.|[^"\n])*"?|'[^'\n]*'?)"""
_LABELLED = re.compile(
    rf"""(?:authorization|cookie|passphrase)\\?["']?[ \t]*[=:][ \t]*([^\r\n]+)
    |(?:{_NAME_OF_A_SECRET}(?:\\?["']?(?:[ \t]*=>?[ \t]+|=|:(?!:)[ \t]*|>)|[ \t]+(?=["']))
      |(?<![\w-])--?[\w-]*?{_NAME_OF_A_SECRET}[ \t]+|\bbearer[ \t]+|\bpassword[ \t]+(?:is[ \t]+)?
      |\b(?-i:GET|POST|PUT|HEAD)[ ](?=/)|\?(?=[\w.%-]+=)
    )({_QUOTED}\S*|\S+)
    |(?<![^\s"'=(])([^\s"'=:@/<>]+:[^\s@]\S*)@(?=[\w\[])""",
    re.IGNORECASE | re.VERBOSE,
)
_OF_ANY_LOGIN = re.compile(
    r"_|(OLD)?PWD|PATH|HOME|SHELL|SHLVL|TERM|USER|LOGNAME|MAIL|LANG(UAGE)?|LC_(ALL|CTYPE)|LS_COLORS|TMPDIR|XDG_\w+"
    r"|SSH_(CLIENT|CONNECTION|TTY)|SUDO_(COMMAND|USER|UID|GID)|LD_LIBRARY_PATH|OCL_ICD_\w+|RUSTICL_\w+|LIBVA_\w+"
)
_OF_A_PIPELINE = re.compile(
    r"[vas]?codec|c(?=:)|[va]f|lavfi|filter(_complex)?|.*(fmt|format|flags|hw_device|_device|[-_]params)|hwaccel.*|bsf"
    r"|preset|tune|level|rc|loglevel|rtsp_transport|(en|de)coder|device|backend"
)
_ONLY_FFMPEGS = re.compile(r"[cfv]|map|profile")
_FFMPEG = re.compile(r"ff(mpeg|probe|play)\b")
_WORD = re.compile(r"""(?:[^\s"']|"[^"]*"|'[^']*'|["'])+""")
_OPTION = re.compile(r"(--?)([A-Za-z][\w:.-]*)(?:=(.*))?", re.DOTALL)
_ASSIGNMENT = re.compile(r"([A-Za-z_][\w.-]*)=(?!=*$)(.*)", re.DOTALL)
_FILE = re.compile(
    r"[.~]{0,2}/[\w./%-]*|[\w./%-]*\.(mp4|m[ko]v|avi|ts|webm|m3u8|yuv|png|jpe?g|py|sh|json|ya?ml|conf|txt|onnx|icd)"
)
_SWITCH = re.compile(r".?|\d{1,3}|true|false|yes|no|on|off|none|null|auto", re.IGNORECASE)
_LONGEST_WORD = 20


def looks_random(run: str) -> bool:
    """As a key does that is written in hex or base64."""
    changes = len(re.findall(r"\d[A-Za-z]", run))
    return len(run) >= _LONGEST_WORD and changes > 1 and not run.startswith("0x")


def labelled(text: str) -> Iterator[tuple[int, int]]:
    """Where a value stands that the text itself calls a secret, as in password=x, a header, a query or user:x@host."""
    for found in _LABELLED.finditer(text):
        start, end = found.span(found.lastindex or 0)
        value = text[start:end].rstrip(".,;:)")
        is_prose = text[start - 1 : start].isspace() and value.isalpha() and is_common(value)
        if not is_prose:
            yield start, end


class Suspects:
    def __init__(self) -> None:
        self.values: set[str] = set()
        """Whole texts."""
        self.runs: set[str] = set()
        """The letters and digits between their signs."""

    def of_command(self, arguments: Iterable[str], variables: Mapping[str, str]) -> None:
        self._words(list(arguments))
        for name, value in variables.items():
            if not _OF_ANY_LOGIN.fullmatch(name):
                self._value(name, value)

    def of_text(self, text: str) -> None:
        """A secret that is labelled once may stand elsewhere with no label."""
        for url in URL.finditer(text):
            self._url(url["rest"], given=False)
        text = URL.sub(" ", text)
        for start, end in labelled(text):
            self._secret(text[start:end].rstrip(".,;:)").strip("\"'"))

    def _words(self, words: list[str]) -> None:
        option, ffmpeg, generated = "", False, False
        for word in words:
            found = _OPTION.fullmatch(word)
            if _SECRET_NAME.fullmatch(option) and not word.startswith("--"):
                self._secret(word)
            elif found:
                self._option(found)
            elif ffmpeg and (_ONLY_FFMPEGS.fullmatch(option.partition(":")[0]) or (generated and option == "i")):
                generated = word == "lavfi" if option == "f" else generated and option != "i"
                self._pipeline(word)
            else:
                ffmpeg = ffmpeg or bool(_FFMPEG.match(os.path.basename(word)))
                self._value(option, word)
            option = found[2] if found and found[3] is None else ""

    def _option(self, found: re.Match[str]) -> None:
        dashes, name, value = found.groups()
        if value is not None:
            self._value(name, value)
        elif dashes == "-" and not re.fullmatch(r"[a-z_]+(:\w+)*|\w+[-_](params|opts)", name):
            self._unknown(name[1:])  # As in -pHunter2.

    def _value(self, name: str, value: str) -> None:
        self.of_text(value)
        assignment, words = _ASSIGNMENT.fullmatch(value), _WORD.findall(value)
        if _SECRET_NAME.fullmatch(name):
            self._secret(value)
        elif _OF_A_PIPELINE.fullmatch(name.partition(":")[0]) or name.startswith("c:"):
            self._pipeline(value)
        elif "!" in words:  # GStreamer's, whose elements stand between these.
            self._words([word for word in words if "=" in word and not word.startswith("video/")])
        elif len(words) > 1:  # A script, a unit's command line, or a sentence.
            self._words([word[1:-1] if word[0] == word[-1] in "\"'" else word for word in words])
        elif assignment:
            self._value(assignment[1], assignment[2])
            if not all(map(is_common, RUN.findall(assignment[2]))):
                self.values.add(value)  # The = may be a sign in a password.
        else:
            self._unknown(re.sub(r"\$+\{?\w+\}?", " ", value))

    def _pipeline(self, value: str) -> None:
        self.of_text(value)
        for text in re.findall(rf"\btext=({_QUOTED}|[^:,;]*)", value):
            self._unknown(text)
        self._unknown(" ".join(url[0] for url in URL.finditer(value)))

    def _unknown(self, value: str) -> None:
        for url in URL.finditer(value):
            self._url(url["rest"], given=True)
        value = URL.sub(" ", value).strip()
        if _FILE.fullmatch(value):
            self._path(value)
        elif not all(map(is_common, RUN.findall(value))) or (len(value) > 2 and not re.search(r"[\w|&<>]", value)):
            self._secret(value)

    def _url(self, rest: str, given: bool) -> None:
        login, _at, place = rest.rstrip("\"'.,;:)").rpartition("@")
        user, _colon, password = login.partition(":")
        self._secret(password)
        for part in [user, *re.split(r"[/?&#;]", place)[1:]]:
            (self._value if given else self._printed_part)("", part)

    def _printed_part(self, _name: str, part: str) -> None:
        self._path(part.partition("=")[2] or part)

    def _path(self, path: str) -> None:
        """Names have their digits at the end, as camera12 does."""
        odd = (run for run in RUN.findall(path) if re.search(r"\d[A-Za-z]", run) and len(run) > 5)
        self.runs.update(run for run in odd if not is_common(run))

    def _secret(self, value: str) -> None:
        if not _SWITCH.fullmatch(value):
            self.values.add(value)
            self.runs.update(run for run in RUN.findall(value) if len(run) > 1 and not is_common(run))
