"""State in a recipe the layout that was found, once it is shown to read DATA as the published run did."""

import os
import tomllib
from collections.abc import Iterable
from pathlib import Path

import msgspec
import xxhash
from msgspec.structs import replace

from dataprep.corpus.printing import find_layout
from dataprep.corpus.read import read_corpus
from dataprep.corpus.records import Recording
from dataprep.dataset.manifest import Rejection
from dataprep.errors import DataprepError
from dataprep.plan.make import passing_over, source_cache
from dataprep.plan.stored import StoredPlan
from dataprep.plan.tracks import Tracks
from dataprep.settings.schema import Pipeline, TranscriptSettings
from dataprep.sources.source import check_data

_FOUND_ANEW = "No layout is stated, since {}. The run will find it anew."


def with_layout(pipeline: Pipeline, plan: StoredPlan | None, out: Path) -> tuple[Pipeline, str]:
    """Also gives what the recipe's reader should know of it."""
    if plan is None:
        return pipeline, "" if pipeline.layout else _FOUND_ANEW.format("this copy of the dataset lacks its plan")
    request = plan.overview.request
    data = os.fsdecode(request.data)
    pipeline = passing_over(request.corrections_path(out), data, pipeline)
    if pipeline.layout:
        return pipeline, ""
    if any(item.recording.earlier for item in plan.sample(min(plan.length, 1))):
        return pipeline, "DATA is the folder of the prepared datasets that were merged. Each has a recipe of its own."
    if request.tables:
        return pipeline, _FOUND_ANEW.format("--transcripts names the tables")

    published = _digest((item.recording for item in plan.items()), plan.rejections(), pipeline)

    def reads_as_published(candidate: Pipeline) -> bool:
        tracks = Tracks(candidate)
        corpus = read_corpus(
            data, out, candidate, cache=source_cache(request, out, may_write=False), narrow=tracks.narrow
        )
        tracks.join(corpus)
        return _digest(corpus.recordings, corpus.rejections, candidate) == published

    try:
        check_data(data)
        layout = tomllib.loads(find_layout(data, pipeline, Tracks(pipeline).narrow)).get("layout", [])
        stated = replace(
            pipeline, layout=layout, transcripts=TranscriptSettings(encoding=pipeline.transcripts.encoding)
        )
        if layout and reads_as_published(stated):
            return stated, ""
        if reads_as_published(pipeline):
            return pipeline, _FOUND_ANEW.format("none says all that was found in DATA")
    except DataprepError:
        return pipeline, _FOUND_ANEW.format("DATA cannot be read from here")
    return pipeline, _FOUND_ANEW.format("DATA has changed, or this release reads it otherwise than the one that ran")


def _digest(recordings: Iterable[Recording], rejections: Iterable[Rejection], pipeline: Pipeline) -> int:
    """The same for any order, and for a copy of DATA whose files have other times."""
    digest = sum(xxhash.xxh3_64_intdigest(msgspec.json.encode(rejection)) for rejection in rejections)
    for recording in recordings:
        file = recording.file
        clips = [clip if pipeline.text.use_transcripts else replace(clip, text=None) for clip in recording.clips]
        digest += xxhash.xxh3_64_intdigest(
            msgspec.json.encode([file.name, file.size, file.pcm, recording.channel, clips])
        )
    return digest
