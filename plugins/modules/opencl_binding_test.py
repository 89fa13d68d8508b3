#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_binding_test
short_description: Prove that a command runs on the GPU, and fails without it
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - The command runs several times, each in a rehearsal whose writes are thrown away. See O(isolate).
  - It runs under a tracer with nothing hidden, then with every GPU runtime masked, then with every device disguised as
    a CPU.
  - Each video stage adds a run with a driver that refuses the stream, and one with that driver masked.
  - The masks exist for that process tree alone, so the test is safe on a live host, even if it is killed.
  - A command that hands its work to a daemon or an engine, such as C(docker run), is refused.
  - Needs root, or a kernel that allows user namespaces.
extends_documentation_fragment:
  - gpuhost.opencl.command
options:
  expect:
    description: The verdicts with which the task passes.
    type: list
    elements: str
    default: [bound]
  trace:
    description: False leaves the tracer out, so that the verdict rests on exit codes alone.
    type: bool
    default: true
  stages:
    description:
      - What must be on the GPU, of V(decode), V(compute) and V(encode).
      - V(auto) is each stage that the command asked a GPU for or did on one, and V(compute) if there is none.
    type: list
    elements: str
    default: [auto]
  max_cpu_cores:
    description:
      - How many cores of a stage's work are accepted on the CPU, beside the GPU's.
      - Without it, a stage is V(mixed) when most of its work is on the CPU.
    type: float
    version_added: 0.3.0
  min_gpu_share:
    description: Where RV(gpu_share) is below this, the verdict is V(mixed).
    type: float
    default: 0.95
  min_kernels:
    description: Where fewer kernels are launched on a GPU, the verdict is V(mixed).
    type: int
  kernels:
    description: The names of kernels that must run on a GPU. Otherwise the verdict is V(mixed).
    type: list
    elements: str
  frames:
    description: Where a video stage among O(stages) handles fewer frames on a GPU, the verdict is V(mixed).
    type: int
"""

EXAMPLES = r"""
- name: Prove the host with the built-in workload
  gpuhost.opencl.opencl_binding_test:

- name: Prove an FFmpeg pipeline
  gpuhost.opencl.opencl_binding_test:
    cmd: >-
      ffmpeg -init_hw_device opencl=o:,device_type=gpu -filter_hw_device o -f lavfi -i testsrc2=duration=0.2
      -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f null -

- name: Prove a service that never ends
  gpuhost.opencl.opencl_binding_test:
    argv: [/opt/video/bin/worker, --config, test.toml]
    user: video
    duration: 5

- name: Prove all three stages of a systemd service, on test input
  gpuhost.opencl.opencl_binding_test:
    unit: transcoder
    env: {INPUT: /srv/test/clip.mp4}
    frames: 100
"""

RETURN = r"""
verdict:
  description:
    - V(bound), each of O(stages) did its work on a GPU, and the command failed without it.
    - V(mixed), some of the work was on a GPU, and too much was not.
    - V(falls_back), it succeeded without its GPU.
    - V(not_on_gpu), it succeeded without any work on a GPU although nothing was hidden.
    - V(broken), it failed, could not be started, or did not last its O(duration), although nothing was hidden.
    - V(inconclusive), the hiding could not be done or confirmed, some work went unseen, a run timed out, or the runs
      contradict each other.
  returned: always, except in check mode
  type: str
passed:
  description: Whether the verdict is one of O(expect).
  returned: always, except in check mode
  type: bool
reason:
  description: Why that is the verdict.
  returned: always, except in check mode
  type: str
fix:
  description: What to do about it. Empty for V(bound).
  returned: always, except in check mode
  type: str
remarks:
  description:
    - Warnings that do not change the verdict, each with a C(code), a C(message) and a C(fix).
    - The codes are V(not_isolated), V(not_provable_here) and, for a stage that O(stages) leaves out,
      V(decode_on_cpu), V(compute_on_cpu) and
      V(encode_on_cpu).
  returned: when the command ran
  type: list
  elements: dict
last_lines:
  description: The end of the output that explains the verdict, with what may be a secret masked.
  returned: when the command ran
  type: list
  elements: str
