#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_profile
short_description: Count the kernels and copies of an unmodified command
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - Runs the command once under a tracer, and returns what it launched and copied on each device, what crossed each
    boundary between two kernels, and which of those copies it could do without.
  - It follows each frame from a hardware decoder, through OpenCL or CUDA, to a hardware encoder.
  - The task fails if the command does, if the tracer could see nothing of it, or if a budget is exceeded or cannot be
    checked. The figures are returned either way.
  - Needs no root, except with O(unit).
extends_documentation_fragment:
  - gpuhost.opencl.command
options:
  frames:
    description: How many frames the command processes. Adds figures per frame. By default, those that a GPU
      decoded or encoded.
    type: int
  max_copies_per_frame:
    description: The task fails if RV(copies_per_frame) is greater.
    type: float
  max_round_trips:
    description: The task fails if RV(round_trips) is greater.
    type: int
  detail:
    description: False leaves RV(devices), RV(boundaries) and RV(run) empty, so that the result fits a screen.
    type: bool
    default: true
  device_time:
    description: Also time each kernel and copy by the device's clock. This turns on profiling in the command's queues.
    type: bool
    default: false
  timeline:
    description: Also return the first 10,000 kernels and copies in the Chrome trace format.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Profile a filter graph
  gpuhost.opencl.opencl_profile:
    cmd: >-
      ffmpeg -init_hw_device opencl=o:,device_type=gpu -filter_hw_device o -i clip.mp4 -frames:v 100
      -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f null -
    frames: 100
    device_time: true
    timeline: true
  register: profile

- name: Keep the timeline for Perfetto
  ansible.builtin.copy:
    content: "{{ profile.timeline | to_json }}"
    dest: "{{ inventory_hostname }}.trace.json"
    mode: "0644"
  delegate_to: localhost
"""

RETURN = r"""
way:
  description: The way that a frame takes, with the bytes and milliseconds of each crossing, in one line.
  returned: when the command ran
  type: str
crossings:
  description:
    - What went C(from) one place C(to) another, of V(decode), V(compute), V(encode) and V(host).
    - The C(count) of transfers, or of frames where nothing was copied; their C(bytes) and C(ms); whether any of them
      are C(avoidable), and the C(avoidable_bytes).
  returned: when the command ran
  type: list
  elements: dict
frames:
  description: The number of frames over which the figures for one frame are taken, or null.
  returned: when the command ran
  type: int
copies_per_frame:
  description: The bytes of all crossings for one frame, over those of the frame that entered the chain; or null.
  returned: when the command ran
  type: float
round_trips:
  description: How often data went to the host and back, between two kernels or between two stages.
  returned: when the command ran
  type: int
problem:
  description: Why the task failed, or null.
  returned: always, except in check mode
  type: str
last_lines:
  description: The end of a failed command's output, with what may be a secret masked.
  returned: when the command ran
  type: list
  elements: str
devices:
  description: Each device that got a kernel or a transfer, busiest first.
  returned: when the command ran
  type: list
  elements: dict
  contains:
    name: {description: "With C(type), C(api), C(platform), C(pci_address) and C(unified_memory).", type: str}
    kernels: {description: The number of launches., type: int}
    h2d:
      description:
        - Uploads. Their C(count), C(bytes), and the C(ms) that the command spent in them or waiting for them.
        - With O(device_time), C(device_ms) is the device's time for C(device_timed) of them.
      type: dict
    d2h: {description: "Downloads, likewise.", type: dict}
    d2d: {description: "Copies within the device, likewise.", type: dict}
    zero_copy: {description: Maps and host pointers that copied nothing., type: dict}
    round_trips:
      description:
        - Data that was fetched and sent back between two kernels. The C(count) and C(bytes) of the uploads, the
          C(unchanged_bytes) among them, and the C(ms) of both directions.
      type: dict
    repeated_uploads:
      description: The C(count), C(bytes) and C(ms) of uploads of 64 KiB or more whose data had been sent before.
      type: dict
    by_kernel: {description: "Each kernel's C(name), C(count), C(device_ms) and C(device_timed).", type: list}
    boundaries:
      description:
        - Each pair of consecutive kernels, in the pipeline's order. C(from), C(to), how often it was crossed as
          C(count), and its C(h2d), C(d2h), C(round_trips) and C(per_frame).
      type: list
    per_frame: {description: "C(kernels), C(h2d), C(d2h) and C(round_trips) over O(frames), or null.", type: dict}
boundaries:
  description: The boundaries of all devices at which data moved, most bytes first, each with its C(device).
  returned: when the command ran
  type: list
  elements: dict
advice:
  description: What to change and what it would save, in plain words.
  returned: when the command ran
  type: list
  elements: str
unchecked:
  description: What may be missing from the figures, and why.
  returned: when the command ran
  type: list
  elements: str
scope:
  description: What a profile does not cover.
  returned: when the command ran
  type: str
run:
  description: Like an item of C(runs) in M(gpuhost.opencl.opencl_binding_test).
  returned: when the command ran
  type: dict
timeline:
  description: A Chrome trace. C(otherData.dropped) counts the kernels and copies that did not fit.
  returned: with O(timeline)
  type: dict
"""

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.options import (
    PROFILE_OPTIONS,
    RESULT_OPTIONS,
    TRACER_OPTIONS,
)
from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.profile import Profile
from ansible_collections.gpuhost.opencl.plugins.module_utils.module import DiscreetModule, while_awaited
from ansible_collections.gpuhost.opencl.plugins.module_utils.profile.profiler import profile
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {**PROFILE_OPTIONS, **RESULT_OPTIONS, **TRACER_OPTIONS}


def main() -> None:
    module = DiscreetModule(argument_spec=ARGUMENTS)
    try:
        with while_awaited():
            result = plain(codec.dump(profile(module.params)))
    except Refusal as refusal:
        result = plain(codec.dump(Profile(problem=str(refusal))))
    if result["timeline"] is None:
        del result["timeline"]
    if result["run"] and not module.params["keep_output"]:
        result["run"]["output"] = ""
    if result["problem"]:
        module.fail_json(msg=result["problem"], **result)
    for gap in result["unchecked"]:
        module.warn(gap)
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
