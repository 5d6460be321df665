"""How the review page copes with a large dataset: `python -m benchmarks.review [CLIPS]`.

The figures are CPU seconds in the server, from a request to its finished answer. The manifest is synthetic, and has
every field of a checked dataset. No audio is needed, since only a chosen clip's is ever read.
"""

import json
import math
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

import msgspec
from werkzeug.test import Client

from dataprep.dataset.manifest import MANIFEST, Row, read_lines
from dataprep.review.app import ReviewApp

_CORRECTIONS = 5000
_SELECTED = 100_000  # about so many, scattered through the manifest
_QUERIES = {
    "The first page": "",
    "A later page": f"id=speaker-0000/clip-0000500&checksum={500:016x}",
    "Search for one id": "search=clip-0000777",
    "Search for a word that is nowhere": "search=xylophonic",
    "Search for a letter that is everywhere": "search=e",
    "Search for three common words": "search=the+and+of",
    "Filter by speaker and warning": "speaker=speaker-0000&warning=transcript_mismatch",
    "Filter by a new condition": "where=duration+>+5+and+mismatch+>+1",
    "Sort by another measurement": "sort=duration",
    "A new search and a new order at once": "search=the&sort=rms_db&reverse=true",
}


def _clip_id(number: int) -> str:
    return f"speaker-{number // 1000:04}/clip-{number:07}"


def _write_manifest(out: Path, clips: int) -> None:
    draw = random.Random(0)
    words = ["".join(draw.choices("eeetaoinshrdlucmfwyp", k=draw.randint(2, 9))) for _ in range(20_000)]
    words += ["the", "and", "of"] * 2000
    encode = msgspec.json.Encoder().encode
    with (out / MANIFEST).open("wb") as file:
        for number in range(clips):
            id, text = _clip_id(number), " ".join(draw.choices(words, k=16))
            samples, mismatch = draw.randint(60_000, 140_000), round(draw.expovariate(1), 2)
            row = Row(
                id=id,
                audio_filepath=f"audio/{id}-00000000.wav",
                duration=samples / 16000,
                num_samples=samples,
                sample_rate=16000,
                channels=1,
                text=text,
                raw_text=f"{text.capitalize()}.",
                speaker=id.partition("/")[0],
                source=f"{id}.flac",
                warnings=["transcript_mismatch"] if mismatch > 3.3 else [],
                source_format="flac",
                source_rate=16000,
                source_channels=1,
                peak_db=round(draw.uniform(-12, 0), 2),
                rms_db=round(draw.gauss(-25, 3), 2),
                clipped_share=0.0,
                checksum=f"{number:016x}",
                heard=text,
                mismatch=mismatch,
            )
            file.write(encode(row) + b"\n")


def _timed(title: str, work: Callable[[], object]) -> object:
    start = time.process_time()
    result = work()
    print(f"  {title:58}{time.process_time() - start:7.3f} s", flush=True)
    return result


def _pass_with_json(manifest: Path) -> None:
    with manifest.open() as file:
        for line in file:
            json.loads(line)


def time_review(scratch: Path, clips: int = 1_000_000) -> None:
    out = scratch / "review"
    out.mkdir()
    _write_manifest(out, clips)
    table = out / "corrections.csv"
    corrected = range(1, clips, max(clips // _CORRECTIONS, 1))
    table.write_text("id,action,text,speaker\n" + "".join(f"{_clip_id(number)},,New words.,\n" for number in corrected))
    print(f"Review of {clips:,} clips ({(out / MANIFEST).stat().st_size / 1e6:.0f} MB), {len(corrected):,} corrected")

    _timed("One pass over the manifest with the json module", lambda: _pass_with_json(out / MANIFEST))
    _timed("One pass with dataprep's own reader", lambda: sum(1 for _ in read_lines(out / MANIFEST, Row)))
    client = Client(_timed("Open the review page", lambda: ReviewApp(out, "token", lambda: table)))

    def ask(address: str, body: object = None) -> dict:
        options = {} if body is None else {"method": "POST", "json": body}
        response = client.open(f"/token/api/{address}", headers={"Origin": "http://localhost"}, **options)
        assert response.status_code == 200, response.text
        return response.json

    def correct(text: str, earlier: str) -> None:
        ask(f"save?id={_clip_id(0)}&checksum={0:016x}", {"changes": {"text": text}, "expected": {"text": earlier}})

    for title, query in _QUERIES.items():
        _timed(title, lambda query=query: ask(f"window?{query}"))
    _timed("Try a limit", lambda: ask("cut?column=mismatch&bound=max&value=3"))
    _timed("List the speakers", lambda: ask("speakers"))
    _timed("Save a correction", lambda: correct("Other words.", ""))

    selection = {"query": {"where": f"mismatch > {math.log(clips / min(_SELECTED, clips / 2)):.2f}"}}
    ask(f"window?{urlencode(selection['query'])}")  # the list shows them before they are selected
    counted = _timed("Count a selection", lambda: ask("count", selection))
    drop = {"selection": selection, "fingerprint": counted["fingerprint"], "changes": {"action": "drop"}}
    saved = _timed(f"Drop {counted['clips']:,} clips", lambda: ask("save_many", drop))
    _timed("Save a correction after that", lambda: correct("Third words.", "Other words."))
    table.touch()
    _timed("Read the table again, as another program has saved it", lambda: ask("state"))
    undone = _timed("Undo the drop", lambda: ask("undo", saved["step"]))
    assert undone["restored"] == counted["clips"]
    print(f"  Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        time_review(Path(name), *map(int, sys.argv[1:]))
