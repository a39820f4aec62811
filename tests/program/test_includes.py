"""The include check passes the tree, and catches each kind of fault planted in a copy."""

import shutil

import pytest

import includes
from harness import ROOT


def test_the_tree_is_sound():
    assert list(includes.faults(ROOT)) == []


@pytest.mark.parametrize(
    ("file", "header", "words"),
    [
        ("src/base/text.c", '"tensor/tensor.h"', "base does not use tensor"),
        ("src/state/state.h", "<protocol/event.h>", "state does not use protocol"),
        ("src/protocol/event.h", '"ops/backend.h"', "protocol does not use ops"),
        ("ui/app.c", '"train/trainer.h"', "ui does not use train"),
        ("src/graph/plan.c", '"backends/cpu/cpu.h"', "graph does not use cpu"),
        ("src/base/text.c", '"../protocol/event.h"', "no part's header"),
        ("src/engine/loop.c", "<curses.h>", "belongs in ui"),
        ("ui/views/runs.c", "<spawn.h>", "belongs in src/proof or src/remote"),
        ("src/train/store.c", "<oneapi/dnnl/dnnl.h>", "belongs in src/backends"),
        ("src/stray.c", "<stdio.h>", "belongs to no part"),
    ],
)
def test_a_planted_fault_is_caught(tmp_path, file, header, words):
    for folder in ("kernels", "src", "ui"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "CMakeLists.txt", tmp_path)
    with (tmp_path / file).open("a") as source:
        source.write(f"#include {header}\n")
    (fault,) = includes.faults(tmp_path)
    assert fault.startswith(file)
    assert words in fault
