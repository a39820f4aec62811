"""environment.py FOLDER [--no-deps] PACKAGE...: makes an environment without conda."""

import asyncio
import sys

import rattler  # type: ignore[import-not-found]


async def create(folder: str, packages: list[str], with_dependencies: bool) -> None:
    machine = rattler.VirtualPackage.detect()
    specs = [rattler.MatchSpec(package, strict=False) for package in packages]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    names = {package.partition("=")[0] for package in packages}
    wanted = [it for it in records if with_dependencies or it.name.normalized in names]
    await rattler.install(wanted, folder, show_progress=False)


if __name__ == "__main__":
    words = sys.argv[2:]
    asyncio.run(
        create(sys.argv[1], [it for it in words if it != "--no-deps"], "--no-deps" not in words)
    )
