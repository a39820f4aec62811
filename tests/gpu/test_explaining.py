"""Grad-CAM on the simulated GPU."""

import json
from itertools import chain

import pytest

from harness import HUBS, ROOT, sets

MAPS = json.loads((ROOT / "tests/fixtures/grad-cam.json").read_text())


def map_of(stoker, model, *words):
    result = stoker.json("predict", model, HUBS / "0.png", "--explain", "why.png", *words)
    return [*chain(*result["explanation"]["map"])]


@pytest.mark.parametrize("name", ["deit", "convnextv2"])
def test_the_map_is_autograds(stoker, name):
    label, wanted = max(zip(("ant", "bee", "cat"), MAPS[name], strict=True), key=lambda p: p[1])
    got = map_of(stoker, HUBS / name, "--class", label, "--device", "cuda")
    assert max(got) == 1
    assert got == pytest.approx([*chain(*wanted)], abs=2e-3)


def test_a_gradient_passes_a_batch_norm(stoker):
    stoker.train(
        *sets('model={"arch": "resnet20", "neck": true}'), "--stop-at", 2, "--device", "cpu"
    )
    ours, refs = (map_of(stoker, "run", "--device", device) for device in ("cuda", "ref"))
    assert max(ours) == 1
    assert ours == pytest.approx(refs, abs=2e-3)
