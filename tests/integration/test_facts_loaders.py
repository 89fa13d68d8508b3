"""The host as ocl-icd, Khronos's loader and NVIDIA's each see it, and what programs want of them."""

import json
import re

from lab import downloads, hardware, images
from lab.findings import codes, devices, every, one
from lab.hardware import CUDA, LIB, NVIDIA, VENDORS

OLD_LOADER = """
int clGetPlatformIDs(unsigned room, void *out, unsigned *count) { return -1001; }
void clCloneKernel(void) {}
"""


def names(loader):
    return [platform["name"] for platform in loader["platforms"]]


def test_three_real_loaders_each_list_what_clinfo_gets_from_them(nvidia):
    hardware.install_cuda_loader(nvidia)
    hardware.install_khronos_loader(nvidia)
    variable = "OCL_ICD_FILENAMES=libpocl.so.2:libdead.so"
    facts = nvidia.diagnose(env=f"SECRET_TOKEN=hunter2 {variable}")
    loaders = {loader["kind"]: loader for loader in facts["loaders"]}
    assert {kind: loader["names"] for kind, loader in loaders.items()} == {
        "nvidia": ["libOpenCL.so.1"],
        "khronos": [],
        "ocl-icd": ["libOpenCL.so"],
    }
    assert (loaders["khronos"]["version"], loaders["khronos"]["api"]) == ("3.1.0", "3.1")
    for loader in loaders.values():
        listed = nvidia.sh(f"{variable} LD_PRELOAD={loader['path']} clinfo -l")
        assert names(loader) == re.findall(r"Platform #\d+: (.*)", listed)
    assert CUDA in nvidia.sh("ldd /usr/bin/clinfo")
    assert codes(facts, "error") == {"loaders_disagree", "cpu_first", "unplanned_runtime"}
    assert codes(facts, "warning") - {"cpu_first"} == {"multiple_loaders", "environment_override"}
    assert any("libdead.so" in line for line in one(facts, "environment_override")["evidence"])
    assert "hunter2" not in json.dumps(facts)

    nvidia.sh(f"echo >>{VENDORS}/nvidia.icd")
    facts = nvidia.diagnose()
    assert {loader["kind"]: names(loader) for loader in facts["loaders"]} == {
        "nvidia": [],
        "khronos": [],
        "ocl-icd": [NVIDIA.platform],
    }
    assert {"icd_malformed", "loaders_disagree"} <= codes(facts)
    nvidia.sh("\n".join(each["fix"] for each in facts["findings"] if not each["cause"]), user="ops")
    assert nvidia.diagnose()["findings"] == []


def test_a_link_a_32_bit_copy_and_a_shadowed_loader_do_no_harm(nvidia):
    nvidia.sh(
        f"""
        mkdir /opt/link /opt/narrow; ln -s {LIB}/libOpenCL.so.1 /opt/link/
        echo 'int x;' | gcc -m32 -nostdlib -shared -xc - -Wl,-soname,libOpenCL.so.1 -o /opt/narrow/libOpenCL.so.1
        printf '/opt/link\\n/opt/narrow\\n' >/etc/ld.so.conf.d/0.conf
        echo /opt/nvidia-loader{LIB} >/etc/ld.so.conf.d/zz.conf; ldconfig
        """
    )
    facts = nvidia.diagnose()
    assert [loader["kind"] for loader in facts["loaders"]] == ["ocl-icd", "nvidia"]
    assert facts["findings"] == []


def test_a_variable_that_hides_the_gpu_is_the_cause_and_is_found_in_its_file(nvidia):
    nvidia.write("/etc/profile.d/gpu.sh", "# GPU\nexport OCL_ICD_VENDORS=/nowhere\n")
    facts = nvidia.diagnose(env="OCL_ICD_VENDORS=/nowhere")
    assert "/etc/profile.d/gpu.sh:2" in one(facts, "environment_override")["fix"]
    assert "Cause: environment_override" in one(facts, "no_gpu_device")["message"]
    assert "icd_dangling" not in codes(facts)


def test_a_missing_loader(nvidia):
    nvidia.sh("dpkg --purge --force-depends ocl-icd-libopencl1")
    facts = nvidia.diagnose()
    assert codes(facts) == {"loader_missing", "no_gpu_device"}
    assert [device["name"] for device in devices(facts)] == [NVIDIA.name]


def test_an_old_loader_and_the_programs_that_outgrew_it(nvidia):
    hardware.compile_library(nvidia, "/opt/old/libOpenCL.so.1", OLD_LOADER, "-Wl,-soname,libOpenCL.so.1")
    nvidia.sh(f"rm {LIB}/libOpenCL.so; echo /opt/old >/etc/ld.so.conf.d/000_old.conf; ldconfig")
    facts = nvidia.diagnose(programs=["ffmpeg"])
    assert "exports OpenCL 2.1" in one(facts, "loader_too_old")["message"]
    assert "declares OpenCL 3.0" in one(facts, "header_mismatch")["message"]
    assert facts["programs"][0]["loader"] == "/opt/old/libOpenCL.so.1"
    evidence = [line for finding in every(facts, "program_missing_symbol") for line in finding["evidence"]]
    assert any(re.search(r"libavutil.* needs clCreateContext@OPENCL_1.0", line) for line in evidence)
    assert "program_unversioned_loader" in codes(facts)
    assert "no version information available" in nvidia.sh("ffmpeg -version", check=False)
    nvidia.sh(one(facts, "loader_too_old")["fix"], user="ops")
    (shadowed,) = nvidia.diagnose(programs=["ffmpeg"])["findings"]
    nvidia.sh(shadowed["fix"], user="ops")
    assert (shadowed["code"], nvidia.diagnose()["findings"]) == ("loaders_disagree", [])


