"""When the loader is installed, and when it is put first."""

from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Loader
from lab.planning import LIB, Archive, MadeUpHost, package

CUDA = Loader("/usr/local/cuda/lib64/libOpenCL.so.1", "nvidia")


def said(host, archive=None):
    return [step.partition(",")[0] for step in host.plan("mesa", "loader", archive=archive).said]


def test_another_packaged_loader_may_make_way_and_nothing_else():
    host = MadeUpHost(packages=(package("clinfo"), package("nvidia-libopencl1", provides=["libopencl1"])))
    assert said(host, Archive(takes=("nvidia-libopencl1",))) == ["install ocl-icd-libopencl1"]
    with pytest.raises(Refusal, match="would remove darktable"):
        said(host, Archive(takes=("nvidia-libopencl1", "darktable")))


def test_a_toolkits_loader_is_outranked_only_where_it_is_on_the_linker_path():
    assert said(MadeUpHost(other_loaders=(replace(CUDA, on_linker_path=False),))) == []
    host = MadeUpHost(other_loaders=(CUDA,))
    assert [step.split()[0] for step in said(host)] == ["link", "link", "write"]
    links = {f"/usr/local/lib/gpuhost-opencl/libOpenCL.so{ending}": f"{LIB}/libOpenCL.so.1" for ending in ("", ".1")}
    assert said(host.configure(links=links)) == ["write /etc/ld.so.conf.d/00-gpuhost-opencl.conf"]


def test_the_links_lead_to_where_the_package_has_the_loader():
    host = MadeUpHost(other_loaders=(CUDA,), more={"packaged_loader": "/usr/lib64/ocl-icd/libOpenCL.so.1.0.0"})
    links = [step.target for step in host.plan("mesa", "loader").steps if hasattr(step, "target")]
    assert links == ["/usr/lib64/ocl-icd/libOpenCL.so.1"] * 2
