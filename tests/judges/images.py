"""Fixtures from Pillow, PyPNG and torchvision: image files, and what should become of them."""

import io
import itertools
import shutil
import struct
from pathlib import Path

import numpy as np
import png
import torch
from PIL import Image, ImageOps
from safetensors.numpy import save_file
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as tv

ORIENTATION = 0x0112
BILINEAR = Image.Resampling.BILINEAR


def photo(random, height, width):
    """Smooth colours with some noise, and an alpha channel."""
    coarse = Image.fromarray(random.integers(256, size=(3, 3, 4), dtype=np.uint8), "CMYK")
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), dtype=int)
    noisy = np.clip(smooth + random.integers(-20, 21, smooth.shape), 0, 255)
    return Image.fromarray(noisy.astype(np.uint8))


def saved(image, kind, **how):
    contents = io.BytesIO()
    image.save(contents, kind, **how)
    return contents.getvalue()


def bitmap(image, bits, compression, extra, rows, top_down=False):
    """The kinds of BMP that Pillow reads and does not write."""
    height = -image.height if top_down else image.height
    info = struct.pack("<IiiHHII16x", 40, image.width, height, 1, bits, compression, len(rows))
    start = 54 + len(extra)
    return b"BM" + struct.pack("<I4xI", start + len(rows), start) + info + extra + rows


