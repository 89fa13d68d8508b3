"""What the documentation declares is what the code accepts."""

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ansible_collections.gpuhost.opencl.plugins.plugin_utils.settings.declared import VARIABLES
from lab import interface
from lab.host import ROOT

MODULES, ROLES = interface.modules(), interface.roles()


def comparable(options):
    """Without what only one side may say."""
    return {
        option: {
            **{
                key: value
                for key, value in details.items()
                if key not in ("description", "no_log", "version_added", "options", "suboptions")
            },
            "options": comparable(details.get("options") or details.get("suboptions") or {}),
        }
        for option, details in options.items()
    }


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_options_are_its_arguments(name):
    assert comparable(MODULES[name]["options"]) == comparable(MODULES[name]["arguments"])


@pytest.mark.parametrize("name", ROLES)
def test_a_roles_defaults_are_those_of_its_specification(name):
    options = ROLES[name]["options"]
    defaults = yaml.safe_load((ROOT / "roles" / name / "defaults/main.yml").read_text())
    assert set(options) == set(defaults)
    assert [name for name, details in options.items() if "default" in details] == [], "a default is written once"


@pytest.mark.parametrize("name", ROLES)
def test_ansible_accepts_a_roles_defaults_and_no_value_at_all(name):
    specification = {key: {"type": each["type"]} for key, each in ROLES[name]["options"].items()}
    for values in ({key: VARIABLES[key].default for key in specification}, dict.fromkeys(specification)):
        assert ArgumentSpecValidator(specification).validate(values).error_messages == []
