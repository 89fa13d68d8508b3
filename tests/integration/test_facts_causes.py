"""A runtime that fails is explained by experiment, and its symptoms point to that cause."""

from lab import clients, hardware, services
from lab.findings import cause, codes, one
from lab.hardware import AMD, LIB, NVIDIA, VENDORS


def with_picky(host, card):
    hardware.fit(host, card)
    host.write("/opt/picky.c", clients.source("picky.c"))
    hardware.install_runtime(host, card, '-DEXTENSION="/opt/picky.c"')
    return host


def test_what_nvidias_runtime_lacks(empty):
    host = with_picky(empty, NVIDIA)
    found = cause(host.diagnose(env="PICKY=tmp TMPDIR=/srv", login="guest"), "folder_unwritable")
    assert (found["subject"], "-6" in found["evidence"][0]) == ("/srv", True)

    found = cause(host.diagnose(env="PICKY=compiler COMPILER=libnvidia-nvvm.so.4"), "runtime_incomplete")
    assert found["fix"] == "sudo apt-get update && sudo apt-get install --no-install-recommends libnvidia-nvvm4"
    unknown = cause(host.diagnose(env="PICKY=compiler COMPILER=libnew.so.1"), "kernel_failed")
    assert "libnew.so.1" in unknown["evidence"][-1]

    services.install(host)
    holder = services.spawn(host)
    services.break_nvml(host, "exclusive")
    facts = host.diagnose(env="PICKY=alone")
    assert (codes(facts), facts["status"]) == ({"gpu_compute_mode"}, "warning")
    assert f"exclusive compute mode, and blur (pid {holder}) has it" in one(facts, "gpu_compute_mode")["message"]

    # A plain file stands in for the kernel's log, of which a lab host has no node.
    host.sh(f"test ! -e /dev/kmsg; echo '4,9,1,-;NVRM: Xid (PCI:{NVIDIA.address[:-2]}): 48, made up' >/dev/kmsg")
    for fault, trouble, code, said in [
        ("lost", "none", "gpu_needs_reset", "the GPU is lost"),
        ("reset", "none", "gpu_needs_reset", "the GPU needs a reset"),
        ("mig", "none", "gpu_in_mig_mode", "the number of instances as 0"),
        ("fabric", "none", "fabric_not_ready", "in progress"),
        ("full", "memory", "gpu_memory_full", "9 MiB are free"),
    ]:
        services.break_nvml(host, fault)
        evidence = cause(host.diagnose(env=f"PICKY={trouble}", discover=False), code)["evidence"]
        assert (said in evidence[1], evidence[2].endswith("48, made up")) == (True, True)
    assert host.diagnose(discover=False)["findings"] == [], "a GPU that computes is not held to what NVML says"
    services.break_nvml(host, "")

    host.sh("rm /dev/nvidia-uvm; install -m 4755 /bin/true /usr/bin/nvidia-modprobe")
    assert host.diagnose(login="guest")["findings"] == []
    assert codes(host.diagnose(env="setpriv --no-new-privs", login="guest")) == {"device_node_missing"}


def test_why_a_runtime_declines_its_gpu(empty):
    host = with_picky(empty, AMD)
    hardware.compile_library(host, f"{LIB}/libigc.so.1", "int version = 2;", "-Wl,-soname,libigc.so.1")
    hardware.compile_library(host, "/opt/app/lib/libigc.so.1", "int version = 1;", "-Wl,-soname,libigc.so.1")
    found = cause(host.diagnose(env="PICKY=version LD_LIBRARY_PATH=/opt/app/lib"), "library_shadowed")
    assert found["subject"] == "/opt/app/lib/libigc.so.1"
    assert found["fix"].startswith("Take /opt/app/lib out of LD_LIBRARY_PATH")

    flags = ["-Wl,--no-as-needed,-rpath,/opt/app/lib,--enable-new-dtags", "-lOpenCL", "-l:libigc.so.1"]
    clients.compile_program(host, "/opt/app/run", "int main() {}", *flags)
    found = cause(host.diagnose(env="PICKY=version", programs=["/opt/app/run"]), "library_shadowed")
    assert found["message"].startswith("The run path of /opt/app/run leads to /opt/app/lib/libigc.so.1")
    host.sh(found["fix"])
    assert host.diagnose(env="PICKY=version", programs=["/opt/app/run"])["status"] == "ok"

    facts = host.diagnose(env="HSA_OVERRIDE_GFX_VERSION=9.9.9 AMD_LOG_LEVEL=0")
    assert cause(facts, "variable_breaks_runtime")["subject"] == "HSA_OVERRIDE_GFX_VERSION"
    facts = host.diagnose(env=" ".join(["HSA_OVERRIDE_GFX_VERSION=9.9.9", *(f"AMD_{each}=1" for each in range(9))]))
    assert cause(facts, "variable_breaks_runtime")["fix"].startswith("unset HSA_OVERRIDE_GFX_VERSION  #")
    found = cause(host.diagnose(env="PICKY=bar"), "runtime_declines_gpu")
    assert "it printed: WARNING: Small BAR detected for device 0000:05:00.0" in found["evidence"]
    assert "Resizable BAR" in found["fix"]
    host.sh(cause(host.diagnose(env="PICKY=switch"), "runtime_declines_gpu")["fix"])
    assert host.diagnose(env="PICKY=switch")["status"] == "ok"

    # As conda does when it installs its loader, another folder is written into the file.
    host.sh(
        f"""
        mkdir -p /opt/c/conda-meta /opt/c/lib /opt/c/etc/OpenCL/vendors; ln -s /opt/c/etc /e
        sed 's,/etc/OpenCL/vendors,/e///OpenCL/vendors,' {LIB}/libOpenCL.so.1 >/opt/c/lib/libOpenCL.so.1
        """
    )
    assert "ocl-icd-system" in cause(host.diagnose(programs=["/opt/c"]), "program_private_loader")["fix"]
    host.sh(f"echo /opt/c{VENDORS} >>/opt/c/lib/libOpenCL.so.1; chown -R guest /opt/c")
    assert cause(host.diagnose(programs=["/opt/c"]), "program_private_loader"), "root reads what it may not load"
    host.sh(f"ln -s {VENDORS} /opt/c{VENDORS}/ocl-icd-system")
    assert host.diagnose(programs=["/opt/c"])["status"] == "ok"
