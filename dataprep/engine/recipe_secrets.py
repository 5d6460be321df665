"""Take out of a recipe the arguments of steps and passes that it must not hold, or cannot."""

import re
from copy import deepcopy
from typing import Any

from dataprep.settings.changes import LISTS_OF_STEPS

_SECRET_NAME = re.compile(
    r"(.*[_-])?(token|secret|pass(word|wd|phrase)|credentials?|auth(orization)?|(api|access|secret|private)[_-]?key)",
    re.IGNORECASE,
)
_OF_A_TOKENIZER = re.compile(r"(pad|bos|eos|unk|sep|cls|mask|blank)_token")
_SECRET_VALUE = re.compile(r"://[^/\s]*@|://\S*\?\S*=|\b(hf_|sk-|ghp_)[\w-]{20,}|\bBearer \S")


def without_secrets(document: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Also gives a sentence for each argument that was taken out."""
    document = deepcopy(document)
    withheld = []
    for setting in LISTS_OF_STEPS:
        section, _, name = setting.partition(".")
        for step in document[section][name] if name else document[section]:
            for argument, value in list(step.items()):
                if why := _objection(argument, value):
                    del step[argument]
                    key = f"{setting}.{step['use']}.{argument}"
                    withheld.append(f"The value of {key}, which is left out since {why}. Give it with --set.")
    return document, withheld


def _objection(name: str, value: Any) -> str | None:
    if isinstance(value, dict | list | tuple):
        parts = value.items() if isinstance(value, dict) else ((name, item) for item in value)
        return next(filter(None, (_objection(*part) for part in parts)), None)
    if value is None:
        return "it was None or not finite, which the dataset does not tell apart"
    is_named_so = _SECRET_NAME.fullmatch(name) and not _OF_A_TOKENIZER.fullmatch(name)
    return "it looks like a secret" if isinstance(value, str) and (is_named_so or _SECRET_VALUE.search(value)) else None
