"""One text may serve several recordings, which a layout names by a pattern."""

import re

from dataprep.corpus.paths import folders_upward, within, without_audio_extension
from dataprep.corpus.pattern import PathPattern, composed, filled

_TOKEN = re.compile(r"[^\W\d_]+|\d+")


class AudioByPattern:
    """Finds the audio that a pattern such as `wav/{speaker}/{id}_*` names, without trying each file."""

    def __init__(self, files: list[str]) -> None:
        self._files = files
        self._by_token: dict[str, set[str]] = {}
        for file in files:
            for token in _tokens(file):
                self._by_token.setdefault(token, set()).add(file)

    def find(self, pattern: PathPattern, values: list[str], folder: str) -> list[str]:
        """The pattern is tried from `folder`, and then from each one above it."""
        words = _tokens(filled(pattern.words, dict(zip(pattern.names, values, strict=True))))
        known = sorted((self._by_token.get(token, set()) for token in words), key=len)
        candidates = sorted(set.intersection(*known)) if known else self._files
        given = composed("".join(value + "\0" for value in values))
        for scope in folders_upward(folder) if candidates else ():
            paths = ((file, given + composed(file[len(scope) :])) for file in within(candidates, scope))
            fits = pattern.fullmatch
            if found := [file for file, path in paths if fits(without_audio_extension(path)) or fits(path)]:
                return found
        return []


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(composed(text).lower())
