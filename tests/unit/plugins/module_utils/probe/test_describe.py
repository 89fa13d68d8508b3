import struct

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.probe import describe


@given(st.integers(0, 255), st.integers(0, 31), st.integers(0, 7))
def test_both_queries_give_the_address_as_sysfs_writes_it(bus, device, function):
    address = f"0000:{bus:02x}:{device:02x}.{function}"
    assert describe.pci_address(struct.pack("=4I", 0, bus, device, function), b"") == address
    assert describe.pci_address(b"", struct.pack("=I17x3B", 1, bus, device, function)) == address
