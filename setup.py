"""Builds the Cython modules. The kernels are compiled once for each instruction set."""

import os
import platform
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("src/chmm")
HEADERS = sorted(PACKAGE.rglob("*.h"))

# The kernels differ by architecture, so a universal Python gets a build for this machine alone.
if sysconfig.get_platform().endswith("universal2"):
    machine = os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}").split()[-1]
    os.environ["_PYTHON_HOST_PLATFORM"] = sysconfig.get_platform().replace("universal2", machine)

TARGET = os.environ.get("_PYTHON_HOST_PLATFORM") or sysconfig.get_platform()
MSVC = TARGET.startswith("win")

# Python 3.11's limited API makes short calls much slower, and free-threaded builds have none.
LIMITED_API = (
    os.environ.get("CHMM_LIMITED_API") == "1"
    and sys.version_info >= (3, 12)
    and not sysconfig.get_config_var("Py_GIL_DISABLED")
)


def instruction_sets() -> dict[str, list[str]]:
    """The compiler flags for each instruction set of the target."""
    machine = os.environ.get("ARCHFLAGS") or TARGET
    sets: dict[str, list[str]] = {"plain": []}
    if "x86_64" in machine or "amd64" in machine:
        sets["sse2"] = []
        sets["avx2"] = ["/arch:AVX2"] if MSVC else ["-mavx2", "-mfma"]
        sets["avx512"] = ["/arch:AVX512"] if MSVC else ["-mavx512f", "-mavx512dq", "-mfma"]
    elif "aarch64" in machine or "arm64" in machine:
        sets["neon"] = []
    # Building fewer is quicker while working on the kernels.
    names = (os.environ.get("CHMM_BUILD_ONLY") or ",".join(sets)).split(",")
    if not set(names) <= set(sets):
        sys.exit(f"CHMM_BUILD_ONLY is {','.join(names)!r}, but {TARGET} has only {', '.join(sets)}")
    return {name: sets[name] for name in names}


def extension(source: Path, flags: list[str], macros: list[tuple[str, str]]) -> Extension:
    # Contraction would change the rounding that compensated sums rely on.
    common = ["/O2"] if MSVC else ["-O3", "-g0", "-ffp-contract=off", "-fno-wrapv", "-pthread"]
    # CFLAGS comes before the flags here, and this comes after them.
    last = shlex.split(os.environ.get("CHMM_CFLAGS", ""))
    if LIMITED_API:
        macros = [*macros, ("Py_LIMITED_API", "0x030C0000")]
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [source.as_posix()],
        include_dirs=[np.get_include(), *sorted({str(header.parent) for header in HEADERS})],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"), *macros],
        extra_compile_args=common + flags + last,
        extra_link_args=[] if MSVC else ["-pthread"],
        libraries=[] if MSVC else ["m"],
        depends=[header.as_posix() for header in HEADERS],
        py_limited_api=LIMITED_API,
    )


def extensions() -> list[Extension]:
    inline = "__forceinline" if MSVC else "inline __attribute__((always_inline))"
    kernels = [
        extension(
            PACKAGE / "_kernels" / f"{name}.pyx",
            flags,
            [(f"CHMM_{name.upper()}", "1"), ("CYTHON_INLINE", inline)],
        )
        for name, flags in instruction_sets().items()
    ]
    return kernels + [extension(source, [], []) for source in sorted(PACKAGE.glob("_engine/*.pyx"))]


def is_gcc(command: list[str]) -> bool:
    version = subprocess.run([*command, "--version"], capture_output=True, check=False)
    return b"Free Software Foundation" in version.stdout


class ParallelBuild(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self) -> None:
        # GCC would turn short vector loops into string instructions, which start slowly, and
        # work out every address of a tile ahead of its branches, which takes all the registers.
        if not MSVC and is_gcc(self.compiler.compiler_so):
            self.compiler.compiler_so += [
                "-fno-tree-loop-distribute-patterns",
                "-fno-code-hoisting",
            ]
        super().build_extensions()


setup(
    cmdclass={"build_ext": ParallelBuild},
    options={"bdist_wheel": {"py_limited_api": "cp312"}} if LIMITED_API else {},
    ext_modules=cythonize(
        extensions(),
        build_dir="build/cython",
        include_path=["src", str(PACKAGE / "_kernels")],
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
)
