import io
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.observe import linker
from ansible_collections.gpuhost.opencl.plugins.module_utils.system import elf

PROGRAM = Path("/bin/true").read_bytes()


def test_a_real_program_and_a_real_library():
    program = elf.read("/bin/true")
    assert (program.target, program.interpreter, program.needed) == (linker.NATIVE, True, ["libc.so.6"])
    assert elf.read(linker.Linker.of({}).find("libm.so.6")).soname == "libm.so.6"


@given(st.lists(st.tuples(st.integers(-2048, 1024), st.integers(0, 255)), max_size=30), st.integers(0, len(PROGRAM)))
def test_a_damaged_file_is_read_or_rejected(changes, length):
    damaged = bytearray(PROGRAM)
    for offset, value in changes:
        damaged[offset] = value
    for content in (damaged, damaged[:length]):
        with suppress(elf.NotElf):
            reader = elf.Reader(io.BytesIO(content))
            assert reader.summary().bits in (32, 64)
            assert all(name.startswith("cl") for name in reader.symbols().imported)
