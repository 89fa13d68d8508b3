import pytest

from ansible_collections.gpuhost.opencl.plugins.module_utils.model import codec
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.profile import Crossing, Profile
from ansible_collections.gpuhost.opencl.plugins.module_utils.model.proof import Proof


@pytest.mark.parametrize("kind", [Proof, Profile])
def test_the_result_of_a_module_that_died_loads(kind):
    assert codec.load(kind, {"failed": True, "msg": "MODULE FAILURE", "rc": 137}) == kind()


def test_a_key_may_be_a_keyword():
    data = codec.dump(Profile(crossings=[Crossing("decode", "host")]))
    assert data["crossings"][0]["from"] == "decode"
    assert codec.load(Profile, data).crossings == [Crossing("decode", "host")]
