"""How a new manifest differs from the one that it replaces, so that a rerun never drops clips without a word."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import are_among, hash_text


class _Identity(msgspec.Struct, gc=False):
    id: str
    source: str = ""


@dataclass(frozen=True)
class ClipChanges:
    added: int = 0
    removed: int = 0
    altered: int = 0
    source_gone: int = 0  # how many of the removed clips came from a recording that is no longer there


def compare_manifests(old: Path, new: Path, source_hashes: NDArray[Any]) -> ClipChanges:
    """`source_hashes` stand for the names of the recordings that DATA has now, and are sorted."""
    old_ids, old_lines, old_sources = _fingerprints(old)
    new_ids, new_lines, _ = _fingerprints(new)
    is_removed = ~are_among(old_ids, np.sort(new_ids))
    is_added = ~are_among(new_ids, np.sort(old_ids))
    is_altered = ~is_added & ~are_among(new_lines, np.sort(old_lines))
    return ClipChanges(
        added=int(is_added.sum()),
        removed=int(is_removed.sum()),
        altered=int(is_altered.sum()),
        source_gone=int((~are_among(old_sources[is_removed], source_hashes)).sum()),
    )


def _fingerprints(manifest: Path) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """For each row, hashes of its id, its content and its source."""
    ids, lines, sources = array("Q"), array("Q"), array("Q")
    decode = msgspec.json.Decoder(_Identity).decode
    with manifest.open("rb") as file:
        for line in file:
            try:
                row = decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue  # the old manifest may be damaged
            ids.append(hash_text(row.id))
            # The fields before this one say where the clip lies. One that only moves to another pack is not altered.
            content = line.partition(b',"duration":')[2]
            lines.append(xxhash.xxh3_64_intdigest(content, seed=ids[-1]))
            sources.append(hash_text(row.source))
    return np.asarray(ids), np.asarray(lines), np.asarray(sources)


def compare_settings(old: dict[str, Any], new: Pipeline) -> Iterator[str]:
    """`old` is the pipeline in dataset.json. A setting that an earlier release lacked counts as its default."""
    defaults = _as_stored(Pipeline())
    for section, settings in _as_stored(new).items():
        if not isinstance(settings, dict):
            continue
        for key, value in settings.items():
            before = old.get(section, {}).get(key, defaults[section][key])
            yield from _differences(f"{section}.{key}", before, value)


def _differences(key: str, before: Any, now: Any) -> Iterator[str]:
    if before == now:
        return
    if key in ("audio.steps", "text.steps") and [step["use"] for step in before] == [step["use"] for step in now]:
        # The whole lists would be cut short before the place where they differ.
        for old_step, step in zip(before, now, strict=True):
            for argument in old_step | step:
                yield from _differences(f"{key}.{step['use']}.{argument}", old_step.get(argument), step.get(argument))
    else:
        yield f"{key} is {_show(now)}, and was {_show(before)}"


def _as_stored(pipeline: Pipeline) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(pipeline), type=dict[str, Any])


def _show(value: Any) -> str:
    text = "none" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= 120 else text[:120] + "…"
