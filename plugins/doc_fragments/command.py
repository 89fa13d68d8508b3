# Copyright (c) The gpuhost.opencl maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cmd:
    description:
      - The command, as one string. It is split as a shell would split it, but never run by one. What needs a shell,
        such as V(;), V(>), V($HOME) or a second line, is refused; write V(sh -c '...') for that.
      - With none of O(cmd), O(argv), O(unit) and O(container), a built-in workload builds a kernel on each GPU and
        checks its result.
    type: raw
  argv:
    description: The command as a list of words.
    type: raw
  unit:
    description:
      - A systemd service. Its own command runs in a short-lived copy of it, with its account, variables and sandbox.
        The copy can change nothing and reach nothing, so the real service may run meanwhile.
      - To give it other input, use O(cmd) or O(argv), which replace only the command, or O(env).
      - A service that never ends also needs O(duration). Needs root.
    type: str
  container:
    description:
      - A running container of Docker, Podman, containerd or a pod, by its name or id. Its own command runs in a
        short-lived copy of it, with its files, account, variables, devices, limits and security profiles.
      - O(cmd) or O(argv) replaces only the command, with its entry point. The image needs no Python, shell or compiler.
      - A container that never ends also needs O(duration). Needs root.
    type: str
    version_added: 0.3.0
  user:
    description: The account that runs the command. Needs root, and does not go with O(unit) or O(container).
    type: str
  env:
    description: A mapping of variables to add to the command's environment. Quote all values but plain whole numbers.
    type: raw
  chdir:
    description: The command's working folder.
    type: path
  timeout:
    description: Seconds for one run.
    type: float
    default: 120
  duration:
    description:
      - For a command that never ends, in place of O(timeout). A run is stopped after this many seconds, and has
        succeeded if it lasted until then; one that ends sooner fails the task. It gets
        SIGTERM, and SIGKILL three seconds later.
    type: float
  isolate:
    description:
      - What each run is cut off from. With V(files), all that it writes is thrown away. With V(network), it reaches no
        network, and no socket or shared memory of the host. V(none) lets it do both for real.
      - The default is both for a O(unit) or a O(container), and V(files) for a plain command.
      - Where this host cannot give it, those two are refused, and so is a command for which this option is set.
    type: list
    elements: str
    version_added: 0.3.0
  max_written_mib:
    description:
      - How many MiB one run may write. They are kept in memory, and never take more than half of what is available.
    type: int
    default: 2048
    version_added: 0.3.0
  keep_output:
    description: Whether each run's C(output) is returned. With V(false), which the roles use, it never leaves the host.
    type: bool
    default: true
    version_added: 0.2.0
  tracer_library:
    description: Private. The action plugin puts the tracer here.
    type: str
  entry:
    description: Private. The options of one entry of C(opencl_commands), which win over those beside it.
    type: raw
    version_added: 0.3.0
  tracer_problem:
    description: Private. The action plugin says here why there is no tracer.
    type: str
attributes:
  check_mode:
    description: Runs nothing, and skips the task.
    support: none
notes:
  - OpenCL, CUDA, VA-API, NVDEC and NVENC are seen. Vulkan, Level Zero, HIP and VDPAU are outside the result.
  - Nothing of O(cmd), O(argv) or O(env) is logged or returned. What the command printed is only in C(last_lines) and
    in the C(output) of a run. Both mask the login, path and query of every URL, whatever may be a secret among the
    arguments and variables, and values that are labelled as secrets.
  - The tracer is built on the controller, with C(CC) or the C compiler on its path. Targets need no compiler.
  - Called by its short name, the module gets no tracer, and says so, unless Ansible's C(action_plugins) setting
    names the collection's C(plugins/action).
"""
