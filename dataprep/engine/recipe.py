"""`dataprep recipe`: one pipeline file that makes a published dataset again."""

import textwrap
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import tomli_w
from msgspec.structs import replace

from dataprep.dataset.manifest import DESCRIPTION, MANIFEST, find_manifest, read_description
from dataprep.dataset.models import used_models
from dataprep.dataset.published import warn_if_changed
from dataprep.engine.recipe_layout import with_layout
from dataprep.engine.recipe_needs import command_for, needs_of
from dataprep.engine.recipe_secrets import without_secrets
from dataprep.errors import DataprepError
from dataprep.listen.records import Model
from dataprep.logs import inert
from dataprep.passes.listening.models import whisper_for_checking
from dataprep.plan.state import open_plan, published_run
from dataprep.settings.keys import as_document, from_document
from dataprep.settings.schema import ListenSettings, Pipeline

_WIDTH = 118
_LISTEN_DEFAULTS = as_document(Pipeline())["listen"]


def write_recipe(out: Path) -> str:
    """As TOML. Its first comments say what else is needed, and what cannot be promised."""
    manifest = find_manifest(out)
    out = manifest.parent
    description = read_description(out)
    if "pipeline" not in description:
        raise DataprepError(f"{out / DESCRIPTION} is missing or damaged. Run `dataprep update OUT` to write it again.")
    warn_if_changed(manifest)
    run = published_run(out)
    request = run.request if run else None
    with ExitStack() as stack:
        plan = None
        with suppress(DataprepError):  # a copy may have come without its state
            plan = stack.enter_context(open_plan(out, published=True))
        pipeline, on_layout = with_layout(from_document(description["pipeline"]), plan, out)
    overview = plan.overview if plan else None
    listen = _with_pinned_models(pipeline.listen, description, overview.models if overview else {})
    document, withheld = without_secrets(as_document(replace(pipeline, listen=listen)))
    needs = [*needs_of(out, description, document, request, overview), *withheld]
    heading = [
        *_comment("With the same DATA, this makes the dataset again:"),
        f"#   {inert(command_for(out, description, request))}".replace("\n", "\\n"),
        *_comment(f"The XXH3-64 of its {MANIFEST} is {description.get('manifest_checksum')}, as {DESCRIPTION} says."),
        *_comment(_software(description)),
        *_comment(on_layout),
        "#",
        *_comment("These must travel with it:" if needs else "Nothing else must travel with it."),
        *(line for need in needs for line in _comment(need, bullet="- ")),
    ]
    return "\n".join(heading) + "\n\n" + tomli_w.dumps(_what_matters(document))


def _comment(text: str, bullet: str = "") -> Iterator[str]:
    indents: dict[str, Any] = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    for line in textwrap.wrap(inert(text), _WIDTH, break_long_words=False, break_on_hyphens=False, **indents):
        yield f"# {line}"


def _software(description: dict[str, Any]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in description.get("versions", {}).items())
    device = f", on {description['device']}" if "device" in description else ""
    return f"It was made with {versions}{device}. Others may give other samples or scores."


def _with_pinned_models(listen: ListenSettings, description: dict[str, Any], found: dict[str, Model]) -> ListenSettings:
    """`found` are the plan's models, whose files tell what kind each is."""
    used = used_models(description)
    names = {role: model.pinned for role, model in used.items()}
    ctc_model = names.get("ctc", listen.ctc_model)
    if by_language := {role.removeprefix("ctc."): name for role, name in names.items() if role.startswith("ctc.")}:
        ctc_model = by_language | ({"en": names["ctc"]} if "ctc" in names else {})
    folders = {role: model.folder for role, model in found.items()}
    models = {role: Model(model.pinned, model.revision, folders.get(role, "")) for role, model in used.items()}
    return replace(
        listen,
        ctc_model=ctc_model,
        asr_model=names.get("asr", listen.asr_model),
        check_model=_check_model(listen, models),
        speaker_model=names.get("speaker", listen.speaker_model),
    )


def _check_model(listen: ListenSettings, models: dict[str, Model]) -> str:
    """Unless `auto` stands for a pinned asr_model, it depends on which models a machine happens to have."""
    whisper = whisper_for_checking(models, listen)
    if whisper is None:
        return "none" if listen.check else listen.check_model
    return "auto" if listen.check_model == "auto" and "check" not in models else whisper.name


def _what_matters(document: dict[str, Any]) -> dict[str, Any]:
    """Without the settings that are not set, and without the models that are not used."""
    listen = {key: value for key, value in document["listen"].items() if value != _LISTEN_DEFAULTS[key]}
    return _without_empty(
        {
            name: _without_empty(section) if isinstance(section, dict) else section
            for name, section in (document | {"listen": listen}).items()
        }
    )


def _without_empty(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, [], {})}
