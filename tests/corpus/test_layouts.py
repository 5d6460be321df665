import json

import numpy as np
import pytest

import dataprep
from dataprep.corpus.readers.wav_scp import decoded_file
from tests.helpers import build, by_id, noise, reasons, samples_of

VOICE = "client_id\tpath\tsentence\tup_votes\tlocale\n"
LAYOUTS = {
    "librispeech": (
        {
            "dev-other/7/30/7-30-0001.flac": 300,
            "dev-other/7/30/7-30.trans.txt": "7-30-0001 DON'T GO\n",
            "SPEAKERS.TXT": "7 | F",
        },
        {"7-30-0001": ("DON'T GO", "7", "dev-other")},
    ),
    "libritts": (
        {
            "test-clean/7/30/7_30_000001_000002.wav": 300,
            "test-clean/7/30/7_30_000001_000002.original.txt": "No. 5",
            "test-clean/7/30/7_30_000001_000002.normalized.txt": "Number five",
            "test-clean/7/30/7_30.trans.tsv": "7_30_000001_000002\tNo. 5\tNumber five\n",
        },
        {"7_30_000001_000002": ("Number five", "7", "test-clean")},
    ),
    "ljspeech": (
        {
            "wavs/LJ009-0001.wav": 300,
            "wavs/LJ009-0002.wav": 300,
            "metadata.csv": 'LJ009-0001|"On 2|"On two\nLJ009-0002|"Go"|"Go"\n',
        },
        {"LJ009-0001": ('"On two', None, None), "LJ009-0002": ('"Go"', None, None)},
    ),
    "common voice": (
        {
            **{f"cy/clips/common_voice_cy_{number}.mp3": 300 for number in (1, 2, 3)},
            "cy/validated.tsv": VOICE
            + '0e1\tcommon_voice_cy_1.mp3\t"Ble\t2\tcy\n0e2\tcommon_voice_cy_2.mp3\tnull\t2\tcy\n',
            "cy/test.tsv": VOICE + '0e1\tcommon_voice_cy_1.mp3\t"Ble\t2\tcy\n',
            "cy/other.tsv": VOICE + "0e3\tcommon_voice_cy_3.mp3\tNA\t0\tcy\n",
            "cy/clip_durations.tsv": "clip\tduration[ms]\ncommon_voice_cy_1.mp3\t1000\n",
        },
        {
            "common_voice_cy_1": ('"Ble', "0e1", "test"),
            "common_voice_cy_2": ("null", "0e2", "validated"),
            "common_voice_cy_3": ("NA", "0e3", "other"),
        },
    ),
    "vctk": (
        {"wav48/p301/p301_004_mic1.flac": 300, "wav48/p301/p301_004_mic2.flac": 300, "txt/p301/p301_004.txt": "Hi.\n"},
        {"p301_004_mic1": ("Hi.", "p301", None), "p301_004_mic2": ("Hi.", "p301", None)},
    ),
    "aishell": (
        {
            "wav/dev/S0100/BAC009S0100W0007.wav": 300,
            "transcript/aishell_transcript_v0.8.txt": "BAC009S0100W0007 早上 好\n",
        },
        {"BAC009S0100W0007": ("早上 好", "S0100", "dev")},
    ),
    "mls": (
        {
            "dev/audio/4/9/4_9_000003.flac": 300,
            "dev/transcripts.txt": "4_9_000003\tgut so\n",
            "dev/segments.txt": "4_9_000003\thttp://a/b.mp3\t5.5\t6.5\n",
        },
        {"4_9_000003": ("gut so", "4", "dev")},
    ),
    "fleurs": (
        {"audio/test/55.wav": 300, "test.tsv": "55\t55.wav\tSí, ya.\tsí ya\ts í | y a |\t16000\tMALE\n"},
        {"audio/test/55": ("Sí, ya.", None, "test")},
    ),
    "timit": (
        {
            "TEST/DR2/MABC0/SX9.WAV": 300,
            "TEST/DR2/MABC0/SX9.TXT": "0 16000 10 men ran.\n",
            "TEST/DR2/MABC0/SX9.WRD": "0 9 ten\n",
        },
        {"TEST/DR2/MABC0/SX9": ("10 men ran.", "MABC0", "test")},
    ),
    "audiofolder": (
        {
            "train/a-test.wav": 300,
            "train/metadata.jsonl": '{"file_name": "a-test.wav", "transcription": "nan", "speaker_id": 7}',
        },
        {"train/a-test": ("nan", "7", "train")},
    ),
    "sidecars": (
        {
            "a/1.x.wav": 300,
            "a/1.x.TXT": "one\r\nmore".encode("utf-16"),
            "b/1.x.wav": 300,
            "b/1.x.lab": "0 1 2 go",
            "b/2.wav": 300,
        },
        {"a/1.x": ("one more", None, None), "b/1.x": ("0 1 2 go", None, None), "b/2": (None, None, None)},
    ),
    "sibling folder": (
        {"wav/a/1.wav": 300, "wav/b/1.wav": 300, "txt/a/1.txt": "first", "txt/b/1.txt": "second"},
        {"wav/a/1": ("first", None, None), "wav/b/1": ("second", None, None)},
    ),
    "cmu arctic": (
        {
            "cmu_us_awb_arctic/wav/b7.wav": 300,
            "cmu_us_awb_arctic/etc/txt.done.data": '( b7 "Say it." )\n',
            "cmu_us_awb_arctic/lab/b7.lab": "#\n0.1 125 pau\n0.2 125 s\n0.3 125 ey\n",
        },
        {"b7": ("Say it.", "awb", None)},
    ),
    "aishell-3": (
        {"test/wav/SSB0700/SSB07000031.wav": 300, "test/content.txt": "SSB07000031.wav\t早 zao3 点儿 dianr3\n"},
        {"test/wav/SSB0700/SSB07000031": ("早点儿", "SSB0700", "test")},
    ),
    "baker": (
        {"Wave/000901.wav": 300, "ProsodyLabeling/all.txt": "000901\t早上#1好#4。\n\tzao3 shang4 hao3\n"},
        {"000901": ("早上好。", None, None)},
    ),
    "thchs-30": (
        {
            "dev/B2_1.wav": 300,
            "dev/B2_1.wav.trn": "../data/B2_1.wav.trn",
            "data/B2_1.wav.trn": "你 好\nni3 hao3\nn i3 h ao3",
        },
        {"dev/B2_1": ("你 好", None, "dev")},
    ),
    "gpt-sovits": ({"g1.wav": 300, "voice.list": "E:\\x\\g1.wav|mei|JA|はい\n"}, {"g1": ("はい", "mei", None)}),
    "fairseq": (
        {"w/f1.wav": 300, "w/f2.wav": 300, "valid.tsv": "/old/w\nf2.wav\t9\nf1.wav\t9\n", "valid.wrd": "two\none\n"},
        {"w/f1": ("one", None, "valid"), "w/f2": ("two", None, "valid")},
    ),
    "m-ailabs": (
        {
            "by_book/male/kai/sea/wavs/sea_1.wav": 300,
            "by_book/male/kai/sea/metadata_mls.json": '{"sea_1.wav": {"original": "A part 2", "clean": "A part two"}}',
        },
        {"sea_1": ("A part two", "kai", None)},
    ),
    "speech commands": (
        {
            "up/0a1b2c3d_nohash_0.wav": 300,
            "up/0a1b2c3e_nohash_0.wav": 300,
            "testing_list.txt": "up/0a1b2c3e_nohash_0.wav",
        },
        {"up/0a1b2c3d_nohash_0": (None, "0a1b2c3d", None), "up/0a1b2c3e_nohash_0": (None, "0a1b2c3e", "testing")},
    ),
    "iemocap": (
        {
            "wav/Ses09F_x_F000.wav": 300,
            "transcriptions/Ses09F_x.txt": "Ses09F_x_F000 [006.2901-008.2357]: Next: you.\n",
        },
        {"Ses09F_x_F000": ("Next: you.", None, None)},
    ),
    "lrs3": (
        {"v/00004.mp4": b"", "v/00004.txt": "Text:  GO ON\nConf:  4\n\nWORD START END ASDSCORE\nGO 0.1 0.3 4.5\n"},
        {"v/00004": ("GO ON", None, None)},
    ),
    "voxforge": (
        {"kim-1/wav/z0405.wav": 300, "kim-1/etc/PROMPTS": "kim-1/mfc/z0405 IT SEEMED SO\n"},
        {"kim-1/wav/z0405": ("IT SEEMED SO", None, None)},
    ),
    "asvspoof": (
        {"flac/LA_T_11.flac": 300, "protocols/cm.trn": "LA_0079 LA_T_11 - A01 spoof\n"},
        {"flac/LA_T_11": (None, None, None)},
    ),
    "funasr": (
        {"w/fa.wav": 300, "dev_wav.scp": "F0 w/fa.wav\n", "dev_text.txt": "F0 早上好\n"},
        {"F0": ("早上好", None, "dev")},
    ),
    "wav2letter": ({"wl.wav": 300, "x.lst": "u7 /old/wl.wav 1000.00 2 men ran\n"}, {"wl": ("2 men ran", None, None)}),
    "musan": (
        {"music-jam-0007.wav": 300, "ANNOTATIONS": "music-jam-0007 folk,blues Y Some Band\n"},
        {"music-jam-0007": (None, None, None)},
    ),
    "audiocaps": (
        {"yt1.wav": 300, "val.csv": "audiocap_id,youtube_id,start_time,caption\n9,yt1,30,Rain falls on a roof.\n"},
        {"yt1": ("Rain falls on a roof.", None, "val")},
    ),
    "voicebank-demand": (
        {f"{kind}_testset_wav/p9_001.wav": 300 for kind in ("clean", "noisy")} | {"testset_txt/p9_001.txt": "Go on."},
        {f"{kind}_testset_wav/p9_001": ("Go on.", "p9", "test") for kind in ("clean", "noisy")},
    ),
    "jvs": (
        {"wav/B_11.wav": 300, "transcripts_utf8.txt": "B_11:猫。\n", "lab/B_11.lab": "0.0 0.3 sil\n0.3 0.4 n\n"},
        {"B_11": ("猫。", None, None)},
    ),
    "dates are no speakers": ({"2024/2024-01-15.wav": 300}, {"2024/2024-01-15": (None, None, None)}),
}


