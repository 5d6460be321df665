"""A Whisper model's tokens."""

from pathlib import Path
from typing import Any

from dataprep.listen.languages import language_code, model_languages
from dataprep.listen.models import read_json
from dataprep.listen.records import RATE, Floats, Model

_MULTILINGUAL_TOKENS = 51865  # an English model has one fewer
_TOKENS_A_SECOND = 30  # enough for any script
_WHISPER_CODES = {"jv": "jw"}  # where they are not ISO's
_ISO_CODES = {"jw": "jv"}


class Tokens:
    def __init__(self, model: Model) -> None:
        config = read_json(model.folder, "config.json")
        self._tokenizer = _read_tokenizer(model)
        self.start, self.end = self._id_of("startoftranscript"), self._id_of("endoftext")
        self.no_speech = self._id_of("notimestamps") - 1  # its name differs between models
        self.most = config["max_target_positions"] - 4  # that a text can have after its prompt

        self._is_multilingual = config["vocab_size"] >= _MULTILINGUAL_TOKENS
        self.languages = {"en": self._id_of("en")}
        if self._is_multilingual:
            ids = range(self.start + 1, self._id_of("translate"))
            self.languages = {self._tokenizer.id_to_token(token).strip("<|>"): token for token in ids}

        generation = read_json(model.folder, "generation_config.json")
        self.stored = self._stored_language(generation)
        self._tuned_for = model_languages(model) if self.stored else []

        # The model's own list has the brackets and notes with which subtitles mark music.
        listed = generation.get("suppress_tokens") or config.get("suppress_tokens")
        self.never = [*(listed or []), *range(self.end + 1, config["vocab_size"])]
        self.never_first = [*self.never, self.end, *self._tokenizer.encode(" ", add_special_tokens=False).ids]

    def code_for(self, language: str | None) -> str | None:
        """Whisper's code for a clip's language. None if the model lacks it, or is to detect it.

        A model that is fine-tuned for a language without a token borrows another's, which it stores.
        """
        code = language_code(language)
        if self._tuned_for == [code]:
            return self.stored
        names = [(language or "").lower(), _WHISPER_CODES.get(code or "", code)]
        return next((name for name in names if name in self.languages), self.stored)

    def iso_code(self, code: str) -> str:
        """The language that one of Whisper's codes stands for in this model."""
        if code == self.stored and len(self._tuned_for) == 1:
            return self._tuned_for[0]
        return _ISO_CODES.get(code, code)

    def likeliest_language(self, logits: Floats) -> str:
        return self.stored or max(self.languages, key=lambda code: logits[self.languages[code]])

    def most_for(self, samples: int) -> int:
        """The most tokens that so much speech can need, so that a loop in a short clip ends early."""
        return int(min(self.most, 16 + _TOKENS_A_SECOND * samples // RATE))

    def prompt(self, language: str) -> list[int]:
        """What follows the start, to ask for a transcript without times."""
        task = [self.languages[language], self._id_of("transcribe")] if self._is_multilingual else []
        return [*task, self._id_of("notimestamps")]

    def text(self, tokens: list[int]) -> str:
        return " ".join(self._tokenizer.decode([token for token in tokens if token < self.end]).split())

    def encode(self, text: str) -> tuple[list[int], list[int]]:
        """A text's tokens, and the character at which each ends."""
        encoding = self._tokenizer.encode(text.replace("<|", "<:"), add_special_tokens=False)  # no special tokens
        return encoding.ids, [end for _, end in encoding.offsets]

    def _stored_language(self, generation: dict[str, Any]) -> str | None:
        """The one with which transformers would generate: a name, a code or a token."""
        forced = dict(generation.get("forced_decoder_ids") or []).get(1)
        name = generation.get("language") or (forced and self._tokenizer.id_to_token(forced))
        if not (self._is_multilingual and isinstance(name, str)):
            return None
        code = language_code(name.strip("<|>")) or ""
        return next((one for one in (name.strip("<|>"), _WHISPER_CODES.get(code, code)) if one in self.languages), None)

    def _id_of(self, name: str) -> int:
        return int(self._tokenizer.token_to_id(f"<|{name}|>"))


def _read_tokenizer(model: Model) -> Any:
    from tokenizers import Tokenizer

    path = Path(model.folder, "tokenizer.json")
    if path.exists():
        return Tokenizer.from_file(str(path))
    from transformers import AutoTokenizer  # slow to import, but it can build one from vocab.json

    return AutoTokenizer.from_pretrained(model.folder, local_files_only=True, trust_remote_code=False).backend_tokenizer
