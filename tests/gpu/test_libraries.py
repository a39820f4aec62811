"""Finding NVIDIA's libraries where pip and conda put them.

This machine's own would always be found first. So a copy of the program is made that looks for
other names, and links of those names lead to the real libraries.
"""

import re
from pathlib import Path

import pytest

from harness import PROGRAM
from simulated import BUILD

REAL = Path(re.search("CUDNN_LIBRARY:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1])
CUBLAS = Path(
    re.search("CUBLASLT_LIBRARY:FILEPATH=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
)
NCCL = BUILD / "tests/gpu/driver/libnccl.so.2"
PIP = "lib/python3.12/site-packages/nvidia"
NAMES = {"libcudnn": "libcudxx", "libcublas": "libcublxx", "libnccl": "libncxx"}


def disguised(text):
    return re.sub("|".join(NAMES), lambda found: NAMES[found[0]], text)


@pytest.fixture
def bare(stoker):
    """The program, on a machine that seems to have none of the three."""
    copy = stoker.folder / "tool/bin/stoker"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(disguised(Path(PROGRAM).read_bytes().decode("latin-1")).encode("latin-1"))
    copy.chmod(0o755)
    stoker.wrapper = ["sh", "-c", f'exec {copy} "$@"']
    return stoker


def place(folder, *libraries):
    folder.mkdir(parents=True, exist_ok=True)
    for library in libraries:
        (folder / disguised(library.name)).symlink_to(library)
    return folder


def place_cudnn(folder):
    return place(folder, *REAL.parent.glob("libcudnn*.so.9"))


def refusal(stoker):
    said = stoker("train", "tiny.json", status=2).stderr
    assert "--device cpu" in said
    return said


@pytest.mark.skipif(not NCCL.exists(), reason="the stand-in for NCCL needs MPI")
@pytest.mark.parametrize(
    ("prefix", "variable", "by_pip"),
    [
        ("my [env]", "VIRTUAL_ENV", True),
        ("conda", "CONDA_PREFIX", True),
        ("conda", "CONDA_PREFIX", False),
        ("python", "PATH", True),
        ("tool", None, True),
        (".local", None, True),
    ],
)
def test_they_are_found(bare, prefix, variable, by_pip):
    root = bare.folder / prefix
    folders = [
        root / (f"{PIP}/{name}/lib" if by_pip else "lib") for name in ("cudnn", "cublas", "nccl")
    ]
    place_cudnn(folders[0])
    place(folders[1], CUBLAS)
    place(folders[2], NCCL)
    if variable == "PATH":
        place(root / "bin", Path("/usr/bin/python3"))
        bare.environment["PATH"] += f":{root}/bin"
    elif variable:
        bare.environment[variable] = str(root)
    assert re.search(r"NCCL, 1 rank +passed", bare("selftest", "--only", "sums").stdout)


def test_each_that_is_missing_is_named(bare):
    assert re.search("cuDNN is missing: .*pip install", refusal(bare))
    bare.environment["CONDA_PREFIX"] = str(bare.folder / "conda")
    folder = place_cudnn(bare.folder / "conda/lib")
    assert re.search(f"cuBLAS is missing: the cuDNN in {folder} needs libcublxxLt", refusal(bare))
    place(folder, CUBLAS)
    assert "skipped: several GPUs need NCCL" in bare("selftest", "--only", "sums").stdout
    assert bare.train("--stop-at", 1).summary["device"] == "cuda"


def test_a_cudnn_that_lacks_a_part_is_passed_over_or_named(bare):
    folder = place_cudnn(bare.folder / "system")
    (folder / "libcudxx_heuristic.so.9").unlink()
    bare.environment["LD_LIBRARY_PATH"] += f":{folder}"
    assert f"the cuDNN in {folder} lacks libcudxx_heuristic.so.9" in refusal(bare)
    place(place_cudnn(bare.folder / ".local/lib"), CUBLAS)
    assert bare.train("--stop-at", 1).summary["device"] == "cuda"


def test_a_mix_of_versions_is_named(bare):
    folder = place_cudnn(bare.folder / ".local/lib")
    for name, version in (("libcudxx.so.9", ".19.0"), ("libcudxx_graph.so.9", ".1.0")):
        (folder / name).unlink()
        (folder / (name + version)).touch()
        (folder / name).symlink_to(name + version)
    assert "is a mix: libcudxx.so.9 is 9.19.0, and libcudxx_graph.so.9 is 9.1.0" in refusal(bare)


def test_a_part_that_does_not_load_is_named(bare):
    part = place_cudnn(bare.folder / ".local/lib") / "libcudxx_engines_precompiled.so.9"
    part.unlink()
    part.write_text("A download that was cut short.")
    assert re.search(f"is damaged, or a mix of versions .*{part.name}", refusal(bare))
