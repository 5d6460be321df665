"""Every warning and reason for rejection, with what it means and what to do. The site's list is made from this.

A remedy names settings, and holds no placeholder. Its only `--set` may be one that ends it and adds the warning to
select.drop_warnings. The summary and the report make a whole command of that.
"""

from typing import NamedTuple


class Advice(NamedTuple):
    meaning: str
    remedy: str


def _drop(code: str) -> str:
    return f"Leave them out with `--set select.drop_warnings+={code}`."


_CHANGE_LIMIT = "rejected.jsonl names the `select` setting to change."

WARNINGS = {
    "no_transcript": Advice(
        "No transcript was found.", "Name their table with `--transcripts`, or make one with `--transcribe`."
    ),
    "empty_text": Advice("Nothing is left of the transcript once normalized.", _drop("empty_text")),
    "conflicting_transcripts": Advice(
        "The corpus has another, different transcript; it is in rejected.jsonl.",
        "Choose a table with `--transcripts`, or pass over a file in `corpus.exclude`.",
    ),
    "texts_lost": Advice(
        "The clip was cut from a recording whose further texts, such as a translation, are for all of it.",
        "Give each row of their table a start and an end.",
    ),
    "suspect_transcript": Advice(
        "The text may be something other than what was said. The summary names the file and the cause.",
        "Name the right column in `transcripts.text_column`, or state the corpus's layout with `--layout`.",
    ),
    "transcript_mismatch": Advice(
        "The model heard something other than the text.",
        "Correct them in `dataprep review`, or leave them out with `--set select.drop_warnings+=transcript_mismatch`.",
    ),
    "language_mismatch": Advice(
        "The model heard another language than the clip's, or than its speaker's or the corpus's.",
        _drop("language_mismatch"),
    ),
    "unchecked": Advice("`--check` could not judge the text. The summary says why.", _drop("unchecked")),
    "overlapping_speech": Advice("Another segment of the recording overlaps this one.", _drop("overlapping_speech")),
    "several_voices": Advice("The model heard a second voice for over a second.", _drop("several_voices")),
    "speaker_mismatch": Advice(
        "The clip does not sound like its speaker's other clips. `heard_speaker` says whom it sounds like.",
        "Correct them in `dataprep review`, or leave them out with `--set select.drop_warnings+=speaker_mismatch`.",
    ),
    "clock_uncertain": Advice(
        "The recording's time stamps have gaps, and the table does not say whether its times count them.",
        "Listen to a late clip. If it is shifted, export the audio as WAV and transcribe that.",
    ),
    "number_guessed": Advice(
        "A number was spelled out, but its reading depends on grammar or context.",
        "Read a few, and spell the wrong ones in `text.replace`.",
    ),
    "encoding_guessed": Advice(
        "The transcript's encoding was guessed, or it can be read both as UTF-8 and as the stated one.",
        "Read a few; if letters are wrong, name the encoding in `transcripts.encoding`.",
    ),
    "english_assumed": Advice(
        "Numbers were spelled in English, as the corpus names no language.",
        "Set `text.language` to the language's code, such as en or de.",
    ),
    "digits_left": Advice(
        "Some digits have several readings, or no rules in this language.",
        "Spell them in `text.replace`, or leave them out with `--set select.drop_warnings+=digits_left`.",
    ),
    "same_name": Advice(
        "Another file differs only in its extension, so the id keeps the extension.",
        "If they are copies, pass over one kind in `corpus.exclude`.",
    ),
    "suspect_archive": Advice(
        "The clip's archive is damaged, and the damage may have changed its audio or text.",
        "Copy the archive again, or leave them out with `--set select.drop_warnings+=suspect_archive`.",
    ),
    "upsampled": Advice(
        "The source has a lower rate than the output.", "Choose a lower `audio.sample_rate`, if it matters."
    ),
    "clipped": Advice("Over 0.01% of the source's samples are flat at full scale.", _drop("clipped")),
    "scaled_down": Advice("The audio went over full scale, and was made quieter to fit.", "None is needed."),
    "poor_quality": Advice(
        "The predicted listening quality, `mos`, is low, as noise, echo or loud music make it.",
        _drop("poor_quality"),
    ),
    "silent": Advice("The peak is under -60 dB.", _drop("silent")),
    "antiphase": Advice("The channels cancel each other, so the loudest was kept alone.", "Check the wiring."),
    "several_tracks": Advice("The file has several audio tracks; the first was used.", "Export the one you want."),
    "header_repaired": Advice(
        "The header's length was missing or wrong; all the audio present was read.", "Check that none ends early."
    ),
    "damaged": Advice("Part of the file could not be decoded and is missing.", _drop("damaged")),
    "truncated": Advice("The file is cut off, and `audio.keep_truncated` kept its start.", "Copy it again."),
    "span_trimmed": Advice("The segment ends up to 0.5 s after the recording, and was shortened.", "Check its times."),
    "duration_mismatch": Advice(
        "A NeMo manifest gives no offset, and a duration over 0.5 s from the file's; the whole file was used.",
        'If it means only the start, add `"offset": 0`.',
    ),
    "loudness_limited": Advice(
        "Reaching the target loudness would have clipped, so the clip is over 0.5 LU quieter.",
        "Lower `audio.steps.normalize_loudness.lufs`.",
    ),
}

