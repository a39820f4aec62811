"""What pip and uv call to install from a clone or a git URL. `./dev package` does the work."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path


def build_sdist(sdist_directory: str, config_settings: dict[str, str] | None = None) -> str:
    (version,) = re.findall(r"project\(stoker VERSION (\S+)", Path("CMakeLists.txt").read_text())
    name = f"stoker-{version}"
    about = Path(sdist_directory, "PKG-INFO")
    about.write_text(f"Metadata-Version: 2.2\nName: stoker\nVersion: {version}\n")
    archive = about.with_name(f"{name}.tar.gz")
    words = [f"--prefix={name}/", f"--add-file={about}", f"--output={archive}"]
    subprocess.run(["git", "archive", *words, "HEAD"], check=True)
    about.unlink()
    return archive.name


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    subprocess.run(["./dev", "package", "portable"], check=True)
    (wheel,) = Path("build").glob("stoker-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
