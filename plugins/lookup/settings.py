# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: settings
short_description: Collect the variables that steer provisioning
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - Gives the C(settings) of M(gpuhost.opencl.opencl_converge), from the current host's variables.
  - A bad value or a misspelt name is refused.
options:
  _terms:
    description: Private. A role names itself here, and gets its own variables, checked and in one spelling.
    type: str
"""

EXAMPLES = r"""
- name: Show the settings
  ansible.builtin.debug:
    msg: "{{ lookup('gpuhost.opencl.settings') }}"
"""

RETURN = r"""
_raw:
  description: One dictionary of variables.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.host import Settings
from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.variables import Variables


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **_options: Any) -> list[Any]:
        try:
            settings = Settings(Variables(variables, self._templar.template))
            for warning in settings.warnings():
                Display().warning(warning)
            return [codec.dump(getattr(settings, terms[0] if terms else "converge")())]
        except Refusal as refusal:
            raise AnsibleLookupError(str(refusal)) from None
