"""Gather the further texts of the rows that are about one clip."""

from dataprep.corpus.records import Claim, Remarks, Texts


def gathered_texts(audio: str, claims: list[Claim], remarks: Remarks) -> Texts | None:
    """A list takes those of each row. Two people may write the same caption, but a second file only repeats it."""
    texts: Texts = {}
    origins: dict[tuple[str, str], str] = {}  # the first file to give each text
    for claim in claims:
        for name, value in (claim.clip.texts or {}).items():
            if isinstance(value, list):
                new = [text for text in value if origins.setdefault((name, text), claim.origin) == claim.origin]
                texts[name] = [*texts.get(name, ()), *new]
            elif texts.setdefault(name, value) != value:
                detail = (
                    f"{claim.origin} has the {name} {value!r}, but {texts[name]!r} was used; "
                    f"to keep both, add `list = true` to texts.{name}"
                )
                remarks.reject(audio, "conflicting_transcript", detail, id=claim.clip.id)
    return texts or None


def has_text_in_a_list(claim: Claim) -> bool:
    """Then it is not lost where another row's becomes the clip's `text`."""
    lists = (value for value in (claim.clip.texts or {}).values() if isinstance(value, list))
    return any((claim.clip.text or "").split() == text.split() for texts in lists for text in texts)
