"""Which models a pipeline needs for its corpus, and which of them takes a clip.

A plan keeps its models by role: `ctc`, `ctc.es` for an entry of a table, `asr`, and `check` where that is not `asr`.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dataprep.corpus.records import Recording
from dataprep.errors import DataprepError, UsageError
from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.languages import language_code, looks_foreign, model_languages, text_languages
from dataprep.listen.models import Kind, fetch_model, is_at_hand, is_whisper, require_libraries
from dataprep.listen.records import Model
from dataprep.logs import log
from dataprep.settings.load import Recipe
from dataprep.settings.schema import ListenSettings
from dataprep.stages.devices import ModelHost

Models = dict[str, Model]

_LIBRARIES = ("onnxruntime", "torch", "transformers")
_DEFAULTS = ListenSettings()
_SAMPLED_TEXTS = 500  # at least, and fewer than twice as many
_FOREIGN_SHARE = 0.01  # fewer texts than this may only look foreign


class _Text(NamedTuple):
    language: str | None
    text: str


def needed_models(settings: ListenSettings) -> dict[str, str]:
    """The name for each role that the settings call for, whatever the corpus."""
    names: dict[str, str] = {}
    if settings.check or settings.align or settings.words:
        names |= _ctc_names(settings)
    if settings.transcribe:
        names["asr"] = settings.asr_model
    return names


def possible_models(settings: ListenSettings) -> dict[str, str]:
    """Those, and the ones that only some corpora need."""
    names = needed_models(settings)
    if settings.align:
        names["asr"] = settings.asr_model
    if settings.check and settings.check_model != "none":
        name = settings.check_model
        if name == "auto":
            named = Model(settings.asr_model, revision="", folder=settings.asr_model)
            name = settings.asr_model if is_whisper(named) else _DEFAULTS.asr_model
        names["asr" if name == settings.asr_model else "check"] = name
    return names


def ctc_for(models: Models, language: str | None, text: str) -> Model | None:
    """The CTC model for a text, or None if none knows its stated language. It may yet lack the text's letters."""
    code = language_code(language)
    if not code and any(role.startswith("ctc.") for role in models):
        return models.get(f"ctc.{next(iter(text_languages(text)))}") or models.get("ctc") or models.get("ctc.en")
    model = models.get(f"ctc.{code}") or models.get("ctc")
    known = model_languages(model) if model else []
    return None if code and known and code not in known else model


def whisper_for_checking(models: Models, settings: ListenSettings) -> Model | None:
    if not settings.check or settings.check_model == "none":
        return None
    model = models.get("check") or models.get("asr")
    return model if model and is_whisper(model) else None


def fetch_models(recipe: Recipe, recordings: Iterable[Recording]) -> Models:
    """Download what is missing. The plan keeps the result, so all array tasks use one revision and need no network."""
    settings = recipe.pipeline.listen
    needed, possible = needed_models(settings), possible_models(settings)
    if not needed:
        return {}
    require_libraries("listen.asr_model" if list(needed) == ["asr"] else "listen.ctc_model")
    languages, texts = _survey(recordings, recipe.pipeline.text.language)
    has_no_english = languages and languages.isdisjoint({"en", None})
    if has_no_english and len(possible) > 1 and needed.get("ctc") == _DEFAULTS.ctc_model:
        del needed["ctc"], possible["ctc"]
    models = {role: _fetch(recipe, role, name) for role, name in needed.items()}
    for role in sorted(possible.keys() - models.keys()):
        name = possible[role]
        checks = settings.check and settings.check_model != "none" and (role == "check" or "check" not in possible)
        is_named = name != _DEFAULTS.asr_model or name == settings.check_model
        lacks_language = any(code and not ctc_for(models, code, "") for code in languages)
        if lacks_language or (checks and (is_named or is_at_hand(name, "whisper", "listen.check_model"))):
            models[role] = _fetch(recipe, role, name)
        elif _has_foreign_texts(models, texts):
            try:
                models[role] = _fetch(recipe, role, name)
            except DataprepError as error:  # the rest of the corpus can still be heard
                log.warning("some texts seem to be in another language, but %s", error)
    return models


def host_for(model: Model, out: Path, device: str, *, largest: Model | None = None) -> ModelHost:
    """`largest` is a larger model that the same workers may load."""
    return ModelHost(device, out, identity=model.revision, libraries=_LIBRARIES, folder=(largest or model).folder)


def _ctc_names(settings: ListenSettings) -> dict[str, str]:
    if isinstance(settings.ctc_model, str):
        return {"ctc": settings.ctc_model}
    names: dict[str, str] = {}
    for language, name in settings.ctc_model.items():
        if not (code := language_code(language)):
            raise UsageError(f"listen.ctc_model has the key {language!r}, which is no language. Use a code such as es.")
        if names.setdefault(f"ctc.{code}", name) != name:
            raise UsageError(f"listen.ctc_model has two models for {code}. Keep one, since regions are not told apart.")
    return names if "ctc.en" in names else {"ctc": str(_DEFAULTS.ctc_model), **names}


def _fetch(recipe: Recipe, role: str, name: str) -> Model:
    setting = role.partition(".")[0]
    kinds: dict[str, Kind] = {"ctc": "ctc", "asr": "asr", "check": "whisper"}
    folders = [os.path.join(folder, name) for folder in reversed(recipe.folders())]
    place = next((folder for folder in folders if os.path.isdir(folder)), name)
    found = fetch_model(place, kinds[setting], f"listen.{setting}_model")
    return Model(name, found.revision, found.folder)


def _survey(recordings: Iterable[Recording], default: str | None) -> tuple[set[str | None], list[_Text]]:
    """The codes of the stated languages, with None where a clip has none, and an even sample of the texts."""
    languages, texts = set(), []
    step = 1
    for number, clip in enumerate(clip for recording in recordings for clip in recording.clips):
        languages.add(code := language_code(clip.language or default))
        if clip.text and number % step == 0:
            texts.append(_Text(code, clip.text))
        if len(texts) == 2 * _SAMPLED_TEXTS:
            texts, step = texts[::2], 2 * step
    return languages, texts


def _has_foreign_texts(models: Models, texts: list[_Text]) -> bool:
    """Whether, whatever is stated, more than a few are in a language that their CTC model does not know."""
    alphabets = {model: Alphabet(model) for role, model in models.items() if role.startswith("ctc")}
    foreign = 0
    for language, text in texts:
        model = ctc_for(models, language, text)
        spelling = alphabets[model].spell(text[:1000]) if model else None
        is_spellable = spelling and len(spelling.lacking) <= len(spelling.tokens)
        foreign += not (model and is_spellable) or looks_foreign(text, alphabets[model].languages)
    return foreign > _FOREIGN_SHARE * len(texts)
