"""What `stoker study --slurm` does before Slurm has a say. tests/slurm has the rest."""

import pytest

from harness import sets

STUDY = ("study", "tiny.json", "--seeds", 2, "--out", "study")


@pytest.fixture(autouse=True)
def _hide_sbatch(stoker):
    """This machine may be a real cluster's login node."""
    stoker.environment["PATH"] = str(stoker.folder)


def test_with_no_sbatch_the_study_is_kept(stoker):
    said = stoker(*STUDY, "--slurm", status=2).stderr
    assert "there is no sbatch" in said
    assert "stoker study --resume --slurm --out study" in said
    assert stoker.json("resume", "study")["settings"][0]["state"] == "done"


@pytest.mark.parametrize(
    "needs",
    [
        ("runtime.device=cuda:3", "runtime.precision=bf16"),
        (
            'model={"arch":"resnet20"}',
            "data.size=1024",
            "data.mean=0.5",
            "data.std=0.5",
            "data.limit=null",
            "train.batch_size=4096",
        ),
    ],
    ids=["GPU", "memory"],
)
def test_the_login_node_need_not_be_able_to_train(stoker, needs):
    stoker(*STUDY, *sets(*needs), status=2)
    assert not (stoker.folder / "study").exists()
    assert "there is no sbatch" in stoker(*STUDY, *sets(*needs), "--slurm", status=2).stderr
    assert (stoker.folder / "study/slurm.sh").exists()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("--slurm", "--device", "cuda:x"), "is not auto, cpu, cuda"),
        (("--slurm", "--data", "missing"), "missing"),
        (("--slurm", "--detach"), "cannot both be given"),
        (("--sbatch", "--time=2"), "--sbatch goes with --slurm"),
    ],
)
def test_a_mistake_leaves_nothing(stoker, words, complaint):
    assert complaint in stoker(*STUDY, *words, status=2).stderr
    assert not (stoker.folder / "study").exists()


def test_a_paused_study_is_not_submitted(stoker):
    stoker(*STUDY, "--slurm", status=2)
    stoker("ctl", "study", "pause")
    assert "paused; add --resume" in stoker(*STUDY, "--slurm", status=2).stderr


def test_an_open_quote_is_refused(stoker):
    assert "' is not closed" in stoker(*STUDY, "--slurm", "--sbatch", "-J it's", status=2).stderr


def test_a_users_own_script_is_not_replaced(stoker):
    script = stoker.folder / "study/slurm.sh"
    script.parent.mkdir()
    script.write_text("mine")
    assert "slurm.sh" in stoker(*STUDY, "--slurm", status=2).stderr
    assert script.read_text() == "mine"


def test_a_submitted_study_is_not_resumed_on_the_login_node(stoker):
    stoker(*STUDY, "--slurm", status=2)
    assert "`stoker study --slurm --resume --out study`" in stoker("ctl", "study", "resume").stdout
