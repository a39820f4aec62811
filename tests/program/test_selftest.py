"""`stoker selftest` on the CPU."""

import re

from harness import IS_SANITIZED


def test_it_tests_times_and_reports(stoker):
    only = ("--only", "speed") * IS_SANITIZED  # which has the suite's own program for the rest
    said = stoker("selftest", "tiny.json", *only).stdout
    report = (stoker.folder / "stoker-selftest.txt").read_text()
    assert said.startswith(report)
    assert re.search(r"tiny.json +passed: [\d,]+ images/s at batch 16", report)
    assert IS_SANITIZED or re.search(
        r"MPI, 1 rank +skipped.*products, f32 +passed", report, re.DOTALL
    )
    stoker("selftest", "--only", "sums")
    assert (
        (stoker.folder / "stoker-selftest.txt")
        .read_text()
        .endswith("0 passed, 0 failed, 1 skipped.\n")
    )


def test_it_refuses_before_it_begins(stoker):
    before = (stoker.folder / "tiny.json").read_text()
    for words, says in (
        (("-o", "tiny.json"), "tiny.json"),
        (("--only", "all"), "not ops, sums or speed"),
        (("tiny.json", "--only", "ops"), "only for timing"),
        (("--device", "ref"), "tested against"),
        (("absent.json",), "absent.json"),
    ):
        assert says in stoker("selftest", *words, status=2).stderr
    assert (stoker.folder / "tiny.json").read_text() == before
    assert not (stoker.folder / "stoker-selftest.txt").exists()
