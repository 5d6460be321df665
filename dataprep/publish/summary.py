"""What a run did, as numbers and as a few lines to read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from dataprep.corrections.pending import pending_corrections
from dataprep.dataset.codes import REASONS, WARNINGS, Advice
from dataprep.dataset.manifest import REJECTED, REPORT
from dataprep.passes.convert.run import Convert
from dataprep.publish.changes import ClipChanges
from dataprep.publish.write import Publication
from dataprep.report.remedies import Remedy, command_on, offers_in, remedy_for_rejection, remedy_for_warning
from dataprep.report.statistics import Statistics, longest_first
from dataprep.stages.stage import Tally
from dataprep.wording import count, length

_MOST_SPEAKERS = 6


@dataclass(frozen=True)
class Summary:
    """The totals are those of the manifest, and are zero unless `published`."""

    out: Path
    published: bool
    converted: int  # recordings, in this run
    reused: int
    clips: int = 0
    hours: float = 0.0
    speakers: int = 0
    splits: dict[str, int] = field(default_factory=dict)
    warnings: dict[str, int] = field(default_factory=dict)
    rejected: dict[str, int] = field(default_factory=dict)
    _text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self._text


def section(title: str, lines: list[str]) -> list[str]:
    return [f"{title if number == 0 else '':13}{line}" for number, line in enumerate(lines)]


def counted(
    counts: dict[str, int], advice: dict[str, Advice], remedy: Callable[[str], Remedy] | None = None
) -> list[str]:
    """A line for each code, and under it the remedy, where that names something to type."""
    heads = {code: f"{number:,} {code}" for code, number in counts.items()}
    width = max(map(len, heads.values()), default=0)
    lines = []
    for code, head in heads.items():
        lines.append(f"{head:{width}}  {advice[code].meaning if code in advice else ''}")
        found = remedy(code) if remedy else Remedy("")
        if found.effect or (found.is_needed and "`" in found.advice):
            lines += [f"{'':{width}}  {line}" for line in (found.sentence, found.effect) if line]
    return lines


def summarize(
    out: Path, publication: Publication, tallies: list[Tally], input_changes: list[str], corrections: Path | None = None
) -> Summary:
    """`corrections` is the table as it is now. The run applied it as it was when the plan was made."""
    description = publication.description
    totals = description["totals"]
    splits = {name: split["clips"] for name, split in totals["splits"].items()}
    speakers = count(totals["speakers"], "speaker") if totals["speakers"] else "speakers unknown"
    offers = offers_in(description)
    warned = counted(totals["warnings"], WARNINGS, lambda code: remedy_for_warning(code, offers, out))
    rejected = counted(totals["rejected"], REASONS, lambda code: remedy_for_rejection(code, offers, out))
    lines = [
        f"Prepared {count(totals['clips'], 'clip')} in {out}: {length(totals['seconds'])}, {speakers}",
        "",
        *section("Work", _work_lines(tallies)),
        *section("Changed", _change_lines(publication.clip_changes, [*input_changes, *publication.setting_changes])),
        *section("Transcripts", description["transcripts"] or ["none found"]),
        *section("Speakers", _speaker_lines(publication.statistics)),
        *section("Splits", [", ".join(f"{name} {clips:,}" for name, clips in splits.items())] if splits else []),
        *section("Warnings", warned),
        *section("Rejected", [*rejected, f"Each is in {out / REJECTED}, with its evidence."] if rejected else []),
        *section("Notes", description["notes"]),
        *section("Leaks", description["leaks"]),
        *section("Pending", pending_corrections(corrections, out) if corrections else []),
        *section("Report", [str(out / REPORT)]),
        *section("Review", [command_on(out, "review")]),
    ]
    if splits:
        # The splits come largest first.
        split = next((name for name in splits if name.startswith("train")), next(iter(splits)))
        loader = f"loader = dataprep.make_loader({str(out)!r}, split={split!r}, batch_seconds=200)"
        lines += section("Load it", ["import dataprep", loader])
    conversion = _conversion(tallies)
    return Summary(
        out,
        published=True,
        converted=conversion.ran,
        reused=conversion.reused,
        clips=totals["clips"],
        hours=totals["seconds"] / 3600,
        speakers=totals["speakers"],
        splits=splits,
        warnings=totals["warnings"],
        rejected=totals["rejected"],
        _text="\n".join(lines),
    )


def summarize_task(out: Path, tallies: list[Tally], *, task: str, rest: str) -> Summary:
    """For an array's task that has not published."""
    text = f"{task} is done: {'; '.join(_work_lines(tallies)) or 'it had no work'}. {rest}"
    conversion = _conversion(tallies)
    return Summary(out, published=False, converted=conversion.ran, reused=conversion.reused, _text=text)


def _conversion(tallies: list[Tally]) -> Tally:
    """A job of a chain may stop before it."""
    return next((tally for tally in tallies if isinstance(tally.stage, Convert)), Tally(tallies[0].stage))


def _work_lines(tallies: list[Tally]) -> list[str]:
    return [
        f"{count(tally.ran, tally.stage.unit)} {tally.stage.done}, {tally.reused:,} already done"
        for tally in tallies
        if tally.ran or tally.reused or isinstance(tally.stage, Convert)
    ]


def _speaker_lines(statistics: Statistics) -> list[str]:
    """Only where a model found them, since the user has yet to meet those."""
    if not statistics.has_found_speakers:
        return []
    ranked = longest_first(statistics.seconds_by["speaker"])
    if len(ranked) > _MOST_SPEAKERS:
        others = ranked[_MOST_SPEAKERS - 1 :]
        ranked[_MOST_SPEAKERS - 1 :] = [(f"and {len(others):,} more", sum(seconds for _, seconds in others))]
    width = max(len(name) for name, _ in ranked)
    return [f"{name:{width}}  {length(seconds)}" for name, seconds in ranked]


def _change_lines(clips: ClipChanges | None, settings: list[str]) -> list[str]:
    if clips is None:
        return []
    if clips == ClipChanges():
        return ["no clip" if settings else "nothing", *settings]
    lines = [f"{count(clips.added, 'clip')} added, {clips.removed:,} removed, {clips.altered:,} altered"]
    if clips.source_gone:
        lines.append(
            f"{clips.source_gone:,} of the removed came from recordings that were not found this time. "
            "If a disk is not mounted, mount it and run again."
        )
    if clips.renamed:
        lines.append(f"{count(clips.renamed, 'clip')} of {count(clips.speakers_renamed, 'speaker')} changed speaker.")
    if clips.moved:
        line = f"{count(clips.moved, 'clip')} moved to another split, "
        line += f"{clips.moved_out_of_train:,} of them from train into dev or test."
        lines.append(line + (" Do not score an earlier model on those splits." if clips.moved_out_of_train else ""))
    return [*lines, *settings]
