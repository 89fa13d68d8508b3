from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.gpuhost.opencl.plugins.module_utils.binding.mentions import HEAD, Mentions

PIECES = st.lists(st.sampled_from([b"NVIDIA", b"nvidia", b" ", b"H1", b"00", b"H100", b"\xff", b"\0"]))


@given(PIECES, st.booleans())
def test_a_name_is_found_however_the_output_is_cut(pieces, known):
    mentions = Mentions(["Nvidia H100"] if known else [])
    for piece in pieces:
        mentions.feed(piece)
    assert mentions.of("NVIDIA H100") == (b"nvidia h100" in b"".join(pieces).lower())


def test_past_the_beginning_only_a_known_name_can_be_answered_for():
    mentions = Mentions(["known", "absent"])
    for piece in (b"." * HEAD, b"kno", b"wn other"):
        mentions.feed(piece)
    assert [mentions.of(name) for name in ("known", "absent", "other", "")] == [True, False, None, None]
