"""Reaching a run from other processes: `ctl`, `attach`, and the socket under them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from harness import (
    ENDLESS,
    IS_SANITIZED,
    PATIENCE,
    STEPS,
    TINY,
    Run,
    command,
    own_memory,
    sets,
    wait_until,
    write_json,
)


@pytest.fixture
def live(stoker):
    stoker.train("--detach", *ENDLESS, *sets("runtime.threads=1"))
    return stoker.run


def ctl(stoker, line, **options):
    return stoker("ctl", "run", *line.split(), **options)


def status(stoker):
    return json.loads(ctl(stoker, "status").stdout)


def test_each_command_is_answered_when_it_is_done_and_the_run_replays(stoker, live):
    step = stoker.json("ctl", "run", "pause")["step"]
    assert {"state": "paused", "live": True, "step": step}.items() <= status(stoker).items()
    assert f"saved step {step}" in ctl(stoker, "checkpoint").stdout
    assert live.checkpoint(step).exists()
    assert f"val at step {step}" in ctl(stoker, "eval").stdout
    assert ctl(stoker, "lr-find").stdout.strip() in (live.path / "log.txt").read_text()
    assert "the effective learning rate was" in ctl(stoker, "set optimizer.lr 0.003").stdout
    assert "seed" in ctl(stoker, "set seed 3", status=2).stderr
    assert "did you mean" in ctl(stoker, "puase", status=2).stderr
    assert not stoker.json("ctl", "run", "cancel", status=2)["accepted"]
    ctl(stoker, "step 3")
    assert {"state": "paused", "step": step + 3}.items() <= status(stoker).items()
    assert ctl(stoker, "stop").stdout.endswith(f"stopped at step {step + 3}\n")
    assert not status(stoker)["live"]
    assert "stoker resume run" in ctl(stoker, "pause", status=2).stderr
    assert live.experiment["steering"] == [{"step": step, "do": "set optimizer.lr 0.003"}]
    assert stoker.json("replay", "run")["result"] == "identical"
    assert "status" not in [record["command"] for record in live.records("command")]


def test_a_script_attaches_with_all_history_holds_and_only_detaches(stoker, live):
    live.wait_for_step(3)
    at = stoker.json("ctl", "run", "pause")["step"] + 500
    script = 'expect "PAUSED"\nkey z\nkey Home\nexpect "step 1  loss"\nkey Esc\nkey p\n'
    script += f"wait step {at}\n{command('set optimizer.lr 0.003')}wait event command"
    assert "it continues" in stoker("attach", "run", script=script).stdout
    live.wait_for_step(at + 5)
    assert live.experiment["steering"][0]["step"] == at
    assert "line 1" in stoker("attach", "run", script='expect "Unicorn"', status=1).stderr
    stoker("attach", "run", script='key q\nkey y\nwait state stopped\nexpect "STOPPED"')


def test_a_pause_ends_with_its_last_watcher_unless_a_script_made_it(stoker, live):
    stoker("attach", "run", script="key p\nwait state paused")
    wait_until(lambda: status(stoker)["state"] != "paused", "training")
    ctl(stoker, "pause")
    stoker("attach", "run", script=command("step") + "wait event step")
    assert status(stoker)["state"] == "paused"


def test_a_plain_log_keeps_nobody_waiting(stoker, live):
    watcher = stoker.start("attach", "run")
    assert "attached to run" in watcher.stdout.readline()
    ctl(stoker, "set optimizer.lr 1e30")
    assert "run: diverged" in watcher.communicate(timeout=PATIENCE)[0]
    assert watcher.returncode == 1


def test_a_folder_that_is_moved_does_not_come_back(stoker, live):
    live.path.rename(stoker.folder / "moved")
    stoker("ctl", "moved", "eval")
    stoker("ctl", "moved", "set", "optimizer.lr", 0.003)
    stoker("ctl", "moved", "stop")
    assert not live.path.exists()
    assert stoker.json("replay", "moved")["result"] == "identical"


def test_several_watch_at_once(stoker, live):
    watchers = [stoker.start("attach", "run") for _ in range(3)]
    for watcher in watchers:
        assert "attached to run" in watcher.stdout.readline()
    ctl(stoker, "stop")
    for watcher in watchers:
        assert "run: stopped at step" in watcher.communicate(timeout=PATIENCE)[0]


def test_clients_that_stall_or_babble_harm_nothing(stoker, live):
    stalled, silent = live.connect(b"watch\n"), live.connect()
    for said in (b"\xff\0\n", b"x" * 5000, b"watch\nwait 9 9\n", b"pau", b"watch\nwait 1 0\n"):
        live.connect(said).close()
    assert not json.loads(live.connect(b"dance\n").makefile().readline())["accepted"]
    flood = live.connect(b"watch\n" + b"exhibit\n" * 5000)
    live.wait_for_step(status(stoker)["step"] + 50)
    ctl(stoker, "stop")
    assert stoker.json("replay", "run")["result"] == "identical"
    for client in (stalled, silent, flood):
        client.close()


def test_another_user_is_not_served(stoker, live):
    if os.geteuid() != 0:
        pytest.skip("it takes root to be another user")
    code = "import os, socket, sys; os.setuid(int(sys.argv[2])); "
    code += "s = socket.socket(socket.AF_UNIX); s.connect('\\0' + sys.argv[1]); "
    code += "s.sendall(b'pause\\n'); assert s.recv(9)"
    words = [sys.executable, "-c", code, live.address()[1:]]
    options = {"cwd": "/", "capture_output": True, "text": True}
    stranger = subprocess.run([*words, "65534"], check=False, **options)
    assert re.search("AssertionError|ConnectionResetError|BrokenPipeError", stranger.stderr)
    assert not live.records("command")
    subprocess.run([*words, "0"], check=True, **options)


def test_a_long_path_is_no_matter_and_a_copy_is_not_the_run(stoker):
    out = "/".join(["long" * 40] * 3)
    stoker.train("--detach", *ENDLESS, out=out)
    stoker("ctl", out, "pause")
    shutil.copytree(stoker.folder / out, stoker.run.path, symlinks=True)
    assert "the run is stopped" in ctl(stoker, "resume", status=2).stderr
    stoker("ctl", out, "stop")


def test_a_run_on_another_machine_is_followed_read_only(stoker, live):
    (live.path / ".lock").write_text("process 1 on elsewhere\n")
    at = len(live.records("step")) + 30
    script = f'expect "read-only"\nwait step {at}\nkey p\nexpect "only its owner"\nkey q'
    stoker("attach", "run", script=script)
    assert "on the machine that trains it" in ctl(stoker, "pause", status=2).stderr
    assert not live.records("command")


def test_a_watcher_sees_a_killed_run_end(stoker, live):
    watcher = stoker.start("attach", "run")
    watcher.stdout.readline()
    os.kill(live.owner(), signal.SIGKILL)
    assert "run: stopped at step" in watcher.communicate(timeout=PATIENCE)[0]


def test_a_divergence_waits_for_a_watcher(stoker, live):
    script = command("set optimizer.lr 1e30") + 'wait state diverged\nexpect "rewinds"\n'
    stoker("attach", "run", script=script)
    wait_until(lambda: not status(stoker)["live"], "the end")
    stoker("attach", "run", script='expect "DIVERGED"\nexpect not "rewinds"\nexpect "not finite"')


def test_a_finished_run_opens_in_every_view(stoker, untouched):
    shutil.copytree(untouched.path, stoker.run.path, symlinks=True)
    views = {1: f"{STEPS} of {STEPS}", 2: "Confusion", 4: "latest", 5: "classifier", 7: "done at"}
    script = "".join(f'key {key}\nexpect "{words}"\n' for key, words in views.items())
    stoker("attach", "run", script=script + 'key p\nexpect "the run is over"')
    shutil.rmtree(stoker.run.path / "views")
    stoker("attach", "run", script='key 2\nexpect "Confusion"')
    assert Run(stoker.run.path).result() == untouched.result()


def test_a_command_that_is_not_utf_8_leaves_the_records_readable(stoker, live):
    refusal = stoker.json("ctl", "run", "set", os.fsdecode(b"a\xff"), 1, status=2)
    assert r"a\xff: unknown key" in refusal["answer"]
    assert [record["command"] for record in live.records("command")] == [r"set a\xff 1"]


@pytest.mark.skipif(IS_SANITIZED, reason="a sanitizer keeps what is freed")
def test_a_change_keeps_no_copy_of_the_steering_before_it(stoker):
    later = [{"step": 1000000, "do": "status"}] * 5000  # 80 kB a copy
    write_json(stoker.folder / "tiny.json", TINY | {"steering": later})
    stoker.train("--detach", *ENDLESS, *sets("runtime.threads=1"))
    ctl(stoker, "pause")

    def memory_after(changes):
        for _ in range(changes):
            ctl(stoker, "set optimizer.lr 0.01")
        return own_memory(stoker.run.owner())

    before = memory_after(5)
    assert memory_after(50) - before < 1_000_000