OWN_REASONS = {
    "unreadable": Advice(
        "The file is not audio, has a broken header, is a dead link, or may not be read.", "Replace or remove the file."
    ),
    "bad_archive": Advice(
        "An archive, or a member of one, is cut off, damaged, encrypted or past a limit.",
        "Copy the archive again, or unpack it. The detail says which.",
    ),
    "truncated": Advice(
        "The file is cut off.", "Copy it again, or turn on `audio.keep_truncated` and let its warning through."
    ),
    "empty": Advice("The file, or what a step left of it, holds no samples.", "Record or export it again."),
    "non_finite": Advice("The samples hold NaN or infinity.", "Export it again."),
    "no_audio_stream": Advice("The file is a video or other container without sound.", "Replace or remove the file."),
    "no_such_channel": Advice(
        "The channel asked for is not there.",
        "Change `audio.pick_channel`, or the transcript's channel. Both count from 0.",
    ),
    "too_many_channels": Advice("FLAC holds at most 8 channels.", "Use `--format wav`."),
    "decoder_crashed": Advice("Converting the file crashed or hung its worker.", "Export it again."),
    "missing_audio": Advice("A transcript names audio that is not there.", "Add the file or correct the name."),
    "missing_track": Advice(
        "The file has no partner for one of the tracks, or several, or is in none of the patterns or rows.",
        "Add the file, or correct the pattern or the row.",
    ),
    "tracks_differ": Advice(
        "The tracks differ in length by over 0.05 s, or in their number of channels.", "Export them alike."
    ),
    "excluded": Advice(
        "The audio is left out by `corpus.exclude`, or the corpus itself marks it as not for use.", "None is needed."
    ),
    "ambiguous_audio": Advice("A transcript's name fits several files.", "Give the folder too in the table."),
    "conflicting_transcript": Advice(
        "Another transcript of the same audio was used.",
        "Choose a table with `--transcripts`. To keep them all, as captions, name them in a layout's `texts`.",
    ),
    "unreadable_transcript": Advice("A transcript file, or a line of one, cannot be read.", "The detail says why."),
    "text_too_long": Advice(
        "A transcript has far more text than its audio file can hold, and was not used.",
        "Check that they belong together. For a whole book, use `--align`.",
    ),
    "unsupported_command": Advice(
        "A wav.scp entry does more than decode a file; commands are never run.", "Run it yourself and name its output."
    ),
    "bad_span": Advice("A segment's times are not numbers, or its end is not after its start.", "Correct the times."),
    "span_outside": Advice(
        "A segment lies outside its recording.", "If the audio is already cut, turn off `transcripts.use_times`."
    ),
    "unspoken_text": Advice(
        "This part of a script was not found in its recording.", "Check that the script belongs to the recording."
    ),
    "unaligned_audio": Advice(
        "This part of a recording holds speech that its script lacks.", "Add the words to the script to keep it."
    ),
    "untranscribed": Advice(
        "The model wrote no text for this part of a recording.", "If it is speech, try another `listen.asr_model`."
    ),
    "overlapping_speech": Advice(
        "Two people speak at once here.",
        "None is needed for what `--speakers` cuts out. A corpus's own segments follow `select.drop_warnings`.",
    ),
    "uncertain_speaker": Advice(
        "The voice may change within this part of a recording, or it is too short to tell whose it is.",
        "None is needed. Without `--speakers`, recordings are cut whoever speaks.",
    ),
    "no_speech": Advice(
        "No speech was heard in the recording.",
        "If it does hold speech, set `cut.method` to fixed, which cuts without listening.",
    ),
    "no_transcript": Advice(
        "The pipeline needs text, and there is none.", "Add the transcripts, or turn off `select.require_text`."
    ),
    "outside_alphabet": Advice(
        "The text has characters that are not allowed.", "Extend `text.alphabet` or `text.replace`."
    ),
    "duplicate": Advice("Another clip has the same samples.", "To keep them, turn off `select.drop_duplicates`."),
    "near_duplicate": Advice(
        "Another clip is the same recording, in another codec, at another level or trimmed.",
        "To keep them, turn off `select.drop_near_duplicates`.",
    ),
    "not_sampled": Advice(
        "The clip is not in the sample of the training split.",
        "Raise `select.max_hours` or `select.max_hours_per_speaker`.",
    ),
    "dropped_by_hand": Advice(
        "The corrections drop the clip.", "Take that back in `dataprep review`, or in the table."
    ),
    "too_short": Advice("The clip is shorter than the limit.", "Change `select.min_duration`."),
    "too_long": Advice(
        "The clip is longer than the limit.",
        "Change `select.max_duration`, or use `--align`. Cut a file that is over 48 hours, or 4 GB as WAV.",
    ),
    "speaking_rate": Advice(
        "There is too much or too little text for the length, so the transcript may be wrong.", _CHANGE_LIMIT
    ),
    "out_of_range": Advice("A measurement is outside its limit.", _CHANGE_LIMIT),
    "filtered": Advice("The clip does not meet the condition.", "Change `select.where`."),
    "pass_failed": Advice(
        "A pass of your own raised an error on this clip.",
        "The detail has the error. Correct the pass or the clip: each run tries it again.",
    ),
}

# A clip that is dropped for a warning has that warning's code as its reason.
REASONS = {
    code: Advice(warning.meaning, "Keep them by changing `select.drop_warnings`.") for code, warning in WARNINGS.items()
} | OWN_REASONS
