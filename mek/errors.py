"""The error and the warning that mek raises about a user's input."""

import errno
import importlib.util
import os
import sys

# As in pyproject.toml. Messages name these packages, since `mek[serve]` would fetch another `mek`.
EXTRAS = {
    "contextual": ["sacrebleu>=2.4,<3"],
    "serve": ["fastapi>=0.115,<1", "pydantic>=2.7,<3", "uvicorn>=0.30,<1"],
    "spacy": ["spacy>=3.8,<4"],
}


class MekError(ValueError):
    """A mistake that the user can put right. The command line shows it without a traceback."""


class MekWarning(UserWarning):
    """Something in the input that mek worked around, and that the user should know of."""


class VariableName(str):
    """Stands for a path in messages about data in memory, whose rows count from 0."""

    first_line = 1

    def row(self, line: int) -> int:
        return max(0, line - self.first_line)


def locate(path: str | os.PathLike[str], line: int | None = None) -> str:
    """Returns `PATH, line N`, for the start of a message."""
    return os.fspath(path) if line is None else f"{os.fspath(path)}, {name_line(path, line)}"


def name_line(path: str | os.PathLike[str], line: int) -> str:
    return f"row {path.row(line)}" if isinstance(path, VariableName) else f"line {line}"


def describe_os_error(error: OSError) -> str:
    """Returns an `OSError`'s cause in words, also for NumPy's, which has no error number."""
    if error.errno is None and "requested and" in str(error):
        return os.strerror(errno.ENOSPC)
    return os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)


def file_error(
    path: str | os.PathLike[str], problem: str, remedy: str, line: int | None = None
) -> MekError:
    """Builds the error `PATH, line N: PROBLEM. REMEDY.`; give both without a full stop."""
    return MekError(f"{locate(path, line)}: {problem}. {remedy}.")


def missing_extra(error: ImportError, extra: str, user: str) -> MekError:
    """Builds the error for a missing extra, with a command that installs it into this Python."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    has_pip = importlib.util.find_spec("pip")  # uv makes environments without it
    install = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    quoted = " ".join(f'"{requirement}"' for requirement in EXTRAS[extra])
    return MekError(f"{user} needs {error.name}. Run `{install} {quoted}`.")
