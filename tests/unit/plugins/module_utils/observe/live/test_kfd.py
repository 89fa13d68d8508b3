import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import pci
from ansible_collections.gpuhost.opencl.plugins.module_utils.observe.live import kfd, scan

CARD = "0000:0c:00.0"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(kfd, "FOLDER", str(tmp_path / "kfd"))
    monkeypatch.setattr(pci, "DEVICES", str(tmp_path / "pci"))

    def write(path, text):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(f"{text}\n")

    write(f"pci/{CARD}/gpu_busy_percent", 90)
    return write


def partition(write, number, place, pid):
    write(f"kfd/topology/nodes/{number}/gpu_id", 100 + number)
    write(f"kfd/topology/nodes/{number}/properties", f"location_id {place}\ndomain 0")
    write(f"kfd/proc/{pid}/queues/0/gpuid", 100 + number)


def seen(pid):
    return [(use.gpu, use.worked) for use in kfd.uses(scan.Process(pid))]


@pytest.mark.parametrize("place", [0x0C03, 0x30000C00])
def test_a_partition_is_its_card_and_shares_its_load(write, place):
    partition(write, 3, place, pid=7)
    assert (seen(7), kfd.offers(CARD)) == ([(CARD, True)], True)
    partition(write, 0, 0x0C00, pid=8)
    assert seen(7) == seen(8) == [(CARD, False)]


def test_a_real_function_stays_itself(write, tmp_path):
    partition(write, 1, 0x0C01, pid=7)
    write("pci/0000:0c:00.1/gpu_busy_percent", 0)
    (tmp_path / "pci/0000:0c:00.1/driver").symlink_to("../drivers/amdgpu")
    assert seen(7) == [("0000:0c:00.1", False)]
