"""The cheap half of aligning: match a script to what was heard, and make its sentences the recording's clips."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from dataprep.corpus.records import PlannedClip
from dataprep.execution.journal import ResultFile, Results
from dataprep.execution.tasks import Result, Task, make_key
from dataprep.listen.align import VERSION, align_script, align_to_dictation, script_refusal
from dataprep.listen.coverage import Coverage
from dataprep.listen.records import Alignment, Dictation, Hearing, Sentence, Unaligned, Unspoken
from dataprep.passes.listening.hear import model_for
from dataprep.passes.listening.samples import spoken_language
from dataprep.passes.listening.segments import part_of, reject, replace_clips
from dataprep.spill.hashes import hash_text
from dataprep.spill.records import RecordFile
from dataprep.stages.item_stage import ItemStage
from dataprep.stages.items import Item, in_batches
from dataprep.stages.overview import Overview
from dataprep.stages.stage import Tally, Workshop
from dataprep.wording import clock_time, count, length

_COST_A_LETTER = 60
_MOST_REFUSALS_SHOWN = 5
_LONGEST_WORD = 1.2  # seconds


class Script(msgspec.Struct, frozen=True, omit_defaults=True):
    text: str
    language: str | None
    hearing: Hearing | None  # None where no CTC model can read the text
    dictation: Dictation | None = None  # what a recognizer then wrote


class _Shared(NamedTuple):
    """What no recording speaks of a script that several share."""

    unspoken: dict[str, list[Unspoken]]  # by the id of the recording's clip that reports it
    words_spoken: int


class Align(ItemStage[Script]):
    name = "align"
    input_type = Script
    doing = "Aligning"
    done = "aligned"
    unit = "script"

    def __init__(self, overview: Overview) -> None:
        self._overview = overview
        self._pipeline = overview.request.recipe.pipeline
        self._refusals: list[str] = []
        self._shared: dict[int, _Shared] = {}  # by the script's hash
        self._scripts = 0
        self._words_kept = 0
        self._words_left = 0
        self._seconds_left = 0.0

    def tasks(self, item: Item) -> list[Task[Script]]:
        return [task for _, task in self._clip_tasks(item)]

    def _clip_tasks(self, item: Item) -> list[tuple[PlannedClip, Task[Script]]]:
        tasks = []
        cut = self._pipeline.cut
        for clip in _clips_to_align(item):
            text, language = clip.text or "", spoken_language(clip, self._pipeline)
            script = Script(text, language, (item.hearings or {})[clip.id], (item.dictations or {}).get(clip.id))
            model = model_for(self._overview.models, language, text)
            key = make_key(VERSION, model.revision, script, cut.min_seconds, cut.max_seconds)
            tasks.append((clip, Task(key, _COST_A_LETTER * len(script.text), item.recording.file.name, script)))
        return tasks

    def pending(self, tasks: Iterable[Task[Script]], results: Results) -> list[Task[Script]]:
        """A result that may hide speech is made again, though it still serves to repair the clips that it made."""
        return [task for task in tasks if self.is_pending(task, results) or _may_hide_speech(results[task.key])]

    def run(self, task: Task[Script]) -> Result:
        script = task.input
        model = model_for(self._overview.models, script.language, script.text)
        limits = {"min_seconds": self._pipeline.cut.min_seconds, "max_seconds": self._pipeline.cut.max_seconds}
        if script.hearing:
            alignment = align_script(script.hearing, model, script.text, script.language, **limits)
        elif script.dictation:
            alignment = align_to_dictation(script.dictation, script.text, script.language, **limits)
        else:
            alignment = Alignment(refusal=script_refusal(model, script.text, script.language))
        return Result(msgspec.json.encode(alignment))

    def do_work(self, items: RecordFile[Item], workshop: Workshop) -> tuple[ResultFile, Tally]:
        results, tally = super().do_work(items, workshop)
        self._shared = self._cover_shared_scripts(items, results)
        self._words_kept = sum(shared.words_spoken for shared in self._shared.values())
        return results, tally

    def _cover_shared_scripts(self, items: RecordFile[Item], all_results: ResultFile) -> dict[int, _Shared]:
        """A chapter leaves out the rest of the book, so only all chapters together tell what is not spoken."""
        uses = Counter(hash_text(clip.text or "") for item in items for clip in _clips_to_align(item))
        if uses.total() == len(uses):
            return {}
        coverages: dict[int, Coverage] = {}
        for batch in in_batches(items):
            results = all_results.find(self.result_keys(batch))
            for clip, task in (pair for item in batch for pair in self._clip_tasks(item)):
                script = hash_text(task.input.text)
                alignment = msgspec.json.decode(results[task.key], type=Alignment)
                if uses[script] > 1 and not alignment.refusal:
                    coverages[script] = coverages.get(script) or Coverage(task.input.text)
                    coverages[script].add(clip.id, alignment)
        return {script: _Shared(covered.unspoken(), covered.words_spoken()) for script, covered in coverages.items()}

    def apply(self, item: Item, results: Results) -> None:
        parts = {}
        for clip, task in self._clip_tasks(item):
            alignment = msgspec.json.decode(results[task.key], type=Alignment)
            self._scripts += 1
            parts[clip.id] = self._make_clips(item, clip, alignment.sentences)
            self._account_for_the_rest(item, clip, alignment)
        replace_clips(item, parts, self._overview)
        item.hearings = item.dictations = None

    def _make_clips(self, item: Item, whole: PlannedClip, sentences: list[Sentence]) -> list[PlannedClip]:
        clips = []
        item.fields = item.fields or {}
        for number, sentence in enumerate(sentences):
            clip = part_of(whole, number, start=sentence.start, end=sentence.end, text=sentence.text)
            fields: dict[str, Any] = {"text_origin": "aligned", "heard": sentence.heard, "mismatch": sentence.mismatch}
            if self._pipeline.listen.check and whole.id in (item.dictations or {}):
                del fields["heard"], fields["mismatch"]  # checking also weighs how sure the model is of each word
            # A step may trim a clip, and then its words are timed again after it is converted.
            if self._pipeline.listen.words and not self._pipeline.audio.steps:
                fields["words"] = sentence.words
            item.fields[clip.id] = fields
            clips.append(clip)
        return clips

    def _account_for_the_rest(self, item: Item, clip: PlannedClip, alignment: Alignment) -> None:
        shared = self._shared.get(hash_text(clip.text or ""))
        unspoken = shared.unspoken.get(clip.id, []) if shared else alignment.unspoken
        if not shared:
            self._words_kept += sum(len(sentence.text.split()) for sentence in alignment.sentences)
        if alignment.refusal:
            self._refusals.append(f"{item.recording.file.name} was not aligned. {alignment.refusal}")
            if not shared:
                reject(item, clip, "unspoken_text", [f"all of its script. {alignment.refusal}"])
            reject(item, clip, "unaligned_audio", [f"all of the recording. {alignment.refusal}"])
        reject(item, clip, "unspoken_text", map(_describe_unspoken, unspoken))
        reject(item, clip, "unaligned_audio", map(_describe_unaligned, alignment.unaligned))
        self._words_left += sum(len(passage.text.split()) for passage in unspoken)
        self._seconds_left += sum(speech.end - speech.start for speech in alignment.unaligned)

    def notes(self) -> list[str]:
        notes = self._refusals[:_MOST_REFUSALS_SHOWN]
        if len(self._refusals) > len(notes):
            notes.append(f"Nor were {len(self._refusals) - len(notes):,} more. rejected.jsonl says why.")
        if not self._scripts:
            limit = self._pipeline.cut.max_seconds
            notes.append(f"Nothing was aligned: no recording with untimed text is over cut.max_seconds ({limit:g} s).")
        if self._words_kept:
            words = count(self._words_kept + self._words_left, "word")
            left = f", and {length(self._seconds_left)} of speech matched no text" if self._seconds_left else ""
            notes.append(f"Aligning found {self._words_kept:,} of the {words} of script{left}.")
        return notes


def _may_hide_speech(result: bytes) -> bool:
    """An earlier release let a word stretch over a pause and the quick speech after it."""
    alignment = msgspec.json.decode(result, type=Alignment)
    lengths = (end - start for sentence in alignment.sentences for _, start, end in sentence.words)
    return not alignment.counts_length and any(seconds > _LONGEST_WORD for seconds in lengths)


def _clips_to_align(item: Item) -> Iterator[PlannedClip]:
    return (clip for clip in item.recording.clips if item.hearings and clip.id in item.hearings)


def _describe_unspoken(passage: Unspoken) -> str:
    return f"line {passage.line} of the script, which would be near {clock_time(passage.at)}: {passage.text}"


def _describe_unaligned(speech: Unaligned) -> str:
    return f"from {clock_time(speech.start)} to {clock_time(speech.end)}, the model heard: {speech.heard}"
