"""What pip and uv call to install from a clone or a git URL. `./dev package` does the work."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    subprocess.run(["./dev", "package", "portable"], check=True)
    (wheel,) = Path("build").glob("stoker-*.whl")
    shutil.copy(wheel, wheel_directory)
    return wheel.name
