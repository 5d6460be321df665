"""What the exported clips add up to, for the card."""

from collections import Counter, defaultdict

from dataprep.dataset.manifest import Row

ORIGINS = ("text_origin", "speaker_origin")


class Contents:
    def __init__(self) -> None:
        self.seconds = defaultdict[str, float](float)  # by split
        self.speakers = defaultdict[str, set[str]](set)  # by split
        self.languages = defaultdict[str | None, float](float)  # the seconds in each
        self.forms: set[tuple[int, int]] = set()  # of the audio: its rate and channels
        self.warnings = Counter[str]()
        # The clips by where their value came from: an origin, "corpus", or "none" if they have no value.
        self.texts = Counter[str]()
        self.named_speakers = Counter[str]()

    def add(self, row: Row) -> None:
        self.seconds[row.split] += row.duration
        if row.speaker:
            self.speakers[row.split].add(row.speaker)
        self.languages[row.language] += row.duration
        self.forms.add((row.sample_rate, row.channels))
        for code in row.warnings:
            self.warnings[code] += 1
        self.texts["none" if row.text is None else row.text_origin or "corpus"] += 1
        self.named_speakers[(row.speaker_origin or "corpus") if row.speaker else "none"] += 1

    def origin_fields(self) -> list[str]:
        """Those that some clip has."""
        counts = zip(ORIGINS, (self.texts, self.named_speakers), strict=True)
        return [name for name, origins in counts if origins.keys() - {"corpus", "none"}]
