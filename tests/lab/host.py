"""A disposable host: an image in its own namespaces, with sshd on loopback."""

import io
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from ansible_collections.gpuhost.opencl.plugins.module_utils.parsers import change
from lab import images

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent

INIT = Path(__file__).with_name("init.bash").read_text()
INSIDE = Path(__file__).with_name("inside.py")


@dataclass
class Run:
    """The outcome of an Ansible command."""

    code: int
    output: str

    @property
    def changed(self):
        return int(re.search(r"ok=\d+\s+changed=(\d+)", self.output)[1])

    @property
    def summary(self):
        """The lines with which a playbook ends; empty if it did not get that far."""
        found = re.search(r"^( +)Status: .*\n(\1.*\n)*", self.output, re.MULTILINE)
        return textwrap.dedent(found[0]) if found else ""

    def lines(self, prefix):
        return [line.removeprefix(prefix) for line in self.summary.splitlines() if line.startswith(prefix)]

    @property
    def text(self):
        """The output with the line breaks that Ansible adds taken out."""
        return " ".join(self.output.split())


def run_ansible(*argv, env=None, cwd=ROOT):
    environment = {**os.environ, "ANSIBLE_NOCOLOR": "1", **(env or {})}
    if "OPENCL_LAB_PACKED" in os.environ and "ANSIBLE_COLLECTIONS_PATH" not in (env or {}):
        # Not for an installed copy of the collection, which must be shown to be whole.
        environment["ANSIBLE_VARS_PLUGINS"] = str(Path(__file__).with_name("vars_plugins"))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(argv, cwd=cwd, env=environment, text=True, timeout=900, check=False, **streams)
    return Run(done.returncode, done.stdout)


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def inventory(folder, hosts, dead_ports=None):
    """An inventory of lab hosts by name, and of names that lead to a port with no sshd behind it."""
    sockets = tempfile.mkdtemp(dir=next(iter(hosts.values())).folder) if hosts else folder  # Its path must be short.
    lines = [f"{name} ansible_ssh_common_args='-F {host.ssh_config}'" for name, host in hosts.items()]
    lines += [f"{name} ansible_host=127.0.0.1 ansible_port={port}" for name, port in (dead_ports or {}).items()]
    lines += ["[all:vars]", "ansible_python_interpreter=/usr/bin/python3", f"ansible_control_path_dir={sockets}", ""]
    (folder / "inventory.ini").write_text("\n".join(lines))
    return folder / "inventory.ini"


