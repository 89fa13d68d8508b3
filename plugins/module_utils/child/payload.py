"""Carry a function of this collection into a fresh interpreter.

The source travels on standard input, so the new process needs no access to Ansible's payload: it may belong to
another account, or live in another mount namespace.
"""

from __future__ import annotations

import fcntl
import inspect
import json
import os
import sys
from typing import Callable, Mapping, NoReturn, Sequence

from .. import errors
from . import channel as channel_module
from .channel import Channel

_F_SETPIPE_SZ = 1031
_BOOT = """
import importlib, importlib.machinery, json, os, sys
call = json.loads(sys.stdin.buffer.read())
sources = call["sources"]

class Importer:
    def find_spec(self, name, path, target=None):
        if any(f"{known}.".startswith(f"{name}.") for known in sources):
            return importlib.machinery.ModuleSpec(name, self, is_package=name not in sources)
    def create_module(self, spec):
        return None
    def exec_module(self, module):
        exec(compile(sources.get(module.__name__, ""), module.__name__, "exec"), vars(module))

sys.meta_path.insert(0, Importer())
channel = importlib.import_module(call["channel"]).Channel(call["descriptor"], call["scratch"])
os.set_inheritable(channel.descriptor, False)
try:
    getattr(importlib.import_module(call["module"]), call["function"])(channel, **call["arguments"])
except importlib.import_module(call["errors"]).Refusal as refusal:
    channel.send(refusal=str(refusal))
    os._exit(1)
os._exit(0)
"""
OPTIONS = ("-B", "-c", _BOOT)


class Payload:
    """The source of one package, read while Ansible's payload is still within reach."""

    def __init__(self, package: str, *others: str) -> None:
        """`others` names the modules from outside the package that it imports."""
        names = [name for name in sys.modules if name.startswith(f"{package}.")]
        names += [channel_module.__name__, errors.__name__, *others]
        self._sources = {name: inspect.getsource(sys.modules[name]) for name in names}

    def execute(
        self,
        interpreter: Sequence[str],
        environment: Mapping[str, str],
        function: Callable[..., None],
        channel: Channel,
        **arguments: object,
    ) -> NoReturn:
        """Replace this process with an interpreter that calls `function(channel, **arguments)`."""
        _feed_standard_input(self.call(function, channel, **arguments))
        os.set_inheritable(channel.descriptor, True)
        os.execvpe(interpreter[0], [*interpreter, *OPTIONS], environment)

    def call(self, function: Callable[..., None], channel: Channel, /, **arguments: object) -> bytes:
        """The standard input for an interpreter that was started with OPTIONS."""
        call = {
            "sources": self._sources,
            "channel": channel_module.__name__,
            "errors": errors.__name__,
            "descriptor": channel.descriptor,
            "scratch": channel.scratch,
            "module": function.__module__,
            "function": function.__name__,
            "arguments": arguments,
        }
        return json.dumps(call).encode()


def _feed_standard_input(data: bytes) -> None:
    """From a pipe that holds it all. A sandbox may allow no file, no memfd_create and no further process."""
    reading, writing = os.pipe()
    fcntl.fcntl(writing, _F_SETPIPE_SZ, len(data))
    with open(writing, "wb") as pipe:
        pipe.write(data)
    os.dup2(reading, 0)
