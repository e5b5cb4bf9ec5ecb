"""Downloads chosen files of a hub repository into the hub client's cache."""

from collections.abc import Iterable
from pathlib import Path

from mek.io.download import DownloadError
from mek.vectors.hub.files import HubFiles


def download_files(source: HubFiles, needed: Iterable[str], optional: Iterable[str]) -> Path:
    """Returns the folder that holds them. All are of the commit that the first is of."""
    from huggingface_hub import errors, hf_hub_download

    needed, revision = list(needed), source.revision
    for name in dict.fromkeys([*needed, *optional]):
        try:
            path = Path(hf_hub_download(source.repository, name, revision=revision))
        except (errors.EntryNotFoundError, errors.HTTPError, OSError, ValueError) as error:
            if name in needed:
                reason = str(error).strip().partition("\n")[0]
                raise DownloadError(
                    f"{source.describe(name)} cannot be downloaded ({reason}). Try again later, "
                    "or have its owner upload the whole folder."
                ) from error
        else:
            folder = path.parents[name.count("/")]
            revision = folder.name
    return folder
