"""A clip's tracks are read, cropped and sped up as the channels of one clip, and are taken apart last."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from dataprep.errors import UsageError


def apart(audio: Tensor, names: list[str] | None) -> dict[str, Any]:
    """`audio`, which is the first track, and `tracks` if there are any. It is a clip or a batch."""
    if not names:
        return {"audio": audio}
    tracks = [track.contiguous() for track in audio.chunk(len(names), dim=-2)]
    return {"audio": tracks[0], "tracks": dict(zip(names, tracks, strict=True))}


def common_tracks(rows: Sequence[dict[str, Any]]) -> list[str]:
    """The names, which all the rows or items must share."""
    first, *others = (list(row.get("tracks") or ()) for row in rows)
    for row, names in zip(rows[1:], others, strict=True):
        if names != first:
            raise UsageError(
                f"{rows[0]['id']} has the tracks {first} and {row['id']} has {names}, so they cannot share a batch. "
                "Prepare them with the same names in corpus.tracks."
            )
    return first


def with_first_track(item: dict[str, Any], audio: Tensor) -> dict[str, Any]:
    """The item, with what a transform has made of its audio."""
    tracks = item.get("tracks")
    if not tracks:
        return item | {"audio": audio}
    if audio.shape[-1] != item["audio"].shape[-1]:
        raise UsageError(
            f"the transform changed the length of {item['id']}, so its other tracks would no longer fit. "
            "Use crop_seconds or augment.Speed, which change all tracks together."
        )
    return item | {"audio": audio, "tracks": tracks | {next(iter(tracks)): audio}}
