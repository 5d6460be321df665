"""The commands in a wav.scp are read, and never run."""

import re
import shlex

from dataprep.corpus.paths import name_of

# For each program: the options that leave the sound as it is, alone and with one value.
_HARMLESS = {
    "cat": ("", ""),
    "flac": (r"-[cdsf]+|--(stdout|decode|silent|totally-silent|force)|-", "-o"),
    "sph2pipe": (r"-[pua]", "-f"),
    "sox": (
        r"-|-[qGDRLBs2]|-V\d?|--(no-dither|ignore-length)",
        r"-[trbec]|--(type|rate|bits|encoding|channels)|rate|channels",
    ),
    "ffmpeg": (
        r"-|pipe:1?|-(i|y|vn|nostdin|hide_banner|nostats)",
        r"-(f|ar|ac|ab|acodec|c:a|v|loglevel|sample_fmt|threads)",
    ),
}
# The options that pick one channel: the form of each one's value, and its number for the first channel.
_PICKS_CHANNEL = {
    ("sph2pipe", "-c"): (r"([1-9]\d?)", 1),
    ("sox", "remix"): (r"([1-9]\d?)", 1),
    ("ffmpeg", "-map_channel"): (r"0\.0\.(\d\d?)", 0),
    ("ffmpeg", "-af"): (r"pan=(?:mono|1c)\|c0=c(\d\d?)", 0),
}


def decoded_file(entry: str) -> tuple[str, int | None] | None:
    """The file and channel that a wav.scp entry stands for, or None if it does anything but decode one file."""
    if not entry or re.search(r"\.ark:\d+$", entry):
        return None
    if not entry.endswith("|"):
        return entry, None
    command = _words(entry.removesuffix("|"))
    program = name_of(command[0]) if command else ""
    if program not in _HARMLESS:
        return None
    alone, with_value = _HARMLESS[program]
    files = []
    channel = None
    words = iter(command[1:])
    for word in words:
        if (program, word) in _PICKS_CHANNEL:
            form, first = _PICKS_CHANNEL[program, word]
            number = re.fullmatch(form, next(words, ""))
            if not number or channel is not None:
                return None
            channel = int(number[1]) - first
        elif re.fullmatch(with_value, word):
            next(words, None)
        elif not re.fullmatch(alone, word):
            files.append(word)
    if len(files) != 1 or files[0].startswith("-"):
        return None
    return files[0], channel


def _words(command: str) -> list[str]:
    """The words of one simple command. A pipeline, a redirection or broken quoting gives none."""
    lexer = shlex.shlex(command.replace("2>/dev/null", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    if any(re.fullmatch(r"[;&|<>()]+", word) or "`" in word for word in words):
        return []
    return words
