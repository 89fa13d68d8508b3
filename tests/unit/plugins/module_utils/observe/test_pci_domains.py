from dataclasses import replace

import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.model.snapshot import Listing, Platform
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.pci import with_domains
from lab.planning import card, device

RADEON = card("amd", "744c", "amdgpu")


@pytest.mark.parametrize(
    ("domains", "extensions", "address"),
    [
        (["0002"], [], "0002:01:00.0"),
        (["0000", "0001"], [], None),
        (["0000", "0001"], ["cl_khr_pci_bus_info"], "0000:01:00.0"),
        ([], [], "0000:01:00.0"),
    ],
)
def test_amds_address_gets_the_domain_of_the_one_card_that_it_can_mean(domains, extensions, address):
    gpus = [replace(RADEON, pci_address=f"{domain}:01:00.0") for domain in domains]
    listing = Listing([Platform("AMD", devices=[device(RADEON, extensions=extensions)])])
    assert with_domains(listing, gpus).devices[0].pci_address == address
