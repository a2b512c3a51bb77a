"""Download the OEIS's bulk files."""

import time
from collections.abc import Callable, Sized
from pathlib import Path

import requests
from tqdm.auto import tqdm

from arith_core import __version__
from arith_core._files import atomic_path
from arith_core.errors import RunError, UserError
from arith_core.sequences.oeis_files import read_names, read_stripped
from arith_core.training.progress import say

_READERS: dict[str, Callable[[Path], Sized]] = {"stripped.gz": read_stripped, "names.gz": read_names}
_HEADERS = {"User-Agent": f"arith-core/{__version__}", "Accept-Encoding": "identity"}
_WORTH_RETRYING = (408, 429)
ATTEMPTS = 4
FIRST_PAUSE_SECONDS = 1.0
TIMEOUT_SECONDS = 30.0


def fetch_oeis(folder: Path, base_url: str) -> dict[Path, int]:
    """Return each file with its number of entries. A file replaces an older one only once it reads whole."""
    if not base_url.startswith(("http://", "https://")):
        raise UserError(f"{base_url!r} is not an http or https address")
    return {folder / name: _fetch(f"{base_url.rstrip('/')}/{name}", folder / name) for name in _READERS}


def _fetch(url: str, target: Path) -> int:
    for attempt in range(1, ATTEMPTS + 1):
        try:
            with atomic_path(target) as temporary:
                _download(url, temporary, target.name)
                return len(_READERS[target.name](temporary))
        except UserError as error:
            cause = str(error).replace(str(temporary), "the reply")
        except requests.HTTPError as error:
            status = error.response.status_code
            cause = f"HTTP {status} {error.response.reason}"
            if status < 500 and status not in _WORTH_RETRYING:
                break
        except requests.exceptions.ChunkedEncodingError:
            cause = "the download broke off"
        except requests.RequestException as error:
            cause = f"{type(error).__name__}: {error}"
        if attempt < ATTEMPTS:
            say(f"{url}: {cause}; trying again ({attempt + 1} of {ATTEMPTS})")
            time.sleep(FIRST_PAUSE_SECONDS * 2 ** (attempt - 1))
    raise RunError(f"could not fetch {url}: {cause}; {target} was left as it was")


def _download(url: str, path: Path, label: str) -> None:
    with requests.get(url, headers=_HEADERS, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        reply.raise_for_status()
        length = reply.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        with path.open("wb") as file, tqdm(desc=label, total=total, unit="B", unit_scale=True) as bar:
            for chunk in reply.iter_content(1 << 16):
                bar.update(file.write(chunk))
