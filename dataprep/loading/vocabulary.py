"""A vocabulary of characters, for models that are trained with CTC."""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from dataprep.conditions.rows import field_of
from dataprep.errors import DataprepError, UsageError
from dataprep.files import StrPath, atomic_write
from dataprep.loading.dataset import Data, Names, open_datasets

_FORMAT_VERSION = 1
_FIRST_CHARACTER_ID = 3


def texts_in(value: Any, field: str) -> list[str]:
    """A clip's field holds one text, a list of them, or none."""
    texts = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise UsageError(f"{field} holds {value!r}, which is no text. Name a text, such as a layout's `texts`.")
    return texts


class Vocabulary:
    """Turns text into one id for each character, and back. Pass it to make_loader as the `tokenizer`.

    The ids 0, 1 and 2 are `blank_id`, `pad_id` and `unknown_id`, and the characters follow. `len` counts all of them,
    so it is the size of a model's output.

    Args:
        characters: Each character once, in the order of their ids.

    Example:
        >>> vocabulary = dataprep.Vocabulary("abc ")
        >>> vocabulary("a cab")
        [3, 6, 5, 3, 4]
    """

    blank_id = 0  # the default of torch.nn.CTCLoss
    pad_id = 1
    unknown_id = 2

    def __init__(self, characters: Iterable[str]) -> None:
        self.characters = tuple(characters)
        self._ids: dict[str, int] = {}
        for number, character in enumerate(self.characters, _FIRST_CHARACTER_ID):
            if not isinstance(character, str) or len(character) != 1:
                raise UsageError(f"{character!r} is not one character. For longer tokens, use SentencePiece.")
            if character in self._ids:
                raise UsageError(f"{character!r} is in the vocabulary twice. Give each character once.")
            self._ids[character] = number

    @classmethod
    def from_dataset(cls, data: Data | Sequence[Data], split: Names | None = None, *, field: str = "text") -> Self:
        """Collect the characters of the clips' `text`, in Unicode order. No audio is read.

        Args:
            data: A prepared folder, a manifest or an AudioDataset, or a list of them.
            split: Look only at this split, or these splits.
            field: The text to look at instead, such as "translation".

        Example:
            >>> vocabulary = dataprep.Vocabulary.from_dataset("prepared", split="train")
        """
        datasets = open_datasets(data, split=split)
        characters: set[str] = set()
        for dataset in datasets:
            for position in range(len(dataset)):
                characters.update(*texts_in(field_of(dataset._row(position), field), field))
        if not characters:
            folders = ", ".join(dataset._folder for dataset in datasets)
            raise UsageError(f"no clip in {folders} has {field}. Prepare the data with its transcripts.")
        return cls(sorted(characters))

    def __call__(self, text: str) -> list[int]:
        """Return each character's id, or `unknown_id` for one that the vocabulary lacks. The text is not normalized."""
        return [self._ids.get(character, self.unknown_id) for character in text]

    def decode(self, ids: Iterable[Any], *, ctc: bool = False) -> str:
        """Turn ids into text. Blanks and padding are left out, and an unknown character becomes U+FFFD.

        Args:
            ids: One clip's ids, as a list, an array or a tensor.
            ctc: First merge each run of equal ids, as a CTC model's best id for each frame needs.

        Example:
            >>> dataprep.Vocabulary("ab").decode([3, 3, 0, 3, 4, 4], ctc=True)
            'aab'
        """
        numbers = ids.tolist() if hasattr(ids, "tolist") else list(ids)
        if ctc:
            numbers = [number for number, _ in groupby(numbers)]
        texts = ("", "", "\N{REPLACEMENT CHARACTER}", *self.characters)
        for number in numbers:
            if isinstance(number, list):
                raise UsageError("decode takes the ids of one clip. Call it for each row of a batch.")
            if not 0 <= number < len(self):
                raise UsageError(f"there is no id {number}: this vocabulary's ids go from 0 to {len(self) - 1}.")
        return "".join(texts[number] for number in numbers)

    def save(self, path: StrPath) -> None:
        """Write the vocabulary as JSON. Keep it with the model, since other data would give other ids.

        The file has a `format_version`, and the list of `characters` from id 3 on.

        Args:
            path: The file to write or replace.

        Example:
            >>> dataprep.Vocabulary("abc").save("run/vocabulary.json")
        """
        path = Path(path)
        stored = {"format_version": _FORMAT_VERSION, "characters": self.characters}
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps(stored, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a vocabulary.

        Args:
            path: A file that `save` wrote.

        Example:
            >>> dataprep.Vocabulary("abc").save("run/vocabulary.json")
            >>> dataprep.Vocabulary.load("run/vocabulary.json")
            Vocabulary('abc')
        """
        try:
            stored = json.loads(Path(path).read_bytes())
            version = stored["format_version"]
            if version > _FORMAT_VERSION:
                raise DataprepError(f"{path} is in format {version}, which is newer than this dataprep. Upgrade it.")
            return cls(stored["characters"])
        except (ValueError, KeyError, TypeError) as error:
            raise DataprepError(f"{path} is not a vocabulary. Choose a file that Vocabulary.save wrote.") from error

    def __len__(self) -> int:
        return _FIRST_CHARACTER_ID + len(self.characters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.characters == other.characters

    def __hash__(self) -> int:
        return hash(self.characters)

    def __repr__(self) -> str:
        return f"Vocabulary({''.join(self.characters)!r})"