class Host:
    def __init__(self, image, *, extra_layers=(), systemd=False):
        layers = [*extra_layers, *images.layers(image)]
        self._has_collection = False
        self.folder = Path(tempfile.mkdtemp(prefix="lab-"))
        key = self.folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        port = free_port()
        public_key = key.with_suffix(".pub").read_text()
        boot = images.enter(layers, "bash", "-ec", INIT, "init", port, public_key, "systemd" if systemd else "")
        self._init = subprocess.Popen(boot, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        if self._init.stdout.readline() != "ready\n":
            self.stop()
            raise RuntimeError("The lab host did not start; the reason is on standard error.")
        self.ssh_config = self.folder / "ssh_config"
        self.ssh_config.write_text(
            f"HostName 127.0.0.1\nPort {port}\nIdentityFile {key}\nIdentitiesOnly yes\nBatchMode yes\nLogLevel ERROR\n"
            "KexAlgorithms curve25519-sha256\n"  # The default takes four times as long.
            f"UserKnownHostsFile {self.folder}/known_hosts\nStrictHostKeyChecking accept-new\nConnectionAttempts 5\n"
        )
        # One connection for all of root's scripts. It ends with the host.
        self._root = ["-S", self.folder / "root"]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(["ssh", "-F", self.ssh_config, *self._root, "-MNf", "root@lab"], check=True, **quiet)
        if systemd:
            self.wait_for("systemctl is-active --quiet multi-user.target 2>/dev/null")
        self.inventory = inventory(self.folder, {"lab": self})
        self.report = self.folder / "report"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._init.communicate(timeout=60)
        shutil.rmtree(self.folder)

    def sh(self, script, *, user="root", stdin=b"", check=True):
        """Run a shell script on the host, and return its output and errors."""
        shared = self._root if user == "root" else []
        argv = ["ssh", "-F", self.ssh_config, *shared, f"{user}@lab", f"set -ea; . /etc/environment; set +a\n{script}"]
        done = subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        output = done.stdout.decode(errors="replace")
        if check and done.returncode:
            raise RuntimeError(f"{script}\nexited with {done.returncode}:\n{output}")
        return output

    def write(self, path, content, mode="644"):
        folder, path = shlex.quote(os.path.dirname(path)), shlex.quote(path)
        data = content if isinstance(content, bytes) else content.encode()
        self.sh(f"mkdir -p {folder}; cat >{path}; chmod {mode} {path}", stdin=data)

    def wait_for(self, script, seconds=60):
        deadline = time.monotonic() + seconds
        while self.sh(f"if {script}; then echo yes; fi") != "yes\n":
            if time.monotonic() > deadline:
                raise TimeoutError(script)
            time.sleep(0.1)

    def installed(self):
        """The packages that dpkg or rpm knows, counting those that were removed but not purged."""
        listing = "dpkg-query -W -f '${Package}\\n'" if self.has_apt else "rpm -qa --qf '%{NAME}\\n'"
        return set(self.sh(listing).split())

    @cached_property
    def has_apt(self):
        return bool(self.sh("command -v dpkg || true"))

    def remove_runtimes(self, *vendors):
        """Of mesa and pocl, whatever depends on them."""
        debian = {"mesa": "mesa-opencl-icd", "pocl": "pocl-opencl-icd libpocl2 libpocl2-common"}
        names = debian if self.has_apt else {"mesa": "mesa-libOpenCL", "pocl": "pocl"}
        command = "dpkg --purge --force-depends" if self.has_apt else "rpm --erase --nodeps"
        self.sh(f"{command} {' '.join(names[vendor] for vendor in vendors)}")

    def unpack(self, files, folder):
        """Write many files at once, from a mapping of relative paths to their content."""
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, content in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                tar.addfile(entry, io.BytesIO(content))
        self.sh(f"mkdir -p {folder}; tar -C {folder} -x", stdin=archive.getvalue())

    def install_package(self, name, files=(), **fields):
        """Make a package with these control fields, and install it. It adopts the host's `files`."""
        control = {"Package": name, "Version": "1", "Architecture": "all", "Maintainer": "lab", "Description": "lab"}
        self.write(f"/run/{name}/DEBIAN/control", "".join(f"{k}: {v}\n" for k, v in {**control, **fields}.items()))
        for path in files:
            self.sh(f"cp --parents {path} /run/{name}")
        self.sh(f"dpkg-deb --build /run/{name}; dpkg -i /run/{name}.deb")

    def add_lone_account(self, name):
        """With a uid of its own. The kernel counts an account's processes across all lab hosts, for LimitNPROC."""
        self.sh(f"useradd --no-log-init --uid {100_000 + self._init.pid} {name} 2>/dev/null")

    def hold_lock(self, path):
        """Returns the process that holds it."""
        code = f"import fcntl, time; fcntl.lockf(f := open('{path}', 'w'), 2); open('/run/held', 'w'); time.sleep(600)"
        holder = self.sh(f'rm -f /run/held; setsid python3 -c "{code}" >/dev/null 2>&1 </dev/null & echo $!')
        self.wait_for("test -e /run/held")
        return holder.strip()

    def unplug(self):
        """Leave apt with no lists, and a mirror that does not answer."""
        self.write("/etc/apt/sources.list", f"deb http://127.0.0.1:{free_port()}/debian stable main\n")
        self.sh("echo 'Acquire::Retries 0;' >/etc/apt/apt.conf.d/99unplugged")
        self.forget_apt_lists()

    @contextmanager
    def in_background(self, function, *arguments, **options):
        with ThreadPoolExecutor() as pool:
            yield pool.submit(function, *arguments, **options)

    def forget_apt_lists(self):
        """apt is many times quicker without them, and fetches them again if it needs them."""
        self.sh("rm -rf /var/lib/apt/lists/*_* /var/cache/apt/*.bin")

    def fingerprint(self):
        """Every file with its size and time, and every mount, less what a login or a query of rpm writes."""
        files = self.sh(
            "find / -xdev ! -path '/var/log/*' ! -path '/run/*' ! -path '*/.ansible*' ! -path '/var/lib/sudo/*'"
            " ! -name rpmdb.sqlite-shm \\( -type d -printf '%p %m\\n' -o -printf '%p %m %s %T@\\n' \\)"
        )
        return {*files.splitlines(), *self.sh("cat /proc/1/mountinfo").splitlines()}

    def login(self, user="ops", become=True):
        """The arguments with which Ansible logs in afresh, to get the variables and groups that the host has now."""
        sockets = f"ansible_control_path_dir={tempfile.mkdtemp(dir=self.folder)}"
        return ["-i", str(self.inventory), "-u", user, "-e", sockets, *(["--become"] if become else [])]

    def play(self, playbook, *arguments, user="ops", become=True, env=None, **variables):
        """Run ./run PLAYBOOK against the host."""
        extra = ["-e", json.dumps({"opencl_report_dir": str(self.report), **variables})]
        return run_ansible(ROOT / "run", playbook, *self.login(user, become), *extra, *arguments, env=env)

    def role(self, name, *arguments, **variables):
        """Run one role alone."""
        playbook = self.folder / "role.json"
        playbook.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "roles": [f"gpuhost.opencl.{name}"]}]))
        return run_ansible(BIN / "ansible-playbook", playbook, *self.login(), "-e", json.dumps(variables), *arguments)

    def module(self, name, options=None, *arguments, user="ops", become=True):
        """Run a module by its short name, and return its result with `failed` filled in."""
        argv = [
            BIN / "ansible",
            "lab",
            "-m",
            name,
            "-a",
            json.dumps(options) if options else "",
            *self.login(user, become),
        ]
        run = run_ansible(*argv, *arguments, env={"ANSIBLE_CALLBACK_RESULT_FORMAT": "json"})
        start = re.search(r"^lab \| [A-Z!]+ => ", run.output, re.MULTILINE)
        if not start:
            return {"failed": run.code != 0, "output": run.output}
        return {**json.JSONDecoder().raw_decode(run.output, start.end())[0], "failed": run.code != 0}

    def facts(self, user="ops", become=True, **options):
        """opencl_facts through Ansible."""
        result = self.module("opencl_facts", options, user=user, become=become)
        assert not result["failed"], result
        return result["ansible_facts"]["opencl"]

    def diagnose(self, vendors="auto", *, env="", login="root", **options):
        """The same facts with no Ansible around them, in a fifth of the time."""
        return self._inside("facts", {"vendors": vendors, **options}, env, login)

    def converge(self, vendors="auto", parts="loader runtime purge", *, dry_run=False, die_at=0, **variables):
        """What opencl_converge returns, likewise. The variables are given without their "opencl_"."""
        settings = asdict(change.read({f"opencl_{name}": value for name, value in variables.items()}))
        options = {"vendors": vendors, "parts": parts.split(), "settings": settings, "dry_run": dry_run}
        return self._inside("converge", {**options, "die_at": die_at})

    def guard(self, **options):
        """What opencl_guard returns, likewise."""
        return self._inside("guard", options)

    def _inside(self, function, options, env="", login="root"):
        """A refusal comes back under "refusal"; a process that was killed, as None."""
        if not self._has_collection:
            tar = ["tar", "--owner=0", "--group=0", "-c", "-C", ROOT / "plugins", "module_utils"]
            archive = subprocess.run([*tar, "-C", INSIDE.parent, INSIDE.name], capture_output=True, check=True).stdout
            self.sh("tar -C /run -x", stdin=archive)
            self._has_collection = True
        call = shlex.join(["python3", f"/run/{INSIDE.name}", function, json.dumps(options)])
        output = self.sh(f"{env} {call} || test $? = 137", user=login)
        return json.loads(output) if output.startswith("{") else None
