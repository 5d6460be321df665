"""The encoding of the names in a zip file that states none. Windows writes them in its language's DOS code page."""

import codecs
import re

_USUAL = "utf-8 cp437 cp737 cp862 cp866 cp874 cp932 cp949 gb18030 big5hkscs".split()
# Where texts are in the first of these, names are often in the second.
_DOS_PAGES = {
    "cp1250": "cp852", "cp1251": "cp866", "cp1252": "cp850", "cp1253": "cp737", "cp1254": "cp857", "cp1255": "cp862",
    "cp1256": "cp720", "cp1257": "cp775", "iso8859-1": "cp850", "iso8859-2": "cp852", "iso8859-15": "cp850",
}  # fmt: skip


def encoding_of(names: list[bytes], stated: str | None) -> tuple[str, bool]:
    """Also returns whether it is a guess. `stated` is that of the transcripts."""
    import chardet  # slow to import

    stated = codecs.lookup(stated or "utf-8").name
    candidates = ["utf-8", stated, _DOS_PAGES[stated]] if stated in _DOS_PAGES else _USUAL
    # Extensions, numbers and a folder's name repeated for each file only mislead it.
    parts = dict.fromkeys(part for name in names for part in re.split(rb"[/.]", name) if not part.isascii())
    sample = b" ".join(parts)
    found = chardet.detect(sample, include_encodings=candidates, no_match_encoding=candidates[1], compat_names=False)
    guess = found["encoding"] or candidates[1]
    if stated in _DOS_PAGES or stated.startswith("utf"):
        return guess, guess not in ("utf-8", stated)
    # Two-byte characters can pass for UTF-8 by chance, whereas real UTF-8 is longer or broken when read as them.
    as_stated = sample.decode(stated, "replace")
    is_utf8 = guess == "utf-8" and ("\ufffd" in as_stated or len(as_stated) > len(sample.decode(errors="replace")))
    return guess if is_utf8 else stated, False
