"""The error and the warning that mek raises about a user's input."""

import errno
import os


class MekError(ValueError):
    """A mistake that the user can put right. The command line shows it without a traceback."""


class MekWarning(UserWarning):
    """Something in the input that mek worked around, and that the user should know of."""


def locate(path: str | os.PathLike[str], line: int | None = None) -> str:
    """Names a place in a file, the way every message does."""
    return os.fspath(path) if line is None else f"{os.fspath(path)}, line {line}"


def describe_os_error(error: OSError) -> str:
    """NumPy tells of a full disk only as so many bytes requested and fewer written."""
    if error.errno is None and "requested and" in str(error):
        return os.strerror(errno.ENOSPC)
    return os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)


def file_error(
    path: str | os.PathLike[str], problem: str, remedy: str, line: int | None = None
) -> MekError:
    """Builds the error `PATH, line N: PROBLEM. REMEDY.`; give both without a full stop."""
    return MekError(f"{locate(path, line)}: {problem}. {remedy}.")


def missing_extra(error: ImportError, extra: str, user: str) -> MekError:
    remedy = f"""In mek's checkout, run `pip install ".[{extra}]"`."""
    return MekError(f"{user} needs {error.name}. {remedy}")
