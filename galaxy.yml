---
namespace: gpuhost
name: opencl
version: 0.3.0
readme: README.md
authors:
  - The gpuhost.opencl maintainers
description: Audit, provision and prove OpenCL on GPU hosts, so that no pipeline runs on the CPU unnoticed.
license:
  - GPL-3.0-or-later
tags:
  - linux
  - system
  - gpu
  - opencl
dependencies: {}
# Ansible requires this key. The collection has no public home yet.
repository: ""
build_ignore:
  - .*
  - "*/__pycache__"
  - ansible.cfg
  - dist
  - opencl-report
  - pyproject.toml
  - run
  - tests