def facts(corpus):
    return {id: (clip.text, clip.speaker, clip.split) for id, clip in corpus.clips.items()}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(read, name):
    corpus = read(LAYOUTS[name][0])
    assert (facts(corpus), corpus.reasons) == (LAYOUTS[name][1], [])
    assert not any(clip.warnings for clip in corpus.clips.values())


def test_all_layouts_under_one_folder(read):
    corpus = read(
        {f"{name}/{path}": content for name, (files, _) in LAYOUTS.items() for path, content in files.items()}
    )
    expected = [clip for _, clips in LAYOUTS.values() for clip in clips.values()]
    assert (sorted(facts(corpus).values(), key=str), corpus.reasons) == (sorted(expected, key=str), [])


@pytest.mark.parametrize(
    "files",
    [
        {"a/1.wav": 300, "a/1.txt": "own", "a/2.txt": "lost", "b/2.wav": 300},
        {"a/1.wav": 300, "a/1.txt": "own", "c/2.txt": "lost", "b/2.wav": 300, "b/3.wav": 300, "b/3.txt": "own"},
        {"wav/a/1.wav": 300, "txt/a/1.txt": "own", "txt/a/2.txt": "lost", "wav/b/2.wav": 300},
        {"a/1.wav": 300, "a/1.txt": "own", "c/2.txt": "lost", "b/2.wav": 300},
        {"wav/a/1.wav": 300, "txt/a/1.txt": "own", "txt/a/long_name_2.txt": "lost", "wav/b/long_name_2.wav": 300},
        {"a/1.wav": 300, "b/2.wav": 300, "list.csv": "speaker,file,text\nb,1.wav,lost\na,1.wav,own"},
        {"train/1.wav": 300, "test/1.wav": 300, "test/2.wav": 300, "train.csv": "1.wav,own\n2.wav,lost"},
        {"a/1.wav": 300, "a/list.csv": "1.wav,own", "b/2.wav": 300, "b/list.csv": "3.wav,lost"},
        {"a/1.wav": 300, "b/2.wav": 300, "list.csv": "a/1.wav,own\na/2.wav,lost"},
        {"a/1.wav": 300, "b/2.wav": 300, "list.csv": "a/1.wav,own\nc/2.wav,lost"},
        {"a/1.wav": 300, "b/2.wav": 300, "a/list.csv": "1.wav,own\n2.wav,lost"},
    ],
)
def test_a_transcript_whose_audio_is_missing_never_goes_to_a_namesake(read, files):
    corpus = read(files)
    assert (set(corpus.texts.values()), corpus.reasons) == ({"own", None}, ["missing_audio"])