def test_a_runtime_that_is_to_go_asks_nothing_of_an_old_loader(empty):
    hardware.compile_library(empty, "/opt/old/libOpenCL.so.1", OLD_LOADER, "-Wl,-soname,libOpenCL.so.1")
    empty.sh(f"rm {LIB}/libOpenCL.so; echo /opt/old >/etc/ld.so.conf.d/000_old.conf; ldconfig")
    empty.write(f"{VENDORS}/pocl.icd", "libpocl.so.2\n")
    facts = empty.diagnose("intel")
    assert "loader_too_old" not in codes(facts)
    empty.sh(one(facts, "unplanned_runtime")["fix"].replace("apt-get", "apt-get -y"))
    assert not {"loader_too_old", "unplanned_runtime"} & codes(empty.diagnose("intel"))


def test_programs_are_read_and_never_run(empty):
    opens = '#include <dlfcn.h>\n#include <stdio.h>\nint main() { fopen("/ran", "w"); dlopen("libOpenCL.so", 1); }'
    links = "int clGetPlatformIDs(); int main() { return clGetPlatformIDs(); }"
    empty.sh("gcc -xc - -o /opt/opens", stdin=opens.encode())
    empty.sh("mkdir -p /opt/app/lib; gcc -xc - -o /opt/app/own -lOpenCL -Wl,-rpath,'$ORIGIN/lib'", stdin=links.encode())
    empty.write("/opt/script", "#!/bin/sh\ntouch /ran\n", mode="755")
    empty.sh(f"cp {LIB}/libOpenCL.so.1 /opt/app/lib; rm {LIB}/libOpenCL.so; ldconfig")
    facts = empty.diagnose(programs=["/opt/opens", " /opt/app/own", "/opt/script", "clinfo", "hashcat"])
    system = f"{LIB}/libOpenCL.so.1.0.0"
    assert {each["name"]: each["loader"] for each in facts["programs"]} == {
        "/opt/opens": None,
        "/opt/app/own": "/opt/app/lib/libOpenCL.so.1",
        "clinfo": system,
        "hashcat": system,
    }
    assert one(facts, "program_soname")["fix"].endswith("ocl-icd-opencl-dev")
    assert one(facts, "program_private_loader")["subject"] == "/opt/app/own"
    assert [each["subject"] for each in facts["unchecked"]] == ["/opt/script"]
    assert "ran" not in empty.sh("ls /").split()
    assert "'ffmpg' in programs was not found" in empty.diagnose(programs=["ffmpg"])["refusal"]


def test_a_wheel_and_a_conda_environment_with_their_own_pocl(nvidia):
    site = "/opt/venv/lib/python3.11/site-packages"
    nvidia.sh("python3 -m venv --without-pip /opt/venv")
    nvidia.unpack(downloads.installed_files("pyopencl"), site)
    nvidia.sh(
        f"""
        cd {site}/pyopencl/.libs; cp {LIB}/libpocl.so.2 libpocl-1a2b.so; echo libpocl-1a2b.so >pocl.icd
        mkdir -p /opt/conda/conda-meta /opt/conda/lib /opt/conda{VENDORS}; cp {LIB}/libOpenCL.so.1 /opt/conda/lib
        cp {LIB}/libpocl.so.2 /opt/conda/lib; echo /opt/conda/lib/libpocl.so.2 >/opt/conda{VENDORS}/pocl.icd
        """
    )
    facts = nvidia.diagnose(programs=["/opt/venv/bin/python", "/opt/conda", "/usr/bin/python3"])
    wheel, _conda, system = facts["programs"]
    assert wheel["loader"].startswith(f"{site}/pyopencl/.libs/libOpenCL-")
    assert system["loader"] == f"{LIB}/libOpenCL.so.1.0.0"
    assert {each["subject"] for each in every(facts, "program_private_loader")} == {
        "/opt/venv/bin/python",
        "/opt/conda",
    }
    assert {each["fix"] for each in every(facts, "unplanned_runtime")} == {
        "/opt/venv/bin/python3 -m pip uninstall pocl-binary-distribution",
        "conda remove --prefix /opt/conda pocl",
    }


def test_ownership_comes_from_rpm_or_is_unknown(boot):
    host = boot(images.SYSTEM)
    hardware.unregister(host, "mesa", "rusticl", "pocl")
    host.write("/usr/lib/os-release", 'ID="rocky"\nID_LIKE="rhel centos"\nVERSION_ID="9.4"\n')
    host.sh(f"rm /var/lib/dpkg/status; echo libgone.so >{VENDORS}/gone.icd")
    assert [icd["package"] for icd in host.diagnose()["icds"]] == [None]
    spec = "Name: gone-icd\nVersion: 1\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%description\n"
    host.write(
        "/opt/spec",
        f"{spec}%install\ninstall -D {VENDORS}/gone.icd -t %{{buildroot}}{VENDORS}\n%files\n{VENDORS}/gone.icd\n",
    )
    host.sh("rpmbuild -bb /opt/spec; rpm -i --nodeps --force-debian ~/rpmbuild/RPMS/noarch/*.rpm")
    facts = host.diagnose("intel")
    assert [icd["package"] for icd in facts["icds"]] == ["gone-icd"]
    assert one(facts, "runtime_missing")["fix"] == "sudo dnf install intel-opencl"
