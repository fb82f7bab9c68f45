"""Check that a wheel holds what it should, and needs only what its tags promise."""

import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
PUBLIC = {"chmm/py.typed", "chmm/capi.pxd", "chmm/include/chmm.h"}


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    names = {name for name in names if not name.endswith(("/", ".so", ".pyd"))}
    sources = [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.pyi")]
    expected = PUBLIC | {path.relative_to(SOURCE).as_posix() for path in sources}
    if names != expected:
        sys.exit(
            f"{wheel} lacks {sorted(expected - names)} and has {sorted(names - expected)} extra"
        )


def check_binaries(wheel: Path) -> None:
    if "-abi3-" in wheel.name:
        subprocess.run(["abi3audit", "--strict", "--summary", wheel], check=True)
    if "-linux_" in wheel.name:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(["auditwheel", "repair", "-w", folder, wheel], check=True)
            (repaired,) = Path(folder).iterdir()
            with zipfile.ZipFile(repaired) as archive:
                if bundled := [name for name in archive.namelist() if ".libs/lib" in name]:
                    sys.exit(f"{wheel} needs {bundled}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        check_contents(Path(argument))
        check_binaries(Path(argument))
        print(f"{argument} passed its audit")
