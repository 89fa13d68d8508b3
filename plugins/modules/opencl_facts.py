#!/usr/bin/python
# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: opencl_facts
short_description: Find what OpenCL a host has, what is wrong with it, and how to fix it
version_added: 0.1.0
author: The gpuhost.opencl maintainers
description:
  - Lists the GPUs on PCI, every ICD loader and registration, and the platforms and devices, and runs a small kernel on
    each device. Then it holds all that against a plan and reports each fault with a fix.
  - Says which running services, containers and processes are on a GPU, and which should be and are not.
  - Changes nothing, installs nothing and needs no root. A sick host is a result, not a failure of the module.
  - Vendor libraries are loaded only in child processes, so one that crashes or hangs is named and hides no other.
options:
  vendors:
    description:
      - The plan. Any of V(nvidia), V(intel), V(amd), V(mesa) and V(pocl), or V(auto) to follow the PCI devices.
      - A list or a comma-separated string, in any letter case. PoCL is planned only when it is named.
      - V(none) means that no OpenCL is meant here. The drivers, video and the workloads are still judged.
    type: list
    elements: str
    default: [auto]
  user:
    description: Look as this account, by name or number, with the groups of a new session. Needs root.
    type: str
  pid:
    description: Look as this process, with its credentials, groups, environment and mounts, so into a container too.
    type: int
  unit:
    description:
      - Look as this systemd service's main process.
      - If it is not running, a placeholder unit with its settings sleeps in its place. The service is never started.
    type: str
  container:
    description: Look as this running container of Docker, Podman or containerd, by its name or its id. Needs root.
    type: str
  workloads:
    description:
      - What must be on the GPU now. Each is looked at live, and audited through its own eyes, which needs root.
      - An entry has one of C(unit), C(container) (a name or an id), C(pod) (a name, or C(namespace/name)) and
        C(process) (an executable's name or path). A bare string is a unit. A name may hold V(*) and V(?).
      - An entry may have C(stages), any of V(decode), V(compute) and V(encode). Without them, it is judged on those
        that it is seen to use or to have asked for.
      - Its C(max_cpu_cores) says how many cores of a stage's work are accepted on the CPU.
      - With C(on_demand) it may hold no GPU between jobs. At rest it passes if it is offered what its stages need.
    type: raw
  video:
    description:
      - The video stages that are expected of this host, any of V(decode) and V(encode). A missing driver is a finding
        only then, and only with V(encode) is one of NVENC's streams taken for a moment.
    type: list
    elements: str
    default: []
  users:
    description: Further accounts that must reach the GPU. What only they run into is added to the findings. Needs root.
    type: list
    elements: str
    default: []
  programs:
    description: Executables, libraries, and Python or conda environments to examine. They are read, never run.
      A loader that one brings is tried in a probe, and so is a library that a runtime would get from it.
    type: list
    elements: str
    default: []
  expect:
    description: What the host must have, as in C(opencl_expect). What it lacks is the error C(expectation_unmet).
    type: dict
    version_added: 0.3.0
  waivers:
    description: The findings that are accepted, as in C(opencl_waivers). They do not count towards the status.
    type: raw
    version_added: 0.3.0
  where_set:
    description: Private. Options of the role, which give way to C(module_defaults) while they are empty.
    type: dict
    default: {}
    version_added: 0.3.0
  timeout:
    description: Seconds for one probe. Probes run side by side.
    type: float
    default: 30
attributes:
  check_mode:
    description: Runs as usual, since it changes nothing.
    support: full
  facts:
    description: Sets C(ansible_facts.opencl).
    support: full
"""

EXAMPLES = r"""
- name: Gather OpenCL facts
  gpuhost.opencl.opencl_facts:

- name: Look as the account that runs the pipeline, and at its program
  gpuhost.opencl.opencl_facts:
    vendors: nvidia
    user: nobody
    programs: [ffmpeg]

- name: Check that these are on the GPU right now
  gpuhost.opencl.opencl_facts:
    workloads:
      - transcode
      - container: detector
        stages: [decode, compute]
  become: true

- name: Show what is wrong
  ansible.builtin.debug:
    var: ansible_facts['opencl']['findings']
"""

RETURN = r"""
ansible_facts:
  description: Facts about the host.
  returned: always
  type: dict
  contains:
    opencl:
      description: Everything about OpenCL.
      type: dict
      contains:
        schema:
          description: The version of this layout, V(1).
          type: int
        status:
          description: V(ok), V(warning) or V(error), after the worst finding. Never V(ok) with anything unchecked.
          type: str
        plan:
          description: C(requested) as given, and C(vendors) with V(auto) worked out.
          type: dict
        machine:
          description: A hash of the machine's id and name, which tells two machines of one inventory name apart.
          type: str
        reboot_pending:
          description: The changes that provisioning has made since boot, and that wait for the next one.
          type: list
          elements: str
        observer:
          description: Whose view this is, with C(user), C(uid), C(groups), C(pid), C(unit) and C(container).
          type: dict
        nodes:
          description: Device nodes as they were before any probe, with C(path), C(gpu), C(type), C(numbers), C(mode),
            C(group), the C(owner) as the host names it, the C(error) on opening it, and C(access), which is
            V(granted), V(denied), V(absent) or V(blocked).
          type: list
          elements: dict
        nvidia:
          description: The versions of the loaded C(driver) and of the C(library), and the C(cuda_toolkits).
            Where O(vendors) is V(none), C(cuda_gpus) has the PCI addresses of the GPUs that CUDA offers.
          type: dict
        programs:
          description: For each of O(programs), C(name), C(path), C(kind), the C(loader) that it gets, the C(demands)
            of its files, and its C(private_loaders) and C(private_icds).
          type: list
          elements: dict
        gpus:
          description: PCI devices, with C(pci_address), C(vendor), C(vendor_id), C(device_id), C(kernel_driver),
            C(link_speed) in GT/s, C(link_width), C(max_link_speed), C(max_link_width), C(numa_node),
            C(powered_off), C(suspended), and the C(name) that a runtime gives it, or null. The link is the narrowest
            on the way to the processor, and C(link_at) the bridge that has it, if any. C(largest_bar) is in bytes. A
            virtual function has the address of its GPU as C(function_of). For AMD, C(in_kfd) says whether the kernel
            offers it to ROCm.
          type: list
          elements: dict
        loaders:
          description: Each C(libOpenCL), with C(path), C(kind), C(version), C(api), C(package), the C(names) that
            resolve to it, C(on_linker_path), the C(platforms) that it lists in its own order, and any C(error).
          type: list
          elements: dict
        icds:
          description: Each registration, with its C(file) or C(variable), the C(entry) as written, the C(library) that
            this resolves to, C(vendor) and C(package).
          type: list
          elements: dict
        platforms:
          description:
            - The platforms of each registered runtime, loaded alone, with C(name), C(vendor), C(version), C(runtime),
              C(runtime_version), C(library) and C(devices).
            - A device has C(name), C(type), C(software), C(vendor), C(vendor_id), C(pci_address), C(uuid), C(version),
              C(driver_version), C(opencl_c_version), C(compute_units), C(global_memory), C(max_allocation),
              C(unified_memory), C(images), C(svm), C(frame_formats), C(extensions), C(kernel) (V(passed), V(failed) or
              V(unchecked)) and C(kernel_error). C(usable) says that the kernel passed and that the loader offers it.
            - It also has its GPU's link and C(numa_node); C(sharing), for C(va_api), C(gl) and C(external_memory); and
              strict C(selectors) for C(ffmpeg), C(pyopencl) and C(opencv), each null where none exists.
          type: list
          elements: dict
        video:
          description: What each GPU can decode and encode.
          type: list
          elements: dict
          contains:
            pci_address:
              description: The GPU.
              type: str
            api:
              description: V(vaapi), or V(nvdec) for NVDEC and NVENC. Null where no driver works, and then C(fault) and
                C(error) say why.
              type: str
            driver:
              description: The driver's file.
              type: str
            zero_copy:
              description: Whether decoded frames have a route to OpenCL without a copy.
              type: bool
            decode:
              description: Names such as V(h264), V(h264-10), V(h264-444), V(hevc-10) and V(av1).
              type: list
              elements: str
            encode:
              description: Likewise. For NVENC it is null, unless O(video) has V(encode).
              type: list
              elements: str
            largest:
              description: For C(decode) and C(encode), the largest width and height of each format.
              type: dict
        workloads:
          description: Each declared or guarded workload, and each other owner of a process that has loaded an OpenCL
            runtime or a video driver.
          type: list
          elements: dict
          contains:
            kind:
              description: V(unit), V(container), V(pod) or V(process).
              type: str
            name:
              description: The unit's or the container's name, the pod's C(namespace/name), or the executable's name.
              type: str
            state:
              description: V(on_gpu); V(idle), which holds a GPU with no work seen; V(on_cpu), whose work is on the
                CPU; V(mixed), which also works on a GPU; V(no_gpu), which holds none; V(not_running); or V(unknown).
              type: str
            pids:
              description: Its processes that have loaded a runtime or a video driver, or all of them if none has.
              type: list
              elements: int
            user:
              description: The account of the first of them.
              type: str
            program:
              description: The executable of the first of them, never its arguments.
              type: str
            programs:
              description: The known programs that it runs or has loaded, such as V(ffmpeg), V(opencv) or V(pytorch).
              type: list
              elements: str
              version_added: 0.3.0
            declared:
              description: Whether it is named in O(workloads), or guarded. C(declared_by) says V(workloads) or
                V(guard), or V(observer) for the subject of O(unit), O(container) or O(pid).
              type: bool
            gpus:
              description: The PCI addresses of the GPUs that it holds.
              type: list
              elements: str
            load:
              description: Percent for C(compute), C(decode) and C(encode), each null where the driver does not tell.
              type: dict
            stages:
              description: For each required stage of a workload that holds a GPU, V(on_gpu), V(idle), V(on_cpu) or
                V(unknown).
              type: dict
            cpu:
              description: Where its CPU time goes, as in the result of M(gpuhost.opencl.opencl_binding_test).
              type: dict
              version_added: 0.3.0
            own_cpu_code:
              description: Whether its work on the CPU is in its own code, and not on a CPU runtime.
              type: bool
              version_added: 0.3.0
            on_demand:
              description: Whether it was declared to hold no GPU between jobs.
              type: bool
              version_added: 0.3.0
            stages_declared:
              description: Whether its required stages were declared, and not found.
              type: bool
              version_added: 0.3.0
            at_rest:
              description: Whether it holds no GPU and does no work, and started after its GPU was there.
              type: bool
              version_added: 0.3.0
            unstable:
              description: For a declared workload that does not keep running, V(restarting), V(stopped) or V(frozen).
              type: str
              version_added: 0.3.0
            stale:
              description: Whether it maps a runtime that was since removed or replaced.
              type: bool
            evidence:
              description: How the state was told, or why it could not be.
              type: list
              elements: str
            libraries:
              description: The runtimes and video drivers that it has loaded, with C(path), C(vendor), C(role) and
                C(stale).
              type: list
              elements: dict
            owner:
              description: The C(kind) and C(name) of what its control group belongs to, with C(engine),
                C(container_id), the C(uid) of a user's own systemd or engine, and C(compose) if Compose made it.
              type: dict
        findings:
          description:
            - Worst first, each with C(code), C(severity), C(subject), C(message), C(evidence), C(fix), and C(reboot)
              for whether the fix needs one.
            - C(cause) is the code of the finding that a symptom follows from, and C(blocks) the vendor whose devices
              the fault can take away, or V(*) for all. C(waived) is the reason of its waiver, or null, and
              C(waived_until) its last day.
            - C(provision) is null unless the playbook of that name makes the fix. Then it holds the further variables
              that this takes, if any.
          type: list
          elements: dict
        unchecked:
          description: What could not be checked, each with C(subject) and C(reason).
          type: list
          elements: dict
"""

from datetime import date

from ansible.module_utils.basic import AnsibleModule

from ansible_collections.gpuhost.opencl.plugins.module_utils.system import zipped

zipped.compile_once()

from ansible_collections.gpuhost.opencl.plugins.module_utils.errors import Refusal
from ansible_collections.gpuhost.opencl.plugins.module_utils.facts import expectations, gathering, policy
from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.text import plain

ARGUMENTS = {
    "vendors": {"type": "list", "elements": "str", "default": ["auto"]},
    "user": {"type": "str"},
    "pid": {"type": "int"},
    "unit": {"type": "str"},
    "container": {"type": "str"},
    "workloads": {"type": "raw"},
    "video": {"type": "list", "elements": "str", "default": []},
    "users": {"type": "list", "elements": "str", "default": []},
    "programs": {"type": "list", "elements": "str", "default": []},
    "expect": {"type": "dict"},
    "waivers": {"type": "raw"},
    "where_set": {"type": "dict", "default": {}},
    "timeout": {"type": "float", "default": 30},
}


def main() -> None:
    module = AnsibleModule(
        argument_spec=ARGUMENTS, mutually_exclusive=[("user", "pid", "unit", "container")], supports_check_mode=True
    )
    options = dict(module.params)
    options.update({name: value for name, value in options.pop("where_set").items() if value})
    try:
        expected = policy.read_expectations("expect", options.pop("expect"))
        waivers = policy.read_waivers("waivers", options.pop("waivers"))
        seen = gathering.gather(**{**options, "video": [*options["video"], *expected.formats]})
        facts = expectations.apply(seen, expected, waivers, date.today())
        module.exit_json(changed=False, ansible_facts={"opencl": plain(codec.dump(facts))})
    except Refusal as refusal:
        module.fail_json(msg=plain(str(refusal)))


if __name__ == "__main__":
    main()
