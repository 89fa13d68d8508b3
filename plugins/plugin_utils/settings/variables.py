"""A host's variables as plain Python values, and the names among them that look like mistakes."""

from __future__ import annotations

import datetime
import re
from functools import lru_cache
from typing import Any, Callable, Collection, Iterator, Mapping

from ansible.errors import AnsibleError

from ...module_utils.errors import Refusal
from ...module_utils.parsers import spelling

PREFIX = "opencl_"


class Variables:
    def __init__(self, raw: Mapping[str, Any], template: Callable[[Any], Any] = lambda value: value) -> None:
        self._raw, self._template = raw, template

    def get(self, name: str, unless: object = None) -> Any:
        """None if it is not set, or is written as `unless`."""
        if self._raw.get(name) in (None, unless):
            return None
        try:
            return self._plain(self._template(self._raw[name]))
        except AnsibleError as error:  # Its message may quote the template, and so a secret.
            undefined = re.search(r"'\w+' is undefined|has no attribute '\w+'", str(error))
            raise Refusal(f"The template in {name} fails{f': {undefined[0]}' if undefined else ''}.") from None

    def _plain(self, value: object) -> Any:
        """Without Ansible's own types, which carry where a value came from and whether it may be a template."""
        if isinstance(value, Mapping):
            return {str(key): self._plain(item) for key, item in value.items()}
        if isinstance(value, (list, tuple, set)):
            return [self._plain(item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, (int, float)):
            return int(value) if isinstance(value, int) else float(value)
        text = value.isoformat() if isinstance(value, datetime.date) else "".join(str(value))
        return None if text.startswith("__omit_place_holder__") else text

    def unknown_names(self, known: frozenset[str], results: Collection[str]) -> Iterator[tuple[str, str | None]]:
        """Each unknown name that looks like one of ours, with the name of which it is a misspelling, if it is one."""
        for name in sorted(
            {name for name in self._raw if "cl" in name.lower() and name[0] != "_"} - {*known, *results}
        ):
            value = self._raw[name]
            if not (isinstance(value, Mapping) and "changed" in value):  # That is the result of a task.
                meant = _meant(name, known)
                if meant or name.startswith(PREFIX):
                    yield name, meant


@lru_cache(maxsize=None)
def _meant(name: str, known: frozenset[str]) -> str | None:
    return spelling.meant(name, known, PREFIX)
