"""Whether `text.language` names a language. It is written into every row, so a slip would travel far."""

import re

from dataprep.errors import UsageError
from dataprep.text.languages import has_rules

# ISO 639 has these under other names, or no longer has them. x starts a tag of one's own.
_ALSO = "cantonese frisian greek jw luganda mandarin māori occitan sh sorani x".split()


def check_language(name: str, key: str = "text.language") -> None:
    if not _is_language(name):
        raise UsageError(
            f"{key} cannot be {name!r}, which names no language. Give an ISO 639 code such as de, yue or "
            "pt-BR, or an English name such as German. For a language without a code, write x- before a name."
        )


def _is_language(name: str) -> bool:
    if has_rules(name):
        return True
    from iso639 import is_language  # it is slow to import

    base = re.split(r"[-_(]", name)[0].strip()
    if base.lower() in _ALSO or is_language(base.lower()):
        return True
    last_word = base.rpartition(" ")[2]  # as in Brazilian Portuguese
    return any(is_language(spelling) for spelling in (name, base.title(), last_word.title()))
