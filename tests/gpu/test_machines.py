"""Machines on which something is missing or wrong, and the gauges."""

import re
import shutil

import pytest

from harness import ENDLESS, sets, write_photos
from simulated import BUILD, ON_TRUST, SIMULATORS, use_module
from studying import Study
from terminal import Terminal

MODULE = "libstoker-cuda.so"


def assert_refused(stoker, *words, says):
    message = stoker("train", "tiny.json", *words, status=2).stderr
    assert re.search(says, message), message
    assert "--device cpu" in message
    assert not (stoker.folder / "runs").exists()
    return message


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"SIM_DEVICES": "0"}, "the driver finds none"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "CUDA_VISIBLE_DEVICES"),
        ({"CUDA_VISIBLE_DEVICES": "-1"}, "CUDA_VISIBLE_DEVICES"),
    ],
)
def test_with_no_gpu_auto_takes_the_cpu(stoker, machine, reason):
    stoker.environment |= machine
    assert_refused(stoker, "--device", "cuda", says=f"no GPU: {reason}")
    assert stoker.train("--stop-at", 0).summary["device"] == "cpu"


@pytest.mark.parametrize(
    ("machine", "says"),
    [
        ({"SIM_DRIVER": "11040"}, r"driver is too old: it runs CUDA 11\.4"),
        ({"SIM_CAPABILITY": "61"}, r"compute capability 6\.1"),
        ({"SIM_MEMORY": "1e6"}, "out of memory"),
        ({"SIM_MEMORY": "3e8"}, "no batch size would fit"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_an_error_even_for_auto(stoker, machine, says):
    stoker.environment |= machine
    assert_refused(stoker, says=says)
    assert stoker.train("--stop-at", 0, "--device", "cpu").summary["device"] == "cpu"


def test_device_numbers(stoker):
    stoker.environment["SIM_DEVICES"] = "2"
    assert_refused(stoker, "--device", "cuda:2", says="no cuda:2: the last GPU is cuda:1")
    run = stoker.train("--device", "cuda:1", "--stop-at", 1)
    stoker("resume", "run", "--stop-at", 2)
    assert run.summary["device"] == "cuda:1"


def test_a_study_has_a_trial_on_each_gpu(stoker):
    stoker.environment["SIM_DEVICES"] = "3"
    study = Study(stoker).run("--seeds", 3, *sets("train.epochs=1"))
    devices = [study.trial(number).summary["device"] for number in (1, 2, 3)]
    assert devices == ["cuda", "cuda:1", "cuda:2"]


def test_an_older_gpu_trains_in_f16(stoker):
    stoker.environment["SIM_CAPABILITY"] = "75"
    assert stoker.train("--stop-at", 2).summary["precision"] == "f16"
    for precision in ("bf16", "tf32"):
        refusal = stoker("train", "tiny.json", *sets(f"runtime.precision={precision}"), status=2)
        assert "compute capability 8.0" in refusal.stderr
    assert "f16 needs a GPU" in stoker("resume", "run", "--device", "cpu", status=2).stderr


@pytest.mark.parametrize(
    ("batch", "says"), [(512, r"needs [\d.]+ GB .* has 3\.6 GB"), (4096, r"limit of 2\^31")]
)
def test_too_little_memory_names_a_batch_that_fits(stoker, batch, says):
    stoker.environment["SIM_MEMORY"] = "4.04e9"
    model = sets('model={"arch": "resnet18"}', "data.size=224", "data.limit=null") + ON_TRUST
    message = assert_refused(stoker, *model, *sets(f"train.batch_size={batch}"), says=says)
    fits = int(re.search(r"train.batch_size (\d+) would fit", message)[1])
    stoker("check", "tiny.json", *model, *sets(f"train.batch_size={fits}"))
    stoker("check", "tiny.json", *model, *sets(f"train.batch_size={2 * fits}"), status=2)


def test_memory_that_another_process_takes(stoker):
    stoker.environment["SIM_STOLEN"] = "80e9"
    said = stoker("train", "tiny.json", status=1).stderr
    assert "--device cpu" in said
    assert "would fit" not in said


def use_altered_module(stoker, old, new):
    """The real module, not the simulated one."""
    contents = (BUILD / MODULE).read_bytes()
    assert old in contents
    (stoker.folder / MODULE).write_bytes(contents.replace(old, new))
    use_module(stoker, stoker.folder)


def test_a_module_from_another_build(stoker):
    own = re.search(rb'"(\w{40})"', (BUILD / "interface_hash.c").read_bytes())[1]
    use_altered_module(stoker, own, b"0" * 40)
    assert_refused(stoker, says="from another build")


def test_the_real_runtime_refuses_a_driver_that_is_none(stoker):
    use_module(stoker, BUILD)
    assert_refused(stoker, says="driver")


def test_a_program_without_its_module(stoker):
    shutil.copy(BUILD / "stoker", stoker.folder / "alone")
    stoker.wrapper = ["sh", "-c", 'exec ./alone "$@"']
    stoker.environment["LD_LIBRARY_PATH"] = str(SIMULATORS / "driver")
    assert_refused(stoker, says="build again with the CUDA toolkit")


@pytest.mark.parametrize(
    ("width", "device", "gauges"),
    [
        (80, "cuda", "GPU 97%  12.3/80 GB  61°C  412 W"),
        (160, "cuda", "GPU      97%  12.3/80 GB  61°C  412 W"),
        (80, "cuda:1", "GPU 97%  12.3/80 GB  61°C      "),
    ],
)
def test_the_gauges_are_on_screen(stoker, width, device, gauges):
    terminal = Terminal(stoker, width, 40, SIM_DEVICES="2")
    terminal.start("train tiny.json --device", device, *ENDLESS)
    terminal.expect(gauges)
    assert width == 80 or "simulated H100" in terminal.text()
    terminal.send("qy")
    terminal.expect_exit(0)


def test_nvml_is_not_needed(stoker, untouched):
    stoker.environment["SIM_NVML"] = "0"
    assert stoker.train().hash == untouched.hash


def test_init_times_the_gpu_or_says_why_it_cannot(stoker):
    write_photos(stoker.folder / "photos", 6)
    assert stoker.json("init", "photos")["plan"]["machine"] == "simulated H100"
    stoker.environment["SIM_CAPABILITY"] = "61"
    said = stoker("init", "photos", "-o", "other.json").stderr
    assert re.search(r"--device cpu`, since.*compute capability 6\.1", said), said