def test_ids_stay_distinct(read):
    corpus = read({"a.wav": 300, "a.mp3": 300, "a.txt": "both", "x/LJ001-0001.wav": 300, "y/LJ001-0001.wav": 300})
    assert list(corpus.clips) == ["a.mp3", "a.wav", "x/LJ001-0001", "y/LJ001-0001"]
    assert (corpus.clips["a.mp3"].text, corpus.clips["a.mp3"].warnings) == ("both", ("same_name",))


def test_conflicting_transcripts_are_reported(read):
    corpus = read(
        {"a.wav": 300, "a.txt": "one thing", "b.wav": 300, "b.txt": "Same!", "x.csv": "a.wav,another thing\nb.wav,same"}
    )
    assert [clip.warnings for clip in corpus.clips.values()] == [("conflicting_transcripts",), ()]
    assert corpus.reasons == ["conflicting_transcript"]
    assert "another thing" in corpus.rejections[0].detail


def test_kaldi_segments_are_exact_and_nothing_is_run_or_escapes(tmp_path, data, out):
    call = (np.stack([noise(2, seed=1), noise(2, seed=2)], axis=1) * 32768).astype(np.int16)
    build(tmp_path, {"far away/call.wav": call})
    files = {
        "dev_1/wav.scp": f"left sph2pipe -f wav -p -c 1 '{tmp_path}/far away/call.wav' |\n"
        f"right sox '{tmp_path}/far away/call.wav' -t wav - remix 2 |\nodd touch {tmp_path}/ran |\ngone /no/such.wav\n",
        "dev_1/segments": "../../a left 0.1234 1\nb right 1.5 -1\nc odd 0 1\nd gone 0 1\n"
        "e left 3 4\nf left 1 0\ng left 1 2.2\n",
        "dev_1/text": "../../a hello there\nb good day\nz no segment\n",
        "dev_1/utt2spk": "../../a 007\n",
    }
    dataprep.prepare(build(data, files), out)
    clips = by_id(out)
    assert np.array_equal(samples_of(out, clips["../../a"], "int16"), call[1974:16000, 0])
    assert np.array_equal(samples_of(out, clips["b"], "int16"), call[24000:, 1])
    assert [clips["../../a"][key] for key in ("text", "speaker", "split")] == ["hello there", "007", "dev_1"]
    assert "span_trimmed" in clips["g"]["warnings"]
    assert reasons(out) == {
        "c": "unsupported_command",
        "d": "missing_audio",
        "e": "span_outside",
        "f": "bad_span",
        "z": "missing_audio",
    }
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "far away", "out"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("a b.wav", ("a b.wav", None)),
        ("flac -cds a.flac |", ("a.flac", None)),
        ("/opt/sph2pipe -f wav -c 2 a.sph|", ("a.sph", 1)),
        ("sox a.mp3 -r 16000 -c 1 -b 16 -t wav - |", ("a.mp3", None)),
        ("ffmpeg -v 8 -i a.m4a -f wav -ar 16000 -ac 1 pipe:1 |", ("a.m4a", None)),
        ("ffmpeg -i a.wav -map_channel 0.0.1 -f wav pipe:1 |", ("a.wav", 1)),
        ("ffmpeg -i a.wav -af 'pan=mono|c0=c1' -f wav - |", ("a.wav", 1)),
        ("ffmpeg -i a.wav -af volume=2 -f wav - |", None),
        ("sox a.wav -t wav - speed 0.9 |", None),
        ("sox -v 2 a.wav -t wav - |", None),
        ("ffmpeg -ss 5 -i a.m4a -f wav - |", None),
        ("flac -cd --skip=100 a.flac |", None),
        ("sph2pipe -t 0:1 a.sph |", None),
        ("cat a.wav; echo hi |", None),
        ("cat $(echo a.wav) |", None),
        ("raw.ark:17", None),
    ],
)
def test_only_commands_that_merely_decode_are_understood(entry, expected):
    assert decoded_file(entry) == expected


def test_nemo_offsets(read):
    entries = [{"duration": 0.25, "text": "one"}, {"offset": 0.5, "duration": 0.25, "text": "two"}]
    lines = [json.dumps({"audio_filepath": "/old/host/talk.wav"} | entry) for entry in entries]
    lines.append(json.dumps({"audio_filepath": "/old/host/all.wav", "duration": 0.9, "text": "whole"}))
    corpus = read({"wavs/talk.wav": 300, "wavs/all.wav": 300, "dev_manifest.json": "\n".join(lines)})
    spans = [(clip.start, clip.end, clip.text, clip.split) for clip in corpus.clips.values()]
    assert spans == [(None, 0.9, "whole", "dev"), (0, 0.25, "one", "dev"), (0.5, 0.75, "two", "dev")]


def test_a_stated_duration_that_is_far_off_is_flagged(data, out):
    lines = [
        json.dumps({"audio_filepath": f"{name}.wav", "duration": seconds, "text": "x"})
        for name, seconds in (("a", 0.98), ("b", 3))
    ]
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 300, "manifest.json": "\n".join(lines)}), out)
    assert [(row["duration"], row["warnings"]) for row in by_id(out).values()] == [(1, []), (1, ["duration_mismatch"])]
