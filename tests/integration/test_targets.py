"""Each module's integration target, on a host with a stand-in GPU."""

import json

from lab import hardware, images, interface
from lab.host import BIN, ROOT, run_ansible


def test_every_module_passes_its_target(boot):
    host = boot(images.SYSTEM, systemd=True)
    hardware.enable_llvmpipe(host)
    host.forget_apt_lists()
    assert "refusal" not in host.converge("mesa")
    roles = [str(ROOT / "tests/integration/targets" / name) for name in interface.modules()]
    play = {"hosts": "all", "gather_facts": False, "vars": {"output_dir": str(host.folder)}, "roles": roles}
    (playbook := host.folder / "targets.json").write_text(json.dumps([play]))
    run = run_ansible(BIN / "ansible-playbook", playbook, *host.login())
    assert run.code == 0, run.output
    assert run.output.count("All assertions passed") == len(roles)
