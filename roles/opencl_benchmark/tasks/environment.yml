---
- name: Look for pyopencl and numpy
  ansible.builtin.command:
    argv: ["{{ __opencl_benchmark_python }}", -IB, -c, "import numpy, pyopencl"]
  register: __opencl_benchmark_ready
  check_mode: false
  changed_when: false
  failed_when: false

- name: Plan the environment
  ansible.builtin.debug:
    msg: "Would install pyopencl and numpy into {{ __opencl_benchmark_settings.venv }}"
  changed_when: true
  when: ansible_check_mode and __opencl_benchmark_ready.rc | default(0) != 0

- name: Create the environment
  when: not ansible_check_mode and __opencl_benchmark_ready.rc | default(0) != 0
  block:
    - name: Look for Python's venv support
      ansible.builtin.command: python3 -IB -c "import ensurepip"
      register: __opencl_benchmark_ensurepip
      changed_when: false
      failed_when: false

    - name: Install python3-venv, which needs root
      ansible.builtin.apt:
        name: python3-venv
        install_recommends: false
        update_cache: true
      when: __opencl_benchmark_ensurepip.rc | default(0) != 0

    - name: Create the virtual environment
      ansible.builtin.command:
        argv: [python3, -I, -m, venv, "{{ __opencl_benchmark_settings.venv }}"]
      changed_when: true

    # Not the pip module, which needs the packaging library on the host, nor python3-pyopencl, which would pull in PoCL.
    # Without -I, pip would take a pyopencl on PYTHONPATH for installed.
    - name: Install pyopencl and numpy
      ansible.builtin.command:
        argv: >-
          {{ [__opencl_benchmark_python, '-I', '-m', 'pip', 'install', '--only-binary=:all:', 'pyopencl', 'numpy']
             + (['--no-index', '--find-links', __opencl_benchmark_settings.wheels]
                if __opencl_benchmark_settings.wheels else []) }}
      changed_when: true
