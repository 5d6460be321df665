"""Compare the names of languages."""

from dataprep.text.languages import parse_language


def is_language(name: str, wanted: str) -> bool:
    """Whether a clip's language is the wanted one, or a variety of it.

    >>> is_language("pt_BR", "Portuguese"), is_language("pt_BR", "pt-br"), is_language("pt", "pt-BR")
    (True, True, False)
    """
    return parse_language(name).code == parse_language(wanted).code and _variety(name) >= _variety(wanted)


def _variety(name: str) -> set[str]:
    """The region, the script and whatever else follows the language."""
    return set(name.strip().lower().replace("-", "_").split("_")[1:])
