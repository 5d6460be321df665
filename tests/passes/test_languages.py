"""--check in a corpus of several languages, and which models it fetches."""

import json
import shutil
from pathlib import Path

import pytest

import dataprep
from dataprep.listen.models import fetch_model
from tests.helpers import build, by_id, cli, contents, rows
from tests.listen.prompts import TEXTS, prompt
from tests.listen.voice import ASR_MODEL, CTC_MODEL, say

pytestmark = pytest.mark.xdist_group("listening")

ENGLISH = "Please call the office before Friday."
TINY = {"listen.asr_model": ASR_MODEL}


def corpus_of(folder, clips):
    """`clips` has the samples, text, language and speaker of each id."""
    lines = [f"{name}.wav\t" + "\t".join(fields) for name, (_, *fields) in clips.items()]
    files = {f"{name}.wav": clip[0] for name, clip in clips.items()}
    return build(folder, files | {"list.tsv": "\n".join(["file\ttext\tlanguage\tspeaker", *lines])})


def clips_of(language, stated, speaker):
    return {
        f"{language}-{name}": (prompt(language, name), text, stated, speaker) for name, text in TEXTS[language].items()
    }


def check(data, out, settings=TINY, **options):
    return " ".join(str(dataprep.prepare(data, out, check=True, settings=settings, jobs=1, **options)).split())


def warned(out):
    return {row["id"]: row["warnings"] for row in rows(out) if row["warnings"]}


def models(out):
    return {role: model["name"] for role, model in json.loads((out / "dataset.json").read_text())["models"].items()}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    spanish, russian = (prompt(language, "conf-onlyperson") for language in TEXTS)
    clips = {
        "english": (say(ENGLISH), ENGLISH, "en", "a"),
        "spanish": (spanish, TEXTS["es"]["conf-onlyperson"], "es-MX", "a"),
        "russian": (russian, TEXTS["ru"]["conf-onlyperson"], "Russian", "a"),
        "wrong": (prompt("ru", "conf-full"), TEXTS["ru"]["conf-kicked"], "ru", "a"),
        "stranger": (prompt("es", "conf-extended"), TEXTS["es"]["conf-extended"], "en", "a"),
        "zulu": (say("Good morning."), "Sawubona, unjani?", "zu", "a"),
    }
    data, out = corpus_of(tmp_path_factory.mktemp("mixed"), clips), tmp_path_factory.mktemp("checked")
    return data, out, check(data, out)


def test_each_language_is_checked_on_one_scale(mixed):
    _, out, summary = mixed
    assert warned(out) == {"wrong": ["transcript_mismatch"], "stranger": ["language_mismatch"], "zulu": ["unchecked"]}
    heard = {row["id"]: row.get("heard_language") for row in rows(out)}
    assert heard == {"english": "en", "spanish": "es", "russian": "ru", "wrong": "ru", "stranger": "es", "zulu": None}
    assert by_id(out)["english"]["heard"] == "please call the office before friday"  # as the CTC model writes
    assert "1 clip could not be checked" in summary and "does not know Zulu" in summary
    assert models(out) == {"ctc": CTC_MODEL, "asr": ASR_MODEL}


def test_the_results_are_cached_and_survive_a_repair_and_a_merge(mixed, out, tmp_path):
    data, checked, _ = mixed
    shutil.copytree(checked, out)
    (out / "manifest.jsonl").write_text("")
    cli("verify", out, "--repair")
    assert contents(out) == contents(checked)
    dataprep.prepare(out, tmp_path / "merged", jobs=1)
    assert warned(tmp_path / "merged") == warned(out)
    assert by_id(tmp_path / "merged")["stranger"]["heard_language"] == "es"
    drops = {"select.max_mismatch": 3, "select.drop_warnings": ["unchecked", "language_mismatch"]}
    assert "0 clips checked" in check(data, out, TINY | drops)
    assert sorted(by_id(out)) == ["english", "russian", "spanish"]