gpu_share:
  description: The lower of the GPU's shares of the launches and of their work items, or null if none was seen.
  returned: when the command ran
  type: float
cpu:
  description:
    - Where the CPU's time went with nothing hidden, without start-up. Each of RV(runs) has the same.
    - C(cores) is all of it. C(libraries) are the busiest first, each with C(name), C(cores) and C(stage), which is
      V(decode), V(compute), V(encode), V(driver) or null.
    - C(stages) has the cores by stage, C(misplaced) those spent on work meant for a GPU, and C(unknown) says what could
      not be told.
  returned: when the command ran
  type: dict
  version_added: 0.3.0
stages:
  description:
    - For each stage that was required or seen, its C(verdict), its C(selection), whether it was C(required), its C(api)
      (V(opencl), V(cuda), V(vaapi), V(nvdec), V(nvenc) or null) and, for video, the C(frames) that a GPU handled.
  returned: when the command ran
  type: dict
fallback:
  description: What it used without its GPU, which is V(cpu_runtime), V(no_opencl) or, for CUDA and video, V(software).
    It is V(nothing) if it left a video stage undone, and reported no error. Otherwise null.
  returned: when the command ran
  type: str
device:
  description: The C(name), C(type), C(platform) and C(pci_address) of the device used, or null if it is not known.
  returned: when the command ran
  type: dict
evidence:
  description: V(trace), or V(exit_codes) where the tracer could not see the command; RV(reason) then says why.
  returned: when the command ran
  type: str
selection:
  description:
    - V(strict) if it declines a CPU device and fails, V(loose) if it takes one or carries on, otherwise V(unknown).
    - CUDA has no CPU device, so there it is V(strict) if it fails when it is refused the GPU.
  returned: when the command ran
  type: str
asked_for:
  description: The device types that it asked for, such as V(gpu), V(default) or V(all).
  returned: when the command ran
  type: list
  elements: str
programs:
  description: Those that it ran or loaded of V(ffmpeg), V(gstreamer), V(opencv), V(pyopencl), V(openvino),
    V(onnxruntime), V(pytorch) and V(hashcat). RV(fix) is in their terms.
  returned: when the command ran
  type: list
  elements: str
  version_added: 0.3.0
logs_device:
  description: Whether its standard output or standard error names RV(device); null if that cannot be told.
  returned: when the command ran
  type: bool
isolated:
  description: What of O(isolate) the runs had in full.
  returned: when the command ran
  type: list
  elements: str
  version_added: 0.3.0
scope:
  description: What the proof does not cover.
  returned: when the command ran
  type: str
runs:
  description:
    - Each run's C(name), C(rc), C(timed_out), C(stopped) at the end of O(duration), C(seconds), C(cpu_seconds), the
      end of its C(output), and the C(devices) on which it launched C(kernels), with their C(work_items).
  returned: when the command ran
  type: list
  elements: dict
"""

from dataclasses import replace

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.experiment import prove
from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.options import (
    BINDING_OPTIONS,
    RESULT_OPTIONS,
    TRACER_OPTIONS,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import BROKEN, Proof
from ansible_collections.gpuhost.opencl.plugins.module_utils.module import DiscreetModule, while_awaited
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {**BINDING_OPTIONS, **RESULT_OPTIONS, **TRACER_OPTIONS}


def main() -> None:
    module = DiscreetModule(argument_spec=ARGUMENTS)
    try:
        with while_awaited():
            proof = prove(module.params)
    except Refusal as refusal:
        refused = Proof(BROKEN, reason=str(refusal), fix="Correct that, and prove the command again.")
        module.fail_json(msg=plain(refused.reason), **plain(codec.dump(refused)))
    if not module.params["keep_output"]:
        proof = replace(proof, runs=[replace(run, output="") for run in proof.runs])
    for remark in proof.remarks:
        module.warn(plain(f"{remark.message} {remark.fix}"))
    if not proof.passed:
        module.fail_json(msg=plain(f"{proof.verdict}: {proof.reason}"), **plain(codec.dump(proof)))
    module.exit_json(changed=False, **plain(codec.dump(proof)))


if __name__ == "__main__":
    main()