def odd_bitmaps(colour):
    red, green, blue = np.moveaxis(np.asarray(colour, dtype="<u2"), 2, 0)
    packed = np.pad(red >> 3 << 11 | green >> 2 << 5 | blue >> 3, ((0, 0), (0, colour.width % 2)))
    masks = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    runs = b"".join(
        b"\0\3" + bytes(row[:3]) + b"\0" + b"".join(bytes([1, v]) for v in row[3:]) + b"\0\0"
        for row in np.asarray(colour.convert("L"))
    )
    palette = b"".join(bytes([i, 255 - i, i // 2, 0]) for i in range(256))
    return {
        "565.bmp": bitmap(colour, 16, 3, masks, packed.astype("<u2").tobytes(), top_down=True),
        "runs.bmp": bitmap(colour, 8, 1, palette, runs + b"\0\1"),
    }


def kinds(source):
    """File name: its bytes."""
    colour = source.convert("RGB")
    files = {f"{mode}.png": saved(source.convert(mode), "PNG") for mode in ("RGBA", "LA")}
    for kind, mode in itertools.product(("png", "bmp"), ("RGB", "L", "1", "P")):
        files[f"{mode}.{kind}"] = saved(colour.convert(mode), kind)
    files["palette-clear.png"] = saved(colour.quantize(4), "PNG", transparency=1, bits=2)
    files |= {f"{mode}.jpg": saved(colour.convert(mode), "JPEG") for mode in ("RGB", "L", "CMYK")}
    transform = files["CMYK.jpg"].index(b"Adobe") + 11
    files["YCCK.jpg"] = files["CMYK.jpg"][:transform] + b"\2" + files["CMYK.jpg"][transform + 1 :]
    files["progressive.jpg"] = saved(colour, "JPEG", progressive=True, subsampling=0)
    files["really-png.jpg"] = saved(colour, "PNG")
    files["lossy.webp"] = saved(colour, "WEBP")
    files["clear.webp"] = saved(source, "WEBP", lossless=True)
    later = [ImageOps.invert(colour)]
    files["moving.webp"] = saved(colour, "WEBP", lossless=True, save_all=True, append_images=later)
    for turn in range(2, 9):
        exif = Image.Exif()
        exif[ORIENTATION] = turn
        files[f"turned-{turn}.jpg"] = saved(colour, "JPEG", exif=exif, optimize=True)
    files |= {f"turned.{kind}": saved(colour, kind, exif=exif) for kind in ("png", "webp")}
    return files | odd_bitmaps(colour)


def decoded(path, background="white"):
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", image.size, background), image).convert("RGB")


def decoded_by_pypng(path):
    """It shares no code with libpng, and keeps 16 bits. It would obey sBIT, so is not shown it."""
    contents = io.BytesIO()
    chunks = png.Reader(bytes=path.read_bytes()).chunks()
    png.write_chunks(contents, (chunk for chunk in chunks if chunk[0] != b"sBIT"))
    width, height, rows, info = png.Reader(bytes=contents.getvalue()).asRGBA()
    values = np.array(list(rows), dtype=float).reshape(height, width, 4)
    values = np.floor(values * 255 / (2 ** info["bitdepth"] - 1) + 0.5)
    alpha = values[..., 3:] / 255
    return np.floor(values[..., :3] * alpha + 255 * (1 - alpha) + 0.5).astype(np.uint8)


def pngsuite():
    """The valid images of Willem van Schaik's PngSuite, from the packages that `./dev interop`
    installs. libsixel's copy is older than the suite's one image with Exif."""
    sixel = Path("/usr/share/doc/libsixel-examples/examples/images/pngsuite")
    exif = Path("/usr/share/libjxl-testdata/external/pngsuite/exif2c08.png")
    return [
        exif,
        *sorted(path for path in sixel.glob("*/*.png") if path.parent.name != "corrupted"),
    ]


def write_rare_pngs(random, folder):
    shapes = [(1, 2), (1, 4), (1, 16), (2, 16), (3, 16), (4, 16)]
    for (planes, depth), interlace in itertools.product(shapes, (False, True)):
        path = folder / f"{planes}x{depth}{'-interlaced' * interlace}.png"
        how = {"greyscale": planes < 3, "alpha": planes % 2 == 0, "interlace": interlace}
        with path.open("wb") as file:
            rows = random.integers(2**depth, size=(6, 7 * planes)).tolist()
            png.Writer(7, 6, bitdepth=depth, **how).write(file, rows)
        yield path


def fitted(image, height, width, channels, mode="crop"):
    image = image if channels == 3 else image.convert("L")
    fit = {"crop": ImageOps.fit, "pad": ImageOps.pad, "stretch": Image.Image.resize}[mode]
    return np.asarray(fit(image, (width, height), BILINEAR)).reshape(height, width, channels).copy()


def warped(image, angle=0.0, shift=(0, 0), slopes=(0, 0)):
    pixels = torch.tensor(np.asarray(image).reshape(image.height, image.width, -1)).permute(2, 0, 1)
    shear = np.degrees(np.arctan(slopes)).tolist()
    moved = tv.affine(pixels, angle, list(shift), 1, shear, InterpolationMode.BILINEAR)
    return moved.permute(1, 2, 0)


def turned_hue(image, share):
    pixels = tv.to_tensor(image)
    return (tv.adjust_hue(pixels, share) * 255).round().byte().permute(1, 2, 0)


# In the order of `enum retouch`, from 1: the judge, and the amounts to try.
RETOUCHES = [
    (lambda image, slope: warped(image, slopes=(slope, 0)), (0.3, -0.1)),
    (lambda image, slope: warped(image, slopes=(0, slope)), (0.3, -0.1)),
    (lambda image, share: warped(image, shift=(int(share * image.width), 0)), (0.3, -0.2)),
    (lambda image, share: warped(image, shift=(0, int(share * image.height))), (0.3, -0.2)),
    (lambda image, degrees: warped(image, angle=-degrees), (25, -100)),
    (tv.posterize, (2, 7)),
    (tv.solarize, (128, 30)),
    (lambda image, _: tv.autocontrast(image), (0,)),
    (lambda image, _: tv.equalize(image), (0,)),
    (lambda image, more: tv.adjust_brightness(image, 1 + more), (0.5, -0.7)),
    (lambda image, more: tv.adjust_saturation(image, 1 + more), (0.5, -0.7)),
    (lambda image, more: tv.adjust_contrast(image, 1 + more), (0.5, -0.7)),
    (lambda image, more: tv.adjust_sharpness(image, 1 + more), (0.9, -0.7)),
    (turned_hue, (0.4, -0.1)),
]


def write_retouches(random, folder, large):
    tensors = {}
    colour = photo(random, *((90, 121) if large else (17, 19))).convert("RGB")
    for image in (colour, colour.convert("L")):
        shape = (image.height, image.width, len(image.mode))
        tensors[f"{image.mode}:0:0"] = np.asarray(image).reshape(shape)
        for kind, (judge, amounts) in enumerate(RETOUCHES, 1):
            for amount in amounts[: 2 if large else 1]:
                result = np.asarray(judge(image, amount)).reshape(shape)
                tensors[f"{image.mode}:{kind}:{amount}"] = result.copy()
    save_file(tensors, folder / "retouches.safetensors")


def write(folder, large):
    """A tensor is named FILE:MODE:N, and its metadata is by how many levels Stoker's may differ."""
    random = np.random.default_rng(0)
    (folder / "images").mkdir(exist_ok=True)
    tensors, levels = {}, {}
    for index in range(12 if large else 1):
        height, width = (int(side) for side in random.integers(5, 400, 2)) if index else (11, 14)
        for kind, contents in kinds(photo(random, height, width)).items():
            name = f"images/{index}-{kind}"
            (folder / name).write_bytes(contents)
            whole = decoded(folder / name)
            cases = [((whole.height, whole.width, 3), "crop")]
            if kind in ("RGB.png", "L.png"):
                shapes = [(5, 5, 3), (4, 9, 1), (20, 17, 3)] + [(224, 224, 3)] * large
                cases += itertools.product(shapes, ("crop", "stretch", "pad"))
            for number, (shape, mode) in enumerate(cases):
                tensors[f"{name}:{mode}:{number}"] = fitted(whole, *shape, mode)
                # Pillow rounds a crop's corners to floats, and JPEG decoders may round apart.
                exact = kind[-4:] in (".png", ".bmp") and number == 0
                levels[f"{name}:{mode}:{number}"] = "0" if exact else "1"

    pngs = list(write_rare_pngs(random, folder / "images"))
    if large:
        pngs += [Path(shutil.copy(path, folder / "images")) for path in pngsuite()]
    tensors |= {f"images/{path.name}:crop:0": decoded_by_pypng(path) for path in pngs}
    if large:  # decoded at a reduced scale
        photo(random, 1501, 2003).convert("RGB").save(folder / "images/large.jpg", quality=90)
        for number, side in enumerate((224, 64)):
            name = f"images/large.jpg:crop:{number}"
            tensors[name] = fitted(decoded(folder / "images/large.jpg"), side, side, 3)
            levels[name] = "3"
    save_file(tensors, folder / "images.safetensors", levels)
    write_retouches(random, folder, large)
