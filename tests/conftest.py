import os

import pytest

pytest.register_assert_rewrite("harness", "simulated", "studying", "terminal")

from harness import FACTS, TINY, Stoker, write_json  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def share_verdicts(tmp_path_factory):
    if os.environ.get("CUDA_VISIBLE_DEVICES"):
        Stoker.verdicts = tmp_path_factory.mktemp("verdicts")


@pytest.fixture
def stoker(tmp_path):
    """The program, in a folder of its own that holds tiny.json and small.json."""
    write_json(tmp_path / "small.json", FACTS["experiment"])
    write_json(tmp_path / "tiny.json", TINY)
    program = Stoker(tmp_path)
    yield program
    program.end_processes()


@pytest.fixture(scope="session")
def untouched(tmp_path_factory):
    """tiny.json, trained with nobody looking."""
    program = Stoker(tmp_path_factory.mktemp("untouched"))
    write_json(program.folder / "tiny.json", TINY)
    return program.train()
