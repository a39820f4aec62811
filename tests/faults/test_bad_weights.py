"""Files that are not the weights that they claim to be."""

import gzip
import os
import pickle
import struct

import pytest

from harness import SAVED, cap_memory, sets
from weights import archive, named, pth, pushed, safetensors, tensor

PLAIN = (SAVED / "plain.pth").read_bytes()

HUGE = b'{"a":{"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]}}'
RARE = b'{"norm.bias":{"dtype":"F8_E4M3","shape":[4],"data_offsets":[0,4]}}'
CASES = {
    "empty": (b"", "truncated"),
    "page": (b"\xef\xbb\xbf\r\n<!DOCTYPE html><title>404</title>", "an HTML or XML page"),
    "json": (b'{"data":{"error":"no"}}', "JSON text"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a Git LFS pointer"),
    "gzip": (gzip.compress(PLAIN), "gzip"),
    "bare pickle": (pickle.dumps({"weights": [1, 2]}), "a pickle that torch.save did not write"),
    "other zip": (archive({"w.npy": b""}), "it has no data.pkl"),
    "cut zip": (PLAIN[:-100], "truncated"),
    "long header": (safetensors(99_000_000, b"{}"), "truncated"),
    "rare type": (safetensors(len(RARE), RARE) + bytes(4), "norm.bias is of a type or rank"),
    "complaint": (b"Not Found", "a server's error message"),
    "huge tensor": (safetensors(len(HUGE), HUGE), "truncated"),
    "huge storage": (pth(named(tensor(count=2**40))), "claims a storage of"),
    "huge shape": (pth(named(tensor(sizes=(2**31 - 1,) * 3, strides=(1,) * 3))), "overruns"),
    "huge stride": (pth(named(tensor(strides=(2**62,)))), "overruns"),
    "late offset": (pth(named(tensor(offset=1))), "overruns"),
    "negative stride": (pth(named(tensor(offset=3, strides=(-1,)))), "sizes and strides"),
    "no storage": (archive({"data.pkl": named(tensor()) + b"."}), "lacks data/0"),
    "huge string": (pth(b"\x8d" + struct.pack("<Q", 2**60)), "truncated"),
    "huge memo": (pth(b"Nr\xff\xff\xff\x7f"), "out of order"),
    "no tensors": (pth(b"}"), "holds no tensors"),
    "big-endian": (archive({"data.pkl": b"}.", "byteorder": b"big"}), "big-endian"),
    "not finite": (pth(named(tensor()), struct.pack("4f", 0, 0, float("nan"), 0)), "not finite"),
}


@pytest.mark.parametrize("case", CASES)
def test_each_is_refused_for_what_it_is_in_little_memory(stoker, case):
    contents, words = CASES[case]
    (stoker.folder / "bad.pth").write_bytes(contents)
    settings = sets("model.weights=bad.pth", "runtime.threads=1")
    message = stoker("train", "small.json", *settings, status=2, preexec_fn=cap_memory).stderr
    assert "bad.pth: " in message
    assert words in message
    assert not (stoker.folder / "runs").exists()


def test_a_rare_tensor_that_is_not_wanted_does_no_harm(stoker):
    header = RARE.replace(b"norm.bias", b"extra")[:-1]
    header += b',"norm.bias":{"dtype":"F32","shape":[4],"data_offsets":[4,20]}}'
    (stoker.folder / "w").write_bytes(safetensors(len(header), header) + bytes(20))
    assert "not used (1): extra" in (stoker.start_from("w").path / "log.txt").read_text()


def test_the_key_that_is_advised_holds_most_of_the_model(stoker):
    names = ("a.norm.weight", "b.norm.bias", "b.norm.running_var")
    entries = b"".join(pushed(name) + tensor() + b"s" for name in names)
    (stoker.folder / "w.pth").write_bytes(pth(b"}" + entries))
    done = stoker("check", "small.json", *sets("model.weights=w.pth"), status=2)
    assert "try ?key=b." in done.stderr


def test_nothing_in_a_pickle_is_executed(stoker):
    call = b"c" + os.system.__module__.encode() + b"\nsystem\n" + pushed(("touch ran",)) + b"R"
    (stoker.folder / "w.pth").write_bytes(pth(named(tensor()) + pushed("x") + call + b"s"))
    assert [each["name"] for each in stoker.json("inspect", "w.pth")["tensors"]] == ["norm.bias"]
    assert not (stoker.folder / "ran").exists()


def test_python_2s_ordered_dict_a_stride_of_zero_and_a_dictionary_that_holds_itself(stoker):
    pairs = pushed(((("norm.bias", tensor(offset=2, strides=(0,))),),))
    state = b"ccollections\nOrderedDict\n" + pairs + b"Rq\1" + pushed("self") + b"h\1s"
    (stoker.folder / "w.pth").write_bytes(pth(state, struct.pack("4f", 1, 2, 3, 4)))
    assert stoker.start_from("w.pth").tensors(0)["model.norm.bias"] == struct.pack("4f", 3, 3, 3, 3)
