"""The collection outside its checkout, and the examples of its documentation."""

import importlib
import json
import re
import shutil
import subprocess

import pytest
import yaml

from lab import hardware, images, pipelines, services, video
from lab.checkout import copy_checkout
from lab.host import BIN, ROOT, run_ansible


def from_git(source, target):
    commit = "git init -q; git add .; git -c user.name=test -c user.email=test@localhost commit -qm test"
    subprocess.run(["sh", "-ec", commit], cwd=source, check=True)
    return [BIN / "ansible-galaxy", "collection", "install", "--offline", f"git+file://{source}", "-p", target]


def from_tarball(source, target):
    assert run_ansible(BIN / "ansible-galaxy", "collection", "build", cwd=source).code == 0
    return [BIN / "ansible-galaxy", "collection", "install", "--offline", next(source.glob("*.tar.gz")), "-p", target]


def from_wheel(source, target):
    """By way of the source archive, as `python -m build` makes it."""
    subprocess.run([BIN / "hatchling", "build", "-t", "sdist"], cwd=source, check=True, capture_output=True)
    build = [BIN / "pip", "wheel", "--no-deps", "--no-build-isolation", next(source.glob("dist/*.tar.gz"))]
    subprocess.run(build, cwd=source, check=True, capture_output=True)
    return [BIN / "pip", "install", "--no-deps", "--no-compile", "--target", target, next(source.glob("*.whl"))]


@pytest.mark.parametrize(
    "installer", [from_git, *(pytest.param(each, marks=pytest.mark.thorough) for each in (from_tarball, from_wheel))]
)
def test_installed_elsewhere_the_playbooks_run_by_their_full_names(nvidia, tmp_path, installer):
    source, target = tmp_path / "source", tmp_path / "installed"
    copy_checkout(source)
    (tmp_path / "ansible.cfg").touch()
    env = {"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"), "ANSIBLE_COLLECTIONS_PATH": str(target)}
    if installer is from_wheel:
        env.update(ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "none"), PYTHONPATH=str(target))

    def run(*argv, **more):
        done = run_ansible(*argv, env={**env, **more}, cwd=tmp_path)
        assert done.code == 0, done.output
        return done.output

    def play(name, variables=""):
        return run(
            BIN / "ansible-playbook",
            f"gpuhost.opencl.{name}",
            *nvidia.login(),
            "-e",
            f"opencl_vendors=auto {variables}",
        )

    run(*installer(source, target))
    shutil.rmtree(source)
    hardware.unregister(nvidia, "nvidia")
    assert re.search(r"bound on .* launched 1 kernel", play("provision"))
    assert hardware.NVIDIA.name in (tmp_path / "opencl-report/report.html").read_text()
    if installer is from_git:
        assert "Status: ok" in play("audit")
        options = (
            "opencl_benchmark_python=/usr/bin/python3 opencl_benchmark_sizes=1MiB opencl_benchmark_suites=transfer"
        )
        assert "verified" in play("benchmark", options)
        modules = str(target / "ansible_collections/gpuhost/opencl/plugins/modules")
        assert '"schema": 1' in run(
            BIN / "ansible", "lab", *nvidia.login(), "-m", "opencl_facts", ANSIBLE_LIBRARY=modules
        )


