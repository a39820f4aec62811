"""Files of weights, put together byte by byte."""

import io
import json
import struct
import zipfile


def archive(members, compression=zipfile.ZIP_STORED):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w", compression) as file:
        for name, data in members.items():
            file.writestr(f"any name/{name}", data)
    return contents.getvalue()


def pushed(value):
    """The opcodes that push a small value, less those that would number it."""
    if isinstance(value, tuple):
        return b"(" + b"".join(map(pushed, value)) + b"t"
    if isinstance(value, str):
        return b"U" + bytes([len(value)]) + value.encode()
    return value if isinstance(value, bytes) else b"\x8a\x08" + struct.pack("<q", value)


def tensor(count=4, offset=0, sizes=(4,), strides=(1,)):
    storage = pushed(("storage", b"ctorch\nFloatStorage\n", "0", "cpu", count)) + b"Q"
    return b"ctorch._utils\n_rebuild_tensor\n" + pushed((storage, offset, sizes, strides)) + b"R"


def pth(opcodes, data=bytes(16), **options):
    return archive({"data.pkl": b"\x80\x02" + opcodes + b".", "data/0": data}, **options)


def named(value):
    return b"}" + pushed("norm.bias") + value + b"s"


def safetensors(length, header):
    return struct.pack("<Q", length) + header


def under(entry, contents):
    """A safetensors file with all its tensors moved under an entry."""
    start = 8 + struct.unpack("<Q", contents[:8])[0]
    tensors = json.loads(contents[8:start])
    tensors.pop("__metadata__", None)
    header = json.dumps({f"{entry}.{name}": each for name, each in tensors.items()}).encode()
    return safetensors(len(header), header) + contents[start:]


def read_entries(path):
    """A safetensors file's tensors: for each name its type, its shape and its bytes."""
    contents = path.read_bytes()
    start = 8 + struct.unpack("<Q", contents[:8])[0]
    header = json.loads(contents[8:start])
    header.pop("__metadata__", None)
    return {
        name: (entry["dtype"], entry["shape"], contents[start:][slice(*entry["data_offsets"])])
        for name, entry in header.items()
    }


def write_entries(path, entries):
    header, data = {}, b""
    for name, (dtype, shape, contents) in entries.items():
        offsets = [len(data), len(data) + len(contents)]
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": offsets}
        data += contents
    text = json.dumps(header).encode()
    path.write_bytes(safetensors(len(text), text) + data)
