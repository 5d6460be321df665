"""What the pipeline still has to do to a part, given the pipeline that the part was prepared with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from dataprep.corpus.records import Recording
from dataprep.settings.schema import Pipeline, Step

_TEXT_CHANGES = ("remove_tags", "replace", "steps", "spell_numbers")


@dataclass(frozen=True)
class Comparison:
    old_steps: list[Step]
    new_steps: list[Step]
    steps_done: int  # how many of the pipeline's first audio steps the part has been through
    was_cut: bool  # with the same settings
    old_format: str
    old_mode: str
    new_mode: str
    text_is_final: bool  # it was made with the same settings
    lost_text_settings: list[str]  # what the part did to its texts and the pipeline does not

    @property
    def needs_raw_text(self) -> bool:
        """One mode cannot be derived from another that has removed capitals and punctuation."""
        return self.old_mode not in ("none", self.new_mode)

    def notes(self) -> Iterator[str]:
        """For the summary, so that no step is dropped or repeated in silence."""
        if self.old_steps:
            yield f"the clips have been through {_names(self.old_steps)}, and stay so."
            if remaining := self.new_steps[self.steps_done :]:
                yield f"this pipeline adds {_names(remaining)} on top of that."
        if self.needs_raw_text:
            lost = ", ".join(f"text.{key}" for key in self.lost_text_settings)
            without = f", without the earlier {lost}" if lost else ""
            yield f"text.mode was {self.old_mode}, so the texts are made again from raw_text{without}."
        elif self.old_mode != self.new_mode:
            yield "the texts lose their capitals and punctuation. Keep them with --set text.mode=none."


def compare_pipelines(stored: dict[str, Any], pipeline: Pipeline) -> Comparison:
    """`stored` is the pipeline in the part's dataset.json. It may lack settings, or have some that we do not know."""
    defaults = msgspec.to_builtins(Pipeline())
    old = {section: defaults[section] | stored.get(section, {}) for section in ("audio", "cut", "text")}
    new = msgspec.json.decode(msgspec.json.encode(pipeline))  # so that it compares as the stored one does
    differing = [key for key in _TEXT_CHANGES if old["text"][key] != new["text"][key]]
    return Comparison(
        old_steps=old["audio"]["steps"],
        new_steps=new["audio"]["steps"],
        steps_done=_steps_done(old["audio"]["steps"], new["audio"]["steps"]),
        was_cut=old["cut"] == new["cut"],
        old_format=old["audio"]["format"],
        old_mode=old["text"]["mode"],
        new_mode=new["text"]["mode"],
        text_is_final=not differing and old["text"]["mode"] == new["text"]["mode"],
        lost_text_settings=[key for key in differing if old["text"][key]],
    )


def _steps_done(old: list[Step], new: list[Step]) -> int:
    """Steps count as done up to the first one that the part has not had, as later ones may depend on it."""
    remaining = old
    for done, step in enumerate(new):
        if step not in remaining:
            return done
        remaining = remaining[remaining.index(step) + 1 :]
    return len(new)


def _names(steps: list[Step]) -> str:
    return ", ".join(str(step["use"]) for step in steps)


def reason_to_decode(recording: Recording, pipeline: Pipeline) -> str | None:
    """Why a clip's file cannot be taken as it is, or None if it can."""
    earlier = recording.earlier
    if earlier is None:
        return "it is a raw recording"
    row, audio = earlier.row, pipeline.audio
    if audio.sample_rate not in ("keep", row.sample_rate):
        return f"it is at {row.sample_rate} Hz and audio.sample_rate is {audio.sample_rate}"
    if not earlier.name.endswith(f".{audio.format}"):
        return f"audio.format is {audio.format}"
    if row.track_channels > 1 and (audio.channels == "mono" or audio.pick_channel is not None):
        return "the pipeline makes it mono"
    if earlier.steps_done < len(audio.steps):
        return f"it has not been through {audio.steps[earlier.steps_done]['use']}"
    clip = recording.clips[0]
    has_text = clip.text is not None and pipeline.text.use_transcripts
    if clip.start is not None or (pipeline.cut.is_in_conversion and not earlier.was_cut and not has_text):
        return "the pipeline cuts it"
    for measure in audio.measure:
        if getattr(row, measure) is msgspec.UNSET:
            return f"its {measure} has not been measured"
    if not row.checksum or row.peak_db is None or row.rms_db is None:
        return "its row lacks the checksum or the levels"
    return None
