"""Builds the C kernels where it can. pyproject.toml holds all the other settings."""

import sysconfig
from pathlib import Path

from setuptools import Extension, setup

FOLDER = Path("mek/native")
KERNELS = Extension(
    "mek.native._kernels",
    sorted(path.as_posix() for path in FOLDER.glob("*.c")),
    depends=sorted(path.as_posix() for path in FOLDER.glob("*.h")),
    extra_compile_args=["-O3", "-fno-trapping-math", "-fno-math-errno", "-fopenmp-simd"],
    define_macros=[("Py_LIMITED_API", "0x030B0000")],
    py_limited_api=True,
    optional=True,  # with no compiler, mek installs all the same, and predicts through NumPy
)

if sysconfig.get_config_var("Py_GIL_DISABLED"):  # free-threaded Python has no stable ABI
    setup()
else:
    setup(ext_modules=[KERNELS], options={"bdist_wheel": {"py_limited_api": "cp311"}})
