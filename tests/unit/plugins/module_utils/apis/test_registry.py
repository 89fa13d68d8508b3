import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.apis import registry

STACK = """
    libOpenCL.so.1.0.0 libOpenCL-1a2b3c.so.1.0.0 libnvidia-opencl.so.580.1 libnvidia-nvvm.so.4 libcuda.so.580.1
    libcudart.so.13 libcudnn_cnn.so.9 libcublasLt.so.13 libnvcuvid.so.1 libnvidia-encode.so.1 libigdrcl.so libigc.so.2
    libigdgmm.so.12 iHD_drv_video.so libva.so.2 libva-drm.so.2 libmfx-gen.so.1.2 libgallium-25.0.7-2.so libLLVM-15.so.1
    libLLVM.so.19.1 libclang-cpp.so.15 libRusticlOpenCL.so.1 libamdocl64.so libhsa-runtime64.so.1 libamd_comgr.so.2
    libdrm.so.2 libdrm_amdgpu.so.1 libvulkan.so.1 libvulkan_radeon.so libze_intel_gpu.so.1 libvdpau_nvidia.so.1
"""
OTHERS = """
    libpocl.so.2 libintelocl.so libvulkan_lvp.so pipe_swrast.so libc.so.6 libcurl.so.4 libcups.so.2 libclblast.so.1
    libavcodec.so.61 libx264.so.164 libtorch_cpu.so libgomp.so.1 libllvmlite.so libvala-0.56.so.0 cv2.abi3.so
"""


def test_the_driver_stack_is_what_only_feeds_a_gpu():
    names = [*STACK.split(), *OTHERS.split()]
    assert [name for name in names if registry.in_driver_stack(f"/opt/libcuda.so/{name}")] == STACK.split()


@pytest.mark.parametrize(
    ("names", "apis"),
    [
        ("libOpenCL.so.1 libva.so.2 libvdpau.so.1 libvulkan.so.1 libze_loader.so.1 libcudart.so.13", ""),
        ("libgallium-25.0.7.so", ""),
        ("libgallium-25.0.7.so libva.so.2", "vaapi"),
        ("libGLX_nvidia.so.0", ""),
        ("libGLX_nvidia.so.0 libvulkan.so.1", "vulkan"),
        ("libamdocl64.so libhsa-runtime64.so.1", "opencl"),
        ("libhsa-runtime64.so.1", "hip"),
        ("libcuda.so.1 libnvcuvid.so.1 libnvidia-encode.so.1", "cuda nvdec nvenc"),
    ],
)
def test_only_a_driver_shows_that_an_api_was_asked_for(names, apis):
    assert [api.name for api in registry.loaded([f"/lib/{name}" for name in names.split()])] == apis.split()


@given(st.text(), st.sampled_from(STACK.split() + OTHERS.split()))
def test_a_librarys_folder_says_nothing(folder, name):
    assert registry.in_driver_stack(f"{folder}/{name}") == registry.in_driver_stack(name)
    assert registry.loaded([f"{folder}/{name}"]) == registry.loaded([name])
