"""The cheap half of cutting at sentences: make the sentences that a model wrote the recording's clips."""

import msgspec
from msgspec.structs import replace

from dataprep.corpus.records import PlannedClip
from dataprep.execution.journal import Results
from dataprep.execution.tasks import Result, Task, make_key
from dataprep.listen.records import Dictation
from dataprep.listen.sentences import VERSION, Sentences, cut_sentences
from dataprep.passes.listening.samples import spoken_language
from dataprep.passes.listening.segments import part_of, reject, replace_clips
from dataprep.stages.item_stage import ItemStage
from dataprep.stages.items import Item
from dataprep.stages.overview import Overview
from dataprep.wording import clock_time

_COST_A_SECOND = 100


class CutSentences(ItemStage[list[Dictation]]):
    name = "sentences"
    input_type = list[Dictation]
    doing = "Finding the sentences of"
    done = "cut at sentences"
    unit = "recording"

    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._pipeline = overview.request.recipe.pipeline

    def tasks(self, item: Item) -> list[Task[list[Dictation]]]:
        if not item.dictations:
            return []
        dictations, cut = list(item.dictations.values()), self._pipeline.cut
        key = make_key(VERSION, dictations, cut.min_seconds, cut.max_seconds)
        cost = round(_COST_A_SECOND * sum(dictation.seconds for dictation in dictations))
        return [Task(key, cost, item.recording.file.name, dictations)]

    def run(self, task: Task[list[Dictation]]) -> Result:
        cut = self._pipeline.cut
        found = [cut_sentences(one, min_seconds=cut.min_seconds, max_seconds=cut.max_seconds) for one in task.input]
        return Result(msgspec.json.encode(found))

    def apply(self, item: Item, results: Results) -> None:
        dictations = item.dictations or {}
        for task in self.tasks(item):
            found = dict(zip(dictations, msgspec.json.decode(results[task.key], type=list[Sentences]), strict=True))
            parts = {}
            for clip in item.recording.clips:
                if clip.id in found:
                    parts[clip.id] = self._make_clips(item, clip, found[clip.id])
                    _reject_the_rest(item, clip, dictations[clip.id], found[clip.id])
            replace_clips(item, parts, self._overview)
        item.dictations = None

    def _make_clips(self, item: Item, whole: PlannedClip, sentences: Sentences) -> list[PlannedClip]:
        item.fields = item.fields or {}
        fields = item.fields.pop(whole.id, {}) | {"text_origin": "model"}
        offset = whole.start or 0
        clips = []
        for number, spoken in enumerate(sentences.clips):
            start, end = offset + spoken.start, offset + spoken.end
            clip = part_of(whole, number, start=start, end=end, text=spoken.text)
            clips.append(replace(clip, language=spoken_language(whole, self._pipeline) or spoken.language))
            item.fields[clip.id] = dict(fields)
        return clips


def _reject_the_rest(item: Item, clip: PlannedClip, dictation: Dictation, sentences: Sentences) -> None:
    offset = clip.start or 0
    spans = [f"from {clock_time(offset + start)} to {clock_time(offset + end)}" for start, end in sentences.unwritten]
    if dictation.refusal:
        reject(item, clip, "untranscribed", [dictation.refusal])
    elif not dictation.phrases:
        reject(item, clip, "no_speech", ["no speech was heard in it"])
    reject(item, clip, "untranscribed", spans)
