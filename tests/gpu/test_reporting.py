"""`stoker selftest`, which is also how the simulated GPU gets the whole conformance suite."""

import re
import subprocess

from simulated import forget


def test_a_sound_gpu_passes_everything(stoker):
    forget(stoker)
    process = stoker.start("selftest", "tiny.json", stderr=subprocess.STDOUT)
    said = process.communicate()[0]
    assert process.returncode == 0, said
    report = (stoker.folder / "stoker-selftest.txt").read_text()
    assert said.startswith(report)
    for line in (
        "GPU +simulated H100, one of 1, .*driver 580.0",
        "/libcudnn.so.9",
        *(f"products, {precision} +passed" for precision in ("f32", "bf16", "f16", "tf32")),
        r"tiny.json +passed: [\d,]+ images/s at batch 16 in bf16",
        r"self-check: .* \d+ new op",
        r"2[23] passed, 0 failed",
    ):
        assert re.search(line, report), report


def test_a_fault_is_in_the_report(stoker):
    forget(stoker)
    stoker.environment |= {"SIM_BAD_ENGINE": "-1", "SIM_ENGINE_FAULT": "1"}
    stoker("selftest", "tiny.json", "--only", "speed", "-o", "report", status=1)
    report = (stoker.folder / "report").read_text()
    assert re.search("tiny.json +FAILED\n.*fails its self-check at layer stem", report), report
    assert report.endswith("0 passed, 1 failed, 0 skipped.\n")
