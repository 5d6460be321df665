"""Tell a URL from a path, and keep secrets out of everything that dataprep writes."""

import os
import re
from importlib.util import find_spec
from urllib.parse import unquote

from dataprep.errors import UsageError, install_hint
from dataprep.files import StrPath

_URL = re.compile(r"(?P<chain>[\w+-]+::)?(?P<scheme>[A-Za-z][\w+-]+)://(?P<host>[^/]*)")
_WITH_CONTAINER = ("abfs", "abfss", "az")  # these say container@account
_WITH_USER = ("ftp", "sftp", "ssh")  # whose name is no secret
_ESCAPED = ("http", "https", *_WITH_USER)  # whereas the key of an object is written as it is
_SECRET_VARIABLE = re.compile(r"KEY|SECRET|TOKEN|PASSWORD|CREDENTIAL")
_SHORTEST_SECRET = 8


def is_url(data: StrPath) -> bool:
    return isinstance(data, str) and _URL.match(data) is not None


def check_url(url: str) -> None:
    """DATA is written into scripts and records, so it may hold no secret. No message here repeats it."""
    parts = _URL.match(url)
    assert parts is not None
    if parts["chain"] or "::" in url[parts.end() :]:
        raise UsageError("DATA is a chain of URLs. Give the plain URL of the folder or archive.")
    has_user = "@" in parts["host"] and parts["scheme"] not in _WITH_CONTAINER + _WITH_USER
    if has_user or "?" in url or re.search(r"://[^/@]*:(?!\d+/)[^@]*@", url):
        raise UsageError(
            "DATA is a URL with a user, a password or a query, which would be saved with the dataset. "
            "Give the plain URL, and put credentials where the store's client looks, such as AWS_PROFILE."
        )
    if find_spec("fsspec") is None:
        raise UsageError(f"reading from a URL needs fsspec. {install_hint('remote')}")


def unescaped(path: str) -> str:
    return unquote(path, errors="surrogateescape")


def last_name(url: str) -> str:
    name = url.rpartition("/")[2]
    return unescaped(name) if url.partition(":")[0] in _ESCAPED else name


def describe_error(error: BaseException) -> str:
    """A library's message, without the signed URLs and the keys that it may quote."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    text = re.sub(r"(?<=://)[^/\s]*@", "", text)
    text = re.sub(r"\?[^\s'\"]*=[^\s'\"]*", "", text)
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "***")
    return text.rstrip(".: ")
