"""One line that says what a run is doing."""

from __future__ import annotations

from typing import TextIO

_DOING = {
    "opencl_converge": "Planning",
    "loader": "Installing the loader",
    "runtime": "Installing the runtimes",
    "purge": "Purging",
    "undo": "Undoing",
    "opencl_restart": "Restarting",
    "opencl_guard": "Guarding",
    "opencl_facts": "Auditing",
    "opencl_binding_test": "Proving",
    "opencl_profile": "Profiling",
    "opencl_benchmark": "Measuring",
}
"""By module, or by the one part of opencl_converge."""
_ERASE = "\r\x1b[K"


class Progress:
    """On a terminal it counts the hosts, and is erased in the end. In a log it gains a word for each step that ran."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._doing: str | None = None
        self._logged = ""
        self._started = self._done = self._column = 0

    def begin(self, step: str | None) -> None:
        self._doing, self._started, self._done = _DOING.get(step or ""), 0, 0

    def host_started(self) -> None:
        self._started += 1
        self._redraw()

    def host_done(self, skipped: bool = False) -> None:
        self._done += 1
        self._redraw()
        word = self._doing and self._doing.split()[0]
        if word and word != self._logged and not skipped and not self._stream.isatty():
            self._logged = word
            self._write(f"{' ' if self._column else ''}{word}...")

    def interrupt(self) -> None:
        """Make room for other output."""
        if self._column:
            self._write(_ERASE if self._stream.isatty() else "\n")
            self._column = 0

    def _redraw(self) -> None:
        if self._doing and self._stream.isatty():
            self._write(f"{_ERASE}{self._doing}: {self._done} done, {self._started - self._done} running")

    def _write(self, text: str) -> None:
        self._stream.write(text)
        self._stream.flush()
        self._column += len(text)
