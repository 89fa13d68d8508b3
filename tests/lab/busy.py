"""A host with unlike services at work, each of which would harm its running self, or the host, if it ran twice."""

from lab import clients, hardware, images
from lab.host import free_port

GPU = "/opt/steps gpu 1x1"
QUEUES = """
import contextlib, os, select, socket, sys
kinds = [(socket.AF_INET, ("127.0.0.1", int(sys.argv[1])))]
kinds += [(socket.AF_UNIX, "/srv/queue.sock"), (socket.AF_UNIX, "\\0" + sys.argv[1])]
"""
# It notes whatever arrives.
LISTENER = """
servers = [socket.socket(family) for family, _ in kinds]
for server, (_, address) in zip(servers, kinds):
    server.bind(address); server.listen()
os.chmod("/srv/queue.sock", 0o777)
pipe = os.open("/srv/queue.fifo", os.O_RDWR)
while True:
    for ready in select.select([*servers, pipe], [], [])[0]:
        os.read(pipe, 99) if ready == pipe else ready.accept()[0].close()
        print(ready, file=open("/srv/arrived", "a"))
"""
DAEMON = """
import fcntl, os, socket, subprocess, sys
folder = os.environ["RUNTIME_DIRECTORY"]
subprocess.check_call(["/opt/steps", "gpu", "1x1"])
fcntl.flock(lock := open("/srv/open/daemon.lock", "w"), fcntl.LOCK_EX | fcntl.LOCK_NB)
print(os.getpid(), file=open(f"{folder}/daemon.pid", "x"))
for family, address in ((socket.AF_UNIX, f"{folder}/control"), (socket.AF_INET, ("127.0.0.1", int(sys.argv[1])))):
    server = socket.socket(family); server.bind(address); server.listen(); server.detach()
os.system("$THEN")
"""
CALLER = """
for family, address in kinds:
    with contextlib.suppress(OSError):
        socket.socket(family).connect(address)
"""
SHARER = """
import mmap, os
frames = os.open("/dev/shm/frames", os.O_RDWR | os.O_CREAT)
os.truncate(frames, 4)
mmap.mmap(frames, 4)[:] = os.urandom(4)
"""
FINGERPRINT = """
    find /etc /home /mnt /opt /root /run /srv /tmp /var/cache /var/lib /var/log /var/tmp /dev \
        \\( -path /run/log -o -path /var/log/journal -o -path '*/.ansible' -o -path /dev/pts \
        -o -name 'last*' -o -name '?tmp' \\) \
        -prune -o \\( -type d -printf '%p %m %u\\n' -o -printf '%p %y %m %u %s %i %C@\\n' \\) \
        | grep -v 'synced\\|sudo\\|motd'
    cat /proc/1/mountinfo; ipcs; find /dev/shm -type f | xargs -r sha256sum; hostname
    systemctl list-units --all --no-legend --plain --type=service,mount
    systemctl show -p Id,MainPID,NRestarts,InvocationID '*.service'
    journalctl --sync; journalctl -q -p warning -o cat
"""


def unit(script, *settings):
    """It works on the GPU, does its part, and then does as THEN says, which is to stay."""
    return "\n".join([*settings, f"ExecStart=/bin/sh -ec '{GPU}; {script}; $$THEN'"])


def units(port):
    guest, strict = "User=guest", "ProtectSystem=strict"
    return {
        "recorder": unit("head -c 1000000 /dev/urandom >%S/recorder/now", guest, "StateDirectory=recorder"),
        "daemon": f"{guest}\nRuntimeDirectory=daemon\nExecStart=python3 /opt/daemon.py {free_port()}",
        "spooler": unit("cd /mnt/spool; mv $$(ls job* | head -1) taken", strict, "ReadWritePaths=/mnt/spool"),
        "archiver": unit("mkdir -p /srv/new; mv /srv/days /srv/new; mv /srv/new/days /srv; date >>/etc/bound-file"),
        "rival": unit("cd /srv/open; if test -e rival; then pkill -x sleep || :; fi; touch rival", guest),
        "caller": unit(f"python3 /opt/caller.py {port}; echo 1<>/srv/queue.fifo", strict),
        "sharer": unit("python3 /opt/sharer.py; ipcmk -Q -M 4096"),
        "alarmist": unit("logger -p crit fire || :; systemctl restart bystander || :; hostname $$(date +%%N)"),
        "dynamic": unit("date >>$$STATE_DIRECTORY/starts", "DynamicUser=yes", "StateDirectory=dynamic"),
        "cleaner": unit("rm -f /srv/old/$$(ls /srv/old | head -1)", "PrivateUsers=yes", "PrivateTmp=yes"),
    }


NEVER_STARTED = {
    "newcomer": unit(
        "touch here $$LOGS_DIRECTORY/log",
        "User=guest\nProtectSystem=strict\nStateDirectory=new/comer\nLogsDirectory=newcomer",
        "WorkingDirectory=/var/lib/new/comer",
    ),
}
FOR_ALL = """[Unit]
OnFailure=page.service
OnSuccess=page.service
[Service]
ExecStopPost=+/bin/touch /srv/stopped
"""


def with_gpu(boot):
    host = boot(images.SYSTEM, systemd=True)
    hardware.unregister(host, "mesa", "rusticl")
    hardware.fit(host, hardware.NVIDIA)
    hardware.install_runtime(host, hardware.NVIDIA)
    clients.install_steps(host)
    return host


def define(host, services):
    host.unpack(
        {f"{name}.service": f"[Service]\n{text}\n".encode() for name, text in services.items()}, "/etc/systemd/system"
    )


def start(host):
    """Returns the names of its services, and the port of the queue."""
    port = free_port()
    programs = {"listener": QUEUES + LISTENER, "daemon": DAEMON, "caller": QUEUES + CALLER, "sharer": SHARER}
    host.unpack({f"{name}.py": text.encode() for name, text in programs.items()}, "/opt")
    running = units(port)
    define(host, {name: f'{text}\nEnvironment="THEN=sleep 999"' for name, text in (running | NEVER_STARTED).items()})
    define(host, {"queue": f"ExecStart=python3 /opt/listener.py {port}", "bystander": "ExecStart=sleep 999"})
    define(host, {"page": "ExecStart=/bin/touch /srv/paged"})
    host.sh(
        "mkdir -p -m 777 /srv/open /srv/days /srv/old /mnt/spool; mount -t tmpfs spool /mnt/spool\n"
        "mkfifo /srv/queue.fifo\n"
        "touch /srv/days/1 /srv/arrived /srv/file /etc/bound-file; mount --bind /srv/file /etc/bound-file\n"
        "for n in 1 2 3 4 5; do touch /mnt/spool/job$n /srv/old/$n; done; systemctl start queue bystander"
    )
    host.wait_for("test -S /srv/queue.sock")
    host.sh(f"systemctl start {' '.join(running)}")
    host.wait_for(f"test $(pgrep -cx sleep) = {len(running) + 1}")
    host.write("/etc/systemd/system/service.d/page.conf", FOR_ALL)
    host.sh("systemctl daemon-reload")
    return [*running, *NEVER_STARTED], port


def fingerprint(host):
    """Files, sockets, queues, mounts, units, and the journal's alerts."""
    return set(host.sh(FINGERPRINT).splitlines())