@pytest.mark.thorough
def test_every_example_runs_and_ansible_doc_shows_it(boot):
    nvidia = boot(video.IMAGE, systemd=True)
    nvidia.forget_apt_lists()
    hardware.unregister(nvidia, "pocl")
    hardware.fit(nvidia, hardware.NVIDIA)
    hardware.install_runtime(nvidia, hardware.NVIDIA)
    nvidia.sh("dpkg --purge mesa-opencl-icd")
    services.install(nvidia)
    services.define(nvidia, "transcode", does="strict")
    video.install_nvidia_libraries(nvidia)
    chain = (
        "/usr/bin/ffmpeg -y -xerror -hwaccel cuda -hwaccel_output_format cuda -i ${INPUT} -f null -c:v h264_nvenc"
        " -init_hw_device opencl=o:,device_type=gpu -filter_hw_device o"
        " -vf hwdownload,format=nv12,format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p ${OUTPUT}"
    )
    services.define(nvidia, "transcoder", "Type=oneshot", command=chain)
    services.start(nvidia, "transcode")
    endless = pipelines.STRICT.replace(":duration=0.2", "").replace("-f lavfi", "-re -f lavfi")
    nvidia.write("/opt/video/bin/worker", f"#!/bin/sh\nexec {endless}\n", mode="755")
    nvidia.sh(
        "useradd -m -g video video; ffmpeg -f lavfi -i testsrc2=size=160x160:duration=4 ~ops/clip.mp4; chmod 755 ~ops\n"
        "install -D ~ops/clip.mp4 /srv/test/clip.mp4"
    )
    modules = sorted(path.stem for path in (ROOT / "plugins/modules").glob("*.py"))
    roles = sorted(path.name for path in (ROOT / "roles").iterdir())
    examples = []
    for kind, names in (("module", modules), ("role", roles)):
        shown = run_ansible(BIN / "ansible-doc", "--json", "-t", kind, *(f"gpuhost.opencl.{name}" for name in names))
        documents = json.JSONDecoder().raw_decode(shown.output, shown.output.index("{\n"))[0]
        assert len(documents) == len(names)
        examples += [each.get("entry_points", {"main": each})["main"]["examples"] for each in documents.values()]
    examples += [
        importlib.import_module(f"ansible_collections.gpuhost.opencl.plugins.{name}").EXAMPLES
        for name in ("lookup.settings", "lookup.hosts", "lookup.outcome")
    ]
    gathered = {"ansible.builtin.assert": {"that": "ansible_facts.opencl.status == 'ok' and 'kernel' in ansible_facts"}}
    tasks = [gathered, *(task for text in examples for task in yaml.safe_load(text))]
    playbook = nvidia.folder / "examples.json"
    playbook.write_text(json.dumps([{"hosts": "all", "gather_timeout": 120, "tasks": tasks}]))
    env = {"ANSIBLE_FACTS_MODULES": "smart,gpuhost.opencl.opencl_facts"}
    run = run_ansible(BIN / "ansible-playbook", playbook, *nvidia.login(), env=env, cwd=nvidia.folder)
    assert run.code == 0, run.output
    assert "ignored=0" in run.output

    first_proof = nvidia.folder / "pipeline.yml"
    first_proof.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1])
    run = nvidia.play("prove", "-e", f"@{first_proof}")
    assert (run.code, "Proof of blur: bound" in run.summary) == (0, True), run.output


def test_a_new_user_audits_a_machine_with_no_gpu_from_a_folder_with_a_space(boot, tmp_path):
    """With no root, and Debian's python3, which has no pip."""
    host = boot(images.BARE)
    checkout = tmp_path / "my checkout"
    copy_checkout(checkout)
    download = [
        BIN / "pip",
        "download",
        "-q",
        "--only-binary=:all:",
        "--python-version=3.11",
        "-d",
        tmp_path / "wheels",
    ]
    subprocess.run([*download, "ansible-core"], check=True, capture_output=True)
    archive = subprocess.run(["tar", "-C", tmp_path, "-c", "."], capture_output=True, check=True).stdout
    host.sh("tar -x", user="guest", stdin=archive)

    prelude = "export LANG=C.UTF-8 PIP_NO_INDEX=1 PIP_FIND_LINKS=~/wheels; cd 'my checkout'"
    output = host.sh(f"{prelude}; ./run audit", user="guest")
    assert "Status: warning" in output
    assert "WARNING no_gpu_fitted" in output
    assert "no_gpu_fitted" in host.sh(f"{prelude}; cat opencl-report/report.html", user="guest")
    assert "no_platform" in host.sh(f"{prelude}; .venv/bin/ansible localhost -m opencl_facts", user="guest")
