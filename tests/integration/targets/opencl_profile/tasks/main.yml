---
- name: Profile a filter between an upload and a download
  gpuhost.opencl.opencl_profile:
    cmd: >-
      ffmpeg -init_hw_device opencl=o:,device_type=gpu -filter_hw_device o -f lavfi -i testsrc2=size=64x64:duration=0.2
      -vf format=yuv420p,hwupload,avgblur_opencl,hwdownload,format=yuv420p -f null -
    frames: 5
    max_copies_per_frame: 0
  register: result
  ignore_errors: true

- name: Check the result
  ansible.builtin.assert:
    that:
      - result is failed and result is not changed
      - result.copies_per_frame == 2
