"""--help, the man page, the generated pages, and completion in real shells."""

import re
import shutil
import subprocess

import pytest

from harness import PROGRAM, ROOT
from terminal import Terminal


def commands_of(stoker):
    commands = re.findall(r"^  ([a-z-]+) ", stoker("--help").stdout, re.M)
    assert {"train", "resume", "replay", "bench", "demo", "check"} <= set(commands)
    return commands


def options_of(stoker, command):
    return re.findall(r"^  (-[a-z-]+)", stoker(command, "--help").stdout, re.M)


def need(program):
    if not shutil.which(program):
        pytest.skip(f"there is no {program}")


@pytest.mark.parametrize(
    ("page", "command"), [("experiment-keys", "schema"), ("commands", "manual")]
)
def test_a_reference_page_is_current(stoker, page, command):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert stoker(command, "--markdown").stdout == text, "`./dev fixtures` writes it again"


def test_the_example_of_the_keys_is_real(stoker):
    said = stoker("check", "shapes", "--set", "optimizer.lr=-1", status=2).stderr
    assert f"optimizer.lr=-1\n{said}```" in (ROOT / "docs/experiment-keys.md").read_text()


def test_help_is_plain_and_fits_80_columns(stoker):
    for words in [["help"]] + [["help", command] for command in commands_of(stoker)]:
        text = stoker(*words).stdout
        assert max(map(len, text.splitlines())) <= 80, text
        assert "](" not in text
    assert stoker("help", "ctl").stdout == stoker("ctl", "--help").stdout
    assert stoker("--help", "--json").stdout == stoker("help").stdout
    assert 'did you mean "train"' in stoker("help", "trian", status=2).stderr


def test_the_man_page_is_sound_and_whole(stoker):
    need("groff")
    words = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    done = subprocess.run(words, input=stoker("manual").stdout, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "](" not in done.stdout
    for command in commands_of(stoker):
        for term in [f"stoker {command}", *options_of(stoker, command)]:
            assert re.search(rf"^ {{7}}{term}\s", done.stdout, re.M), term


def test_bash_offers_just_the_options_that_help_lists(stoker):
    script = stoker("completion", "bash").stdout + "COMP_CWORD=2\n"
    commands = commands_of(stoker)
    for command in commands:
        script += f'COMP_WORDS=(stoker {command} -); _stoker; echo "${{COMPREPLY[*]}}"\n'
    lines = subprocess.check_output(["bash", "-u"], input=script, text=True).splitlines()
    assert [line.split() for line in lines] == [options_of(stoker, each) for each in commands]


# What is typed, with Tab as it is pressed, and the words that the program then gets.
TYPED = [
    ("rep\t", "replay"),
    ("train fashion-b\t", "train fashion-best"),
    ("train tin\t", "train tiny.json"),
    ("train my\t", "train my|own.json"),
    ("train --stop\t", "train --stop-at"),
    ("train --stop-at 5 omni\t", "train --stop-at 5 omniglot"),
    ("train --device r\t", "train --device ref"),
    ("train --device=r\t", "train --device=ref"),
    ("train --set optimizer.cl\t3", "train --set optimizer.clip_norm=3"),
    ("train --set model.arch=resnet3\t", "train --set model.arch=resnet34"),
    (
        "train --set seed=1 --set optimizer.type=mu\t",
        "train --set seed=1 --set optimizer.type=muon",
    ),
    ("train --device cuda:0 omni\t", "train --device cuda:0 omniglot"),
    ("train --set model.weights=hf://a/b omni\t", "train --set model.weights=hf://a/b omniglot"),
    ("train --set data.path=tr\tx", "train --set data.path=trained/x"),
    ("train --set optimizer.type=t\t", "train --set optimizer.type=t"),
    ("resume t\tx", "resume trained/x"),
    ("ctl trained pa\t", "ctl trained pause"),
    ("predict a b tin\t", "predict a b tiny.json"),
    ("eval --protocol cu\t", "eval --protocol cuhk03"),
    ("export a -o sm\t", "export a -o small.json"),
]

SHELLS = {
    "bash": ("bash --norc", "source <({} completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -u -D; source <({} completion zsh)"),
    "zsh on demand": (
        "zsh -f",
        "{} completion zsh >_stoker; fpath+=($PWD); autoload compinit; compinit -u -D",
    ),
}


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(stoker, name):
    shell, loading = SHELLS[name]
    need(shell.split()[0])
    (stoker.folder / "trained").mkdir()
    (stoker.folder / "my own.json").touch()
    terminal = Terminal(stoker, width=200)
    try:
        terminal.send(f"PS1=re'ady ' exec {shell}\n")
        terminal.expect("ready ")
        terminal.send(loading.format(PROGRAM) + "\n")
        terminal.send('stoker() { echo "got ${@// /|}."; echo "that was $((n += 1))."; }\n')
        for number, (keys, words) in enumerate(TYPED, 1):
            terminal.send(f"stoker {keys}\n")
            terminal.expect(f"that was {number}.")
            assert f"got {words}." in terminal.text()
    finally:
        terminal.hang_up()


def test_another_shell_is_refused(stoker):
    assert '"fish" is not bash or zsh' in stoker("completion", "fish", status=2).stderr
