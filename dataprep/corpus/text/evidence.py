"""The one test of whether a text looks like speech. It knows the forms of what else stands beside audio."""

import json
import re
from collections.abc import Iterable, Sequence

from dataprep.corpus.records import Doubt

PHONES = Doubt("phone labels", is_certain=True)
CLASS_NAMES = Doubt("class names")
_NUMBERS = Doubt("measurements", is_certain=True)
_SETTINGS = Doubt("options or fields", is_certain=True)
_TIME_STAMPS = Doubt("text with time stamps")

_LONGEST_FORM = 1000  # characters; a longer text is judged by its start
_STRAY_MARK_CHARACTERS = 1000  # a book may have one mark of any kind in so many characters
_SCRIPT_CHARACTERS = 1000

_FILE_TYPES = (
    "ark|bin|csv|flac|h5|jpg|jsonl?|lab|m4a|mid|mp3|mp4|np[yz]|ogg|opus|pkl|png|pth?|sph|srt|textgrid|trn|txt|wav"
)
_NUMBER = r"(?>[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)"
_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?"

# Forms that make up a whole text. Most corpora never need these or the marks, so they are compiled on first use.
_WHOLE_FORMS = {
    Doubt("a path", is_certain=True): rf"""
          \S+\.(?:{_FILE_TYPES})(?::\d+)?
        | (?:\.{{0,2}}/|[a-z]:[\\/]|\\\\)[^\n]*[\\/][^\n\\/]*\.[a-z]\w{{0,7}}
        | [\w.-]++(?:[\\/][\w.-]++)+(?<=\w)(?:(?<=\.[a-z]{{2}})|(?<=\.[a-z]{{3}})|(?<=\.[a-z]{{4}}))
        | (?:\.{{0,2}}|[a-z]:)(?:[\\/][\w.-]++){{2,}}/?
        | [a-z][a-z0-9]+://\S+""",
    Doubt("a checksum or an id", is_certain=True): r"(?=\d*[a-f])[0-9a-f]{8}[0-9a-f-]{8,}(?:\s+\S+\.\w+)?",
    Doubt("a date or a time stamp", is_certain=True): r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*|\d+:\d\d:\d\d[.,]\d+",
    _SETTINGS: r"""
          (?:-*[a-z][\w.-]++\s?=\s?[^\s,;&]++[\s,;&]*+)+
        | (?:[a-z]\w++:[^\s:]++\s*+){2,}
        | (?=.*(?:\d|\s--|_))(?:--[a-z][\w-]++(?:[=\s](?!--)\S++)?\s*+)+
        | (?:age|class|duration|emotion|gender|label|language|sample_?rate|score|sex|speaker(?:_?id)?):\s*\S+""",
    Doubt("a marker for scoring"): r"ignore_time_segment_in_scoring|inter_segment_gap|excluded_region",
    CLASS_NAMES: r"(?a:[a-z][a-z0-9]++(?:_[a-z0-9]++)+)|[a-g][\#b]?:(?:maj|min|dim|aug|sus|7)\S*",
    Doubt("only a tag for a sound"): r"(?:\[[^\[\]]{1,40}\]\s*+|<[^<>]{1,40}>\s*+|\([^\W\d]+\)\s*+|[♪♫]\s*+)+",
    Doubt("a mark for missing text"): r"-+|\?+|\#?n/a",
    Doubt("token numbers"): r"(?=.*\d{3})(?:\d++\s*+){12,}",
    Doubt("spelled-out letters"): r"(?:(?:\S\ )+\|\ ?){2,}(?:\S\ ?)*",
}

# Marks that stand among the words.
_MARKS = {
    PHONES: r"\w\^\w{1,4}-\w{1,4}\+\w",
    _TIME_STAMPS: (
        rf"[\[(<]\s?{_CLOCK}\s?[-\])>]|\d\s?-->\s?\d|[\[(<]\d{{1,6}}\.\d\d+s?\s?[-,\])>]|\d:\d\d:\d\d[.,]\d\d"
    ),
    Doubt("text with markup"): r"</[a-zA-Z]\w*>|<[a-zA-Z]\w* [\w:-]+=|<\|[^|\s]*\|>",
    Doubt("text with annotation"): r"\)/\(|(?<!\S)[bnolu]/(?!\S)|[^\0-~]#[1-4]|[a-z]\(\d\)(?!\S)",
    Doubt("phonetic spelling"): "ˈ",
    Doubt("several columns run together"): r"(?a)^[\w./-]{1,200}\|\w|<NA> <NA>",
}

