import pytest

import dataprep
from dataprep.settings.language import check_language
from tests.helpers import build, by_id, cli


def test_a_code_or_a_name_is_a_language():
    names = "en pt-BR es_419 deu ger yue zh-Hans sw kab jw und German greek Swahili Cantonese türkçe x-mine".split()
    for name in [*names, "Swiss German", "Brazilian Portuguese", "English (US)", "Ga'dang"]:
        check_language(name)


@pytest.mark.parametrize("name", ["CODE", "NAME", "LANGUAGE", "xx", "auto", "englsh", "en,de", " ", "-"])
def test_anything_else_is_refused_before_any_work(data, out, name):
    with pytest.raises(dataprep.DataprepError, match="names no language"):
        dataprep.prepare(build(data, {"a.wav": 440}), out, settings={"text.language": name})
    assert not out.exists()


def test_a_dataset_that_has_no_real_language_can_be_kept_up_and_mended(data, out, monkeypatch):
    with monkeypatch.context() as as_released:
        as_released.setattr("dataprep.plan.request.check_language", lambda name: None)
        dataprep.prepare(build(data, {"a.wav": 440}), out, settings={"text.language": "CODE"}, jobs=1)
    assert "This dataset has it already" in cli("update", out).stderr
    assert "names no language" in cli("update", out, "--set", "text.language=NAME", status=2).stderr
    assert cli("update", out, "--set", "text.language=sw").stderr.count("language") == 0
    assert by_id(out)["a"]["language"] == "sw"
