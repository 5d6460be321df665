"""The dataset card: a header that the Hub and `datasets` read, and a description for people.

It is made to be published. So it takes no note from dataset.json, and no setting that may hold a path or a secret.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.dataset.models import used_models
from dataprep.export.card_fields import describe_fields, feature
from dataprep.export.job import Job
from dataprep.export.kinds import Kind
from dataprep.export.markdown import front_matter, paragraphs, plain, table, verbatim
from dataprep.export.snapshot import Snapshot
from dataprep.listen.languages import language_code
from dataprep.logs import log
from dataprep.report.remedies import update_command
from dataprep.settings.changes import LISTS_OF_STEPS
from dataprep.settings.keys import as_document
from dataprep.settings.schema import Pipeline
from dataprep.wording import count, length

# The Hub refuses a name that is not on its list. These are the ones that data comes under.
_HUB_LICENSES = """apache-2.0 bsd-2-clause bsd-3-clause c-uda cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
    cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0
    cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0 etalab-2.0
    gfdl gpl-2.0 gpl-3.0 lgpl-lr mit mpl-2.0 odbl odc-by pddl unknown unlicense""".split()
_ORIGINS = {
    "corpus": "The corpus",
    "aligned": "The corpus's script, cut to the clip by a model",
    "model": "A model",
    "corrected": "A table of corrections",
    "none": "Nowhere: the clip has none",
}
_ROLES = {
    "ctc": "Comparing text with audio",
    "asr": "Recognizing speech",
    "check": "Checking text",
    "segmentation": "Finding where the voice changes",
    "speaker": "Telling voices apart",
}
_DEFAULTS = as_document(Pipeline())


def write_card(
    job: Job, files: dict[str, tuple[str, str]], kinds: dict[str, Kind], *, states_types: bool = False
) -> None:
    """`files` has the name that each split gets, and a pattern for its files. `kinds` are those of the fields."""
    snapshot = job.snapshot
    stated = snapshot.description.get("pipeline", {}).get("about", {})
    about = {key: text for key, text in stated.items() if text and text.strip()}
    if "license" not in about:
        command = update_command(snapshot.dataset, ["about.license=NAME"])
        log.info("The card states no licence. To give one, run `%s`, and export again.", command)
    header = _header(snapshot, about)
    # Left to itself, the loader merges dev-clean with dev-other, and drops unknown splits.
    data_files = [{"split": name, "path": pattern} for name, pattern in files.values()]
    header["configs"] = [{"config_name": "default", "data_files": data_files}]
    if states_types:
        header["dataset_info"] = {"features": feature(kinds)["struct"]}
    blocks = [
        front_matter(header),
        f"# {plain(about.get('name', 'Audio dataset'))}",
        *paragraphs(about.get("description", "")),
        *_section("Contents", *_contents(snapshot, {split: name for split, (name, _) in files.items()})),
        *_section("Fields", table(["Field", "Type", "Meaning"], describe_fields(kinds, snapshot.columns))),
        *_section("Where the texts and speakers came from", _origins(snapshot)),
        *_section("How it was made", *_method(snapshot.description)),
        *_section("What was left out", *_left_out(snapshot)),
        *_section("Warnings on the clips that were kept", _counted("Clips", snapshot.contents.warnings, WARNINGS)),
        *_section("Source", *paragraphs(about.get("source", ""))),
        *_section("Licence", *paragraphs(about.get("license", "None is stated."))),
        *_section("Citation", verbatim(about["citation"]) if "citation" in about else ""),
    ]
    with job.create("README.md") as card:
        card.write("\n\n".join(blocks) + "\n")


def _section(title: str, *blocks: str) -> list[str]:
    return [f"## {title}", *filter(None, blocks)] if any(blocks) else []


def _header(snapshot: Snapshot, about: dict[str, str]) -> dict[str, Any]:
    license = re.sub(r"\s+", "-", about.get("license", "").strip().lower())
    return {
        "pretty_name": about.get("name"),
        "license": license and (license if license in _HUB_LICENSES else "other"),
        "language": sorted(set(filter(None, map(language_code, snapshot.contents.languages)))),
        "tags": ["audio"],
    }


def _contents(snapshot: Snapshot, names: dict[str, str]) -> Iterator[str]:
    contents = snapshot.contents
    splits_of = Counter(speaker for speakers in contents.speakers.values() for speaker in speakers)
    rows = [(names[split], snapshot.clips[split], contents.seconds[split], contents.speakers[split]) for split in names]
    rows.append(("All splits", snapshot.clips.total(), sum(contents.seconds.values()), set(splits_of)))
    yield table(
        ["Split", "Clips", "Length", "Speakers"],
        ((name, f"{clips:,}", length(seconds), f"{len(speakers):,}") for name, clips, seconds, speakers in rows),
    )
    if shared := sum(splits > 1 for splits in splits_of.values()):
        yield f"In more than one split: {count(shared, 'speaker')}."
    if any(contents.languages):
        longest_first = Counter(contents.languages).most_common()
        yield table(["Language", "Length"], ((name or "Not stated", length(time)) for name, time in longest_first))
    forms = (f"{rate:,} Hz with {count(channels, 'channel')}" for rate, channels in sorted(contents.forms))
    yield f"The audio is at {', or '.join(forms)}."


def _origins(snapshot: Snapshot) -> str:
    texts, speakers = snapshot.contents.texts, snapshot.contents.named_speakers
    rows = [(_ORIGINS.get(one, one), f"{texts[one]:,}", f"{speakers[one]:,}") for one in sorted(texts | speakers)]
    return table(["From", "Clips with such a text", "Clips with such a speaker"], rows)


def _method(description: dict[str, Any]) -> Iterator[str]:
    if "pipeline" not in description:
        return
    version = plain(description.get("versions", {}).get("dataprep", ""))
    settings = table(["Setting", "Value"], _changed_settings(description["pipeline"]))
    yield f"It was prepared with dataprep {version}, with {'these settings' if settings else 'the default settings'}."
    yield settings
    models = []
    for role, model in used_models(description).items():
        kind, _, language = role.partition(".")
        task = _ROLES.get(kind, kind) + (language and f", in {language}")
        models.append((task, "A local model" if model.is_local else model.name.partition("@")[0], model.revision))
    yield table(["Task", "Model", "Revision"], models)


def _changed_settings(pipeline: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for section in ("audio", "cut", "listen", "text", "select", "split"):
        for name, value in pipeline.get(section, {}).items():
            key = f"{section}.{name}"
            may_be_path = section == "listen" and isinstance(value, str | dict)
            if value != _DEFAULTS[section].get(name) and not may_be_path and key != "audio.pack":  # no export has packs
                yield key, _steps(value) if key in LISTS_OF_STEPS else json.dumps(value, ensure_ascii=False)
    if passes := pipeline.get("passes"):
        yield "passes", _steps(passes)


def _steps(steps: list[dict[str, Any]]) -> str:
    """With the arguments that are numbers. Any other may be a path or a secret."""
    calls = []
    for step in steps:
        arguments = (f"{name}={value if isinstance(value, int | float) else '…'}" for name, value in step.items())
        calls.append(f"{step['use']}({', '.join(one for one in arguments if not one.startswith('use='))})")
    return ", ".join(calls)


def _left_out(snapshot: Snapshot) -> Iterator[str]:
    totals = snapshot.description.get("totals", {})
    yield _counted("Clips, files or rows", Counter(totals.get("rejected", {})), REASONS)
    if (absent := totals.get("clips", 0) - snapshot.clips.total()) > 0:
        why = (
            f" It holds only clips that meet this condition: {plain(snapshot.condition)}" if snapshot.condition else ""
        )
        yield f"This export leaves out {count(absent, 'clip')} of the prepared dataset.{why}"


def _counted(what: str, counts: Counter[str], advice: dict[str, Any]) -> str:
    rows = []
    for code, number in counts.most_common():
        # Its later sentences are for whoever has the prepared dataset.
        meaning = re.split("[.;] ", advice[code].meaning)[0].rstrip(".").replace("`", "") if code in advice else ""
        rows.append((f"{number:,}", code, meaning))
    return table([what, "Code", "Meaning"], rows)