# Every form above has one of these signs. A number or a colon is harmless where it stands as it does in prose.
_SIGNS = r"/\\_=<>{\[|#♪♫ˈəɪʊ\0-\x1f\x85\u2028\u2029"
_TELLTALE = re.compile(rf"[0-9:{_SIGNS}]")
_PROSE_WITH_NUMBERS = re.compile(
    rf"""(?=["“]?[^\W\d_])(?![^:]{{0,24}}:)(?:[^0-9:{_SIGNS}]++|(?<=[ $£€])[0-9]++(?:,[0-9]++)*+(?![.:][0-9])|: )++"""
)
_WORD = re.compile(rf"[^\W\d_][^0-9:.{_SIGNS}]*+\.?")  # or a sentence of a script without spaces
_SHORT_TOKENS = re.compile(r"(?:(?:[a-zA-Z]{1,2}|(?i:sil|pau)) ){2}[a-zA-Z]{1,3}\b")
_NUMBER_LIST = re.compile(rf"[\s\[(]*+(?:{_NUMBER}[\s,;:\[\]()]*+)+", re.IGNORECASE)
_TONED_SYLLABLE = re.compile(r"(?=[a-zü]{2})[a-z]{0,2}[aeiouvü]{1,3}(?:ng?|r|[ptkm])?[1-6]")
_LABELLED_LINE = re.compile(r"\[?[^\W\d][\w .-]{0,24}\]?\s?[:=]\s*\S")
_TIMED_LINE = re.compile(r"(?:\S{1,80}\s){0,3}\d+\.\d\d+[\s,]+\d+\.\d\d+\s|\d+:\d\d:\d\d\s|\d+\.\d+\t")
_STAMPED_LINE = re.compile(rf"{_CLOCK}(?!\w)")
_STRESS_AND_POSITION = re.compile(r"[012]?(_[bies])?$")
_KEYED_LINE = re.compile(r"[a-zA-Z][\w./-]*\d[\w.-]*[\s,;]+\S")
_VERSE = re.compile(r"\d+:\d\b")
_ARPABET = frozenset(
    "aa ae ah ao aw ax axr ay b ch d dh dx eh el en er ey f g hh ih ix iy jh k l m n ng ow oy p r s sh t th uh uw v w "
    "y z zh bcl dcl gcl kcl pcl tcl epi q hv ux nx em eng ax-h".split()
)
_ARPABET_ONLY = frozenset("aa ae ao ax axr dh dx hh ih ix iy jh uw zh ng ey ow bcl dcl gcl kcl pcl tcl".split())
_DIGRAPHS = frozenset("ch sh ts th zh ng cl ky gy ny hy ry py".split())
_IPA = re.compile("[\u0250-\u02af]")
SILENCES = frozenset("sil sp spn pau h# silb sile <sil> <eps> <p:> sil_s _".split())

_CLASS_WORDS = frozenset(
    """m f male female man woman child adult other unknown none true false positive negative neutral pos neg neu ang
    hap exc fru angry anger happy happiness sad sadness fear fearful disgust disgusted surprise surprised calm excited
    joy bored bonafide spoof real fake genuine normal abnormal anomaly clean noisy train test dev valid validation
    speech nonspeech music noise silence laughter applause cough dog cat bird rain wind siren engine car traffic blues
    classical country disco hiphop jazz metal pop reggae rock english french german spanish italian portuguese dutch
    russian arabic chinese mandarin japanese korean hindi en fr de es zh""".split()
)
_COMMAND_WORDS = frozenset(
    """yes no up down left right on off stop go start play pause next back open close hello hey hi ok okay zero one
    two three four five six seven eight nine ja nein links rechts oui non sí si sim não evet hayır""".split()
)


def unspaced_letters(text: str) -> int:
    """How many letters are of scripts that put no spaces between words: Thai, Lao, kana and Han."""
    return 0 if text.isascii() else len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", text))


def is_plain_sentence(text: str) -> bool:
    """A quick test that most transcripts pass. They have no annotation, and none of the forms above."""
    if " " not in text or text.startswith("--"):
        return False
    if _TELLTALE.search(text) and not _PROSE_WITH_NUMBERS.fullmatch(text):
        return False
    return not (_SHORT_TOKENS.match(text) and are_phones(text.split()))


def doubt_about(text: str, is_script: bool = False) -> Doubt | None:
    """Why a text may be something other than what was said, or None.

    With `is_script`, a long text is a book that is to be aligned, and may hold anything among its words.
    """
    if is_plain_sentence(text) or text.isalpha() or (" " not in text and _WORD.fullmatch(text)):
        return None
    if doubt := _whole_form(text):
        return doubt
    if is_script and len(text) > _SCRIPT_CHARACTERS:
        return None
    for doubt, mark in _MARKS.items():
        if len(re.findall(mark, text)) * _STRAY_MARK_CHARACTERS > len(text):
            return doubt
    tokens = text[:_LONGEST_FORM].split()
    if are_phones(tokens):
        return PHONES
    if is_pinyin(tokens):
        return Doubt("syllables with tone numbers")
    return _form_of_lines(text)


def _whole_form(text: str) -> Doubt | None:
    if text.startswith("<?xml") or is_nested(text):
        return Doubt("JSON or XML", is_certain=True)
    if _are_measurements(text):
        return _NUMBERS
    if len(text) > _LONGEST_FORM:
        text = text[:_LONGEST_FORM].rpartition("\n" if "\n" in text[:_LONGEST_FORM] else " ")[0]
    fitting = (doubt for doubt, form in _WHOLE_FORMS.items() if re.fullmatch(form, text, re.VERBOSE | re.IGNORECASE))
    return next(fitting, None)


