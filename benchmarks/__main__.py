"""make bench [DATA=dir] [ARGS="PART ..."]

The accuracy of the models has a benchmark of its own, which needs real speech: python -m benchmarks.listening DATA
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import convert, copies, corpora, loader, models, packs, passes, review, scale, sources, tokens

PARTS = "startup convert pipelines loader sources packs models gpus passes copies review scale".split()
_SAMPLE = Path(__file__).parents[1] / "examples" / "corpus"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} and million; default: all but that"
    )
    parser.add_argument("--data", type=Path, action="append", help="a corpus to time; default: four synthetic ones")
    parser.add_argument("--speech", type=Path, default=_SAMPLE, help="English clips with texts, for models and gpus")
    parser.add_argument("--hours", type=float, default=2.5, help="of each synthetic corpus")
    parser.add_argument("--repeats", type=int, default=2, help="the best run counts")
    parser.add_argument("--peers", nargs="*", choices=convert.PEERS, default=convert.PEERS)
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS
    if unknown := set(parts) - {*PARTS, "million"}:
        parser.error(f"there is no part named {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        scratch, data = Path(name), arguments.data
        if not data and {"convert", "pipelines", "loader", "sources", "packs"} & set(parts):
            data = [corpora.make_corpus(scratch / kind, arguments.hours) for kind in corpora.KINDS]
        if "startup" in parts:
            convert.time_startup()
        for corpus in data if "convert" in parts else ():
            convert.compare_with_peers(corpus, scratch, arguments.peers, arguments.repeats)
        if "pipelines" in parts:
            convert.time_pipelines(data[0], scratch, arguments.repeats)
        if "loader" in parts:
            loader.compare_with_lhotse(data[0], scratch)
            loader.time_large_manifest(scratch)
            tokens.compare_with_audio(data[0], scratch)
        for corpus in data if "sources" in parts else ():
            sources.compare_with_folder(corpus, scratch, arguments.repeats)
        if "sources" in parts:
            sources.compare_row_groups(scratch)
        for corpus in data if "packs" in parts else ():
            packs.compare_with_loose(corpus, scratch, arguments.repeats)
        if "models" in parts:
            models.time_on_cpu(models.short_utterances(arguments.speech, scratch), scratch)
        if "gpus" in parts:
            models.time_with_stand_ins(models.short_utterances(arguments.speech, scratch), scratch)
        if "passes" in parts:
            passes.time_passes(scratch, (50_000, 250_000))
        if "copies" in parts:
            copies.time_growth((25_000, 250_000))
        if "review" in parts:
            (scratch / "review").mkdir()
            review.time_review(scratch / "review")
        if "scale" in parts:
            scale.time_growth(scratch, (50_000, 500_000))
            scale.time_long_recording(scratch)
        if "million" in parts:
            scale.time_growth(scratch, (1_000_000,))


main()
