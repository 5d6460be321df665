from dataprep.dataset.manifest import Row
from dataprep.publish.summary import _speaker_lines
from dataprep.report.statistics import gather_statistics


def lines(origin):
    audio = {"audio_filepath": "", "num_samples": 1, "sample_rate": 1, "channels": 1}
    rows = [Row(id="", duration=600.0 * n, speaker=f"v{n}", speaker_origin=origin, **audio) for n in [*range(1, 9), 8]]
    return [" ".join(line.split()) for line in _speaker_lines(gather_statistics(rows))]


def test_the_hours_of_the_largest_speakers_are_given_where_a_model_found_them():
    assert lines("model")[:2] + lines("model")[5:] == ["v8 2.67 hours", "v7 1.17 hours", "and 3 more 1.00 hours"]
    assert lines("corrected") == []