def is_nested(text: str) -> bool:
    """Whether a text is a list or a map, in JSON or as Python prints it."""
    if text[:1] + text[-1:] not in ("{}", "[]"):
        return False
    if re.match(r"""\{\s*["'][^"']*["']\s*:|\[\s*\{|\[\s*'.*'\s*\]$""", text[:_LONGEST_FORM]):
        return True
    try:
        return isinstance(json.loads(text), list | dict)
    except (ValueError, RecursionError):
        return False


def _are_measurements(text: str) -> bool:
    """Digits may be spoken, and so may 3.5. Rows of fractions and long fractions are not."""
    if "." not in text or not _NUMBER_LIST.fullmatch(text):
        return False
    is_grouped = re.fullmatch(r"\d{1,4}(\.\d{1,4}){2,}\.?", text)  # 1.000.000, a date or an address
    return not is_grouped and bool(len(re.findall(r"\.\d", text)) > 1 or re.search(r"\.\d{4}|\de", text))


def are_phones(tokens: Sequence[str]) -> bool:
    """Letters that are spelled aloud are no phones, so it takes a label for silence or one that is no word."""
    if len(tokens) < 3:
        return False
    if any(len(token) > 7 for token in tokens[:200]):
        return False
    names = [_STRESS_AND_POSITION.sub("", token.lower().strip("{}")) or token for token in tokens[:200]]
    sounds = [name for name in names if name not in SILENCES]
    has_stress = any(re.fullmatch(r"\W?[A-Z]{2}[012]\W?", token) for token in tokens[:20])
    has_silence = names[0] in SILENCES
    if _ARPABET.issuperset(sounds) and (has_stress or has_silence or not _ARPABET_ONLY.isdisjoint(sounds)):
        return True
    if names[0] == "_" and names[-1] == "_":  # as the VITS family pads them
        return True
    if not all(len(name) <= 2 or name in _ARPABET for name in sounds):
        return False
    is_framed = has_silence and names[-1] in SILENCES
    are_mostly_single = len(sounds) > 4 and sum(len(name) == 1 for name in sounds) * 3 > len(sounds) * 2
    return is_framed or (are_mostly_single and any(name in _DIGRAPHS or _IPA.search(name) for name in sounds))


def are_phones_after_silence(labels: Sequence[str]) -> bool:
    """Among timed labels, one for silence is a sign even where there are few."""
    sounds = {label.lower() for label in labels} - SILENCES
    return labels[0].lower() in SILENCES and all(re.fullmatch("[a-z]", name) or name in _ARPABET for name in sounds)


def is_pinyin(tokens: Sequence[str]) -> bool:
    toned = sum(bool(_TONED_SYLLABLE.fullmatch(token)) for token in tokens)
    return toned >= 2 and toned * 3 >= len(tokens)


def _form_of_lines(text: str) -> Doubt | None:
    lines = [line.strip() for line in text.split("\n", 400)[:400] if line.strip()]
    if sum(bool(_TIMED_LINE.match(line)) for line in lines) * 3 > len(lines):
        return _TIME_STAMPS
    if len(lines) < 2:
        return None
    stamped = sum(bool(_STAMPED_LINE.search(line[:40])) for line in lines)
    if stamped >= 2 and stamped * 3 >= len(lines) and not any(map(_VERSE.match, lines)):
        return _TIME_STAMPS
    labelled = sum(bool(_LABELLED_LINE.match(line)) for line in lines)
    if labelled * 2 > len(lines) or all(map(_KEYED_LINE.match, lines)):
        return Doubt("lines that start with a speaker or a key")
    if all(len(re.findall(r"\d\.\d|[;|]\d", line)) >= 2 or line.count("\t") >= 2 for line in lines):
        return Doubt("rows of a table")
    return None


def are_class_names(texts: Iterable[str]) -> bool:
    """Whether a set of texts names genders, emotions, languages or sounds. One of them alone could be a spoken word."""
    seen = set()
    for text in texts:
        words = re.findall(r"[^\W_]+", text[:100].lower())
        named = [word for word in words if word.isalpha()]
        if not _CLASS_WORDS.issuperset(named) or len(words) > 4 or text.endswith((".", "?", "!")):
            return False
        seen.update(named)
    return len(seen) > 1


def are_commands(texts: Sequence[str]) -> bool:
    """Whether single words are of the kind that people record one at a time."""
    return any(text.lower() in _COMMAND_WORDS for text in texts)


def mean_words(texts: Sequence[str]) -> float:
    return max(len(" ".join(texts).split()), unspaced_letters("".join(texts)) / 2) / len(texts)


def read_as_speech(texts: Sequence[str]) -> bool:
    """Whether texts are too long to be names of classes, or end as sentences do, or are commands."""
    return mean_words(texts) > 3 or are_commands(texts) or any(text.endswith((".", "?", "!", "。")) for text in texts)
