"""Requests to a store. Each is retried, and its failure is never taken for a fault of the data."""

import re
import time
from collections.abc import Callable
from typing import TypeVar

from dataprep.errors import DataprepError, PlanOutdated, UsageError, install_hint
from dataprep.files import printable
from dataprep.sources.remote.file import LARGEST_FETCH
from dataprep.sources.remote.stores import ObjectState, store_at
from dataprep.sources.remote.urls import describe_error

T = TypeVar("T")

_PAUSES = (0.5, 1, 2, 4, 8, 16)  # in seconds, between the tries
# How the clients of S3, SSH and FTP say it.
_REFUSAL = re.compile(r"\w*(Credentials|Authentication)|SSHException: .*(key|authentication)|error_perm: 53")


class StoreError(DataprepError):
    """It is no OSError, since readers of zip and Parquet take those for damage."""


class Client:
    """Names are relative to the URL `root`."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._store = store_at(root)

    def list_all(self) -> dict[str, ObjectState]:
        listed = self._retrying("", lambda: list(self._store.list_all())) or []
        return {name: state for name, known in listed if (state := known or self.state(name))}

    def state(self, name: str) -> ObjectState | None:
        """None if there is no such file."""
        return self._retrying(name, lambda: self._store.state(name))

    def read(self, name: str, listed: ObjectState, *, start: int, end: int) -> bytes:
        """Exactly these bytes of the version that was listed."""
        if start >= end:
            return b""

        def attempt() -> bytes:
            try:
                data = self._store.read(name, start, end)
            except Exception:
                self._store.disconnect()
                self._check_unchanged(name, listed)  # it may be gone, or have become shorter
                raise
            self._check_unchanged(name, listed)
            if len(data) == listed.size > end - start:  # as from `python -m http.server`
                if listed.size > LARGEST_FETCH:
                    raise StoreError(f"{self.root} does not serve parts of files, as {name} needs. Download it first.")
                return data[start:end]
            if len(data) != end - start:
                raise ConnectionError(f"{len(data):,} bytes came in place of {end - start:,}")
            return data

        data = self._retrying(name, attempt)
        if data is None:
            raise self._changed(name)
        return data

    def close(self) -> None:
        with self._store.turn():
            self._store.disconnect()

    def _check_unchanged(self, name: str, listed: ObjectState) -> None:
        if self._store.state(name) != listed:
            raise self._changed(name)

    def _changed(self, name: str) -> PlanOutdated:
        url = f"{self.root}/{printable(name)}"
        return PlanOutdated(f"{url} changed or went after it was listed. Run the same command again.")

    def _connect(self) -> None:
        try:
            self._store.connect()
        except ImportError as error:
            hint = install_hint("remote") if self.root.startswith("s3") else "Install the package that it names."
            raise UsageError(f"{self.root} cannot be reached ({describe_error(error)}). {hint}") from None
        except (ValueError, TypeError) as error:
            raise UsageError(f"{self.root} cannot be reached ({describe_error(error)}). Check the URL.") from None

    def _retrying(self, name: str, request: Callable[[], T]) -> T | None:
        """None if the store says that there is no such file."""
        url = f"{self.root}/{printable(name)}"
        pauses = iter(_PAUSES)
        while True:
            with self._store.turn():
                try:
                    self._connect()
                    return request()
                except (DataprepError, MemoryError):
                    raise
                except Exception as error:
                    if _says_missing(error):
                        return None
                    self._store.disconnect()
                    cause = describe_error(error)
                    if _says_forbidden(error):
                        raise StoreError(f"{url} may not be read ({cause}). Check your credentials.") from None
            pause = next(pauses, None)
            if pause is None:
                raise StoreError(
                    f"{url} could not be read in {len(_PAUSES) + 1} tries ({cause}). "
                    "What is done is saved. Check the network, and run the same command again."
                )
            time.sleep(pause)


def _says_missing(error: Exception) -> bool:
    """fsspec's HTTP client raises FileNotFoundError for a failed connection too, and gives that as the cause."""
    cause = error.__cause__
    is_http_failure = type(cause).__module__.startswith("aiohttp") and getattr(cause, "status", None) != 404
    return isinstance(error, FileNotFoundError) and not is_http_failure and not isinstance(cause, TimeoutError)


def _says_forbidden(error: Exception) -> bool:
    is_refused = bool(_REFUSAL.match(f"{type(error).__name__}: {error}"))
    http_status = getattr(error.__cause__ or error, "status", None)
    return is_refused or isinstance(error, PermissionError) or http_status in (401, 403)
