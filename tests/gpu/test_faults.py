"""Each patch in faults/ is built into a module of its own, and the checks that the sound module
passes must fail on it. A patch that no longer applies fails the build."""

import json
import re
import subprocess

import pytest

from harness import ROOT, sets
from simulated import BUILD, ON_TRUST, SIMULATORS, assert_agrees_with_ref, forget, use_module

IN_OPS = {"swapped_strides": "conv .* of F32", "missing_barrier": "gate_backward"}
IN_TRAINING = {
    "missing_stream_wait": "step loss",
    "missing_synchronisation": "diverged at step 1",
    "frozen_rate": "step loss",
    "wait_in_capture": "cudaStreamSynchronize during a capture",
    "host_read": "SEGV|assert -11 ",
}


def test_every_patch_has_a_test():
    assert {path.stem for path in (ROOT / "tests/gpu/faults").iterdir()} == {*IN_OPS, *IN_TRAINING}


@pytest.mark.parametrize("fault", IN_OPS)
def test_conformance_catches(stoker, fault):
    use_module(stoker, SIMULATORS / fault)
    done = subprocess.run(
        [BUILD / "tests/test_ops", "cuda"], env=stoker.environment, capture_output=True, check=False
    )
    assert done.returncode != 0
    assert re.search(IN_OPS[fault].encode(), done.stderr)


@pytest.mark.parametrize("fault", IN_TRAINING)
def test_training_catches(stoker, fault):
    use_module(stoker, SIMULATORS / fault)
    with pytest.raises(AssertionError, match=IN_TRAINING[fault]):
        assert_agrees_with_ref(stoker, *ON_TRUST)


@pytest.mark.parametrize("fault", IN_OPS)
def test_the_self_check_catches(stoker, fault):
    use_module(stoker, SIMULATORS / fault)
    forget(stoker)
    layers = [{"type": "conv", "out": 8}, {"type": "squeeze_excite"}, {"type": "flatten"}]
    words = sets(
        f"model.layers={json.dumps([*layers, {'type': 'linear'}])}", "runtime.precision=f32"
    )
    said = stoker("train", "tiny.json", *words, status=2).stderr
    assert re.search(rf"fails its self-check at layer \S+ \({IN_OPS[fault]}", said), said