def test_where_no_language_is_stated_a_speaker_has_one(data, out):
    clips = clips_of("es", "", "ana") | clips_of("ru", "", "olga")
    clips["guest"] = (prompt("ru", "conf-locked"), "Эта конференция закрыта.", "", "ana")
    check(corpus_of(data, clips), out)
    assert {name: codes for name, codes in warned(out).items() if "language_mismatch" in codes} == {
        "guest": ["language_mismatch"]
    }
    assert [row["heard_language"] for row in rows(out)] == ["es"] * 4 + ["ru"] * 5


def test_a_language_that_is_heard_poorly_is_named_once_but_wrong_texts_stay_flagged(data, out):
    texts = """Mae hi'n bwrw glaw heddiw. Rydw i'n hoffi darllen llyfrau. Ble mae'r orsaf drenau agosaf.
        Aeth y plant i'r ysgol yn gynnar. Mae'r mynydd yn uchel iawn. Diolch yn fawr am eich cymorth.
        Roedd y tywydd yn ofnadwy ddoe. Byddwn ni'n mynd adref yfory""".split(".")
    clips = {str(number): (say(text, accent="cy"), text.strip(), "cy", "a") for number, text in enumerate(texts)}
    for name in [*TEXTS["ru"], "conf-locked", "conf-muted", "vm-nomore", "vm-goodbye"]:
        clips[name] = (prompt("ru", name), "Серая лошадь стояла у пустой станции.", "ru", "b")
    summary = check(corpus_of(data, clips), out, TINY | {"select.max_mismatch": 3})
    assert "In Russian, 8 of 8 clips do not fit their texts" in summary
    assert summary.count("hears Welsh too poorly") == 1
    assert [(row["warnings"], "mismatch" in row) for row in rows(out)] == [(["unchecked"], False)] * 8
    assert models(out) == {"asr": ASR_MODEL}


def test_a_text_that_the_same_model_wrote_is_not_checked(data, out):
    build(data, {"a.wav": prompt("ru", "conf-leaderhasleft")})
    summary = check(data, out, TINY | {"text.language": "ru"}, transcribe=True)
    assert "no second opinion" in summary
    assert [(row["warnings"], row["heard_language"]) for row in rows(out)] == [(["unchecked"], "ru")]


def test_english_fetches_no_whisper(data, out, tmp_path, ctc_cache):
    build(data, {"a.wav": say(ENGLISH), "a.txt": ENGLISH})
    assert "another language" not in cli("prepare", data, out, "--check", env=ctc_cache).stderr
    assert (models(out), warned(out)) == ({"ctc": CTC_MODEL}, {})
    message = cli("prepare", data, out, "--check", "--set", "text.language=es", env=ctc_cache, status=1).stderr
    assert "openai/whisper-small is not in the Hugging Face cache" in message


@pytest.fixture
def ctc_cache(tmp_path):
    """The environment of a computer without a network, which has only the English model."""
    from huggingface_hub import constants

    folder = "models--" + CTC_MODEL.replace("/", "--")
    fetch_model(CTC_MODEL, "ctc", "listen.ctc_model")
    (tmp_path / "hub").mkdir()
    (tmp_path / "hub" / folder).symlink_to(Path(constants.HF_HUB_CACHE, folder))
    return {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}


def test_a_table_gives_each_language_its_ctc_model(mixed, out, tmp_path):
    from tests.listen.test_networks import tiny_model

    (tmp_path / "model").mkdir()
    russian = tiny_model(tmp_path / "model", "Wav2Vec2").folder
    shutil.copytree(mixed[1], out)
    assert "2 clips checked" in check(mixed[0], out, {"listen.ctc_model": {"rus": russian}, **TINY})
    assert models(out) == {"ctc": CTC_MODEL, "ctc.ru": russian, "asr": ASR_MODEL}
    summary = check(mixed[0], out, {"listen.ctc_model": {"rus": russian}, "listen.check_model": "none"})
    assert "2 clips could not be checked. The text has Cyrillic letters that" in summary  # it has only twenty
    assert by_id(out)["spanish"]["warnings"] == ["unchecked"]
    with pytest.raises(dataprep.DataprepError, match="'rusian', which is no language"):
        check(mixed[0], out, {"listen.ctc_model": {"rusian": russian}})
