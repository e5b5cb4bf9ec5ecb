"""Builds prediction's C kernels where it can. pyproject.toml holds all the other settings."""

import platform

from setuptools import Extension, setup

FOLDER = "mek/runtime/kernels"
KERNELS = Extension(
    "mek.runtime._kernels",
    [f"{FOLDER}/{name}.c" for name in ("module", "avx2", "avx512", "chain")],
    depends=[f"{FOLDER}/{name}.h" for name in ("kernels", "lstm")],
    extra_compile_args=["-O3", "-fno-trapping-math", "-fno-math-errno", "-fopenmp-simd"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    optional=True,  # with no compiler, mek installs all the same, and predicts through NumPy
)

setup(ext_modules=[KERNELS] if platform.machine() == "x86_64" else [])
