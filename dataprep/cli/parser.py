"""The commands and their options. This imports nothing heavy, so that --help is instant."""

import argparse
import shlex
from typing import Any

import dataprep
from dataprep.export.formats import FORMATS

_EXAMPLES = """\
examples:
  dataprep prepare recordings prepared --pipeline asr --check
  dataprep update prepared --set select.max_duration=20
  dataprep export prepared for-nemo --to nemo

`dataprep COMMAND --help` lists a command's options."""

_PREPARE_EXAMPLES = """\
examples:
  dataprep prepare recordings prepared                            16 kHz mono, keeping all that decodes
  dataprep prepare recordings prepared --pipeline asr --check     for a recognizer, finding wrong transcripts
  dataprep prepare audiobook voice --pipeline tts --align         a book and its text become sentences"""

_SUBMIT_EXAMPLE = """\
Options after -- go to sbatch:
  dataprep submit recordings prepared --shards 64 -- --partition=cpu --cpus-per-task=16 --time=2:00:00"""


def parse(argv: list[str]) -> argparse.Namespace:
    sbatch: list[str] = []
    if argv[:1] == ["submit"] and "--" in argv:
        end = argv.index("--")
        argv, sbatch = argv[:end], argv[end + 1 :]
    if "--model-options" in argv[:-1]:  # argparse would take its value, such as --gpus=1, for an option of ours
        place = argv.index("--model-options")
        argv = [*argv[:place], "=".join(argv[place : place + 2]), *argv[place + 2 :]]
    # --set and --transcripts may take several values, but must not swallow a DATA and OUT that follow them.
    arguments, surplus = make_parser(values=1).parse_known_args(argv)
    if surplus:
        arguments = make_parser(values="+").parse_args(argv)
    arguments.sbatch = sbatch
    return arguments


def make_parser(values: int | str = "+") -> argparse.ArgumentParser:
    style: dict[str, Any] = {"allow_abbrev": False, "formatter_class": argparse.RawDescriptionHelpFormatter}
    parser = argparse.ArgumentParser(prog="dataprep", description=dataprep.__doc__, epilog=_EXAMPLES, **style)
    parser.add_argument("--version", action="version", version=f"dataprep {dataprep.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", title="commands")

    def command(name: str, purpose: str, on_dataset: bool = True) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.", **style)
        if on_dataset:
            added.add_argument("out", metavar="OUT", help="the prepared dataset")
        return added

    prepare = command("prepare", "convert the recordings in DATA into a dataset in OUT", on_dataset=False)
    prepare.usage = "%(prog)s DATA OUT [options]"
    prepare.epilog = _PREPARE_EXAMPLES
    running = _add_run_options(prepare, values, dry_run="say what was found and what would be done")
    running.add_argument("--shards", type=int, metavar="K", help="do one of K shards, as a SLURM array task does")
    running.add_argument("--shard", type=int, metavar="I", help="which, from 0 (default: SLURM_ARRAY_TASK_ID modulo K)")
    running.add_argument("--until", help=argparse.SUPPRESS)  # for the scripts that submit writes

    update = command("update", "prepare again, with the DATA, pipeline, settings and tables of the last run")
    _add_setting_options(update, values)
    _add_listening_options(update)
    _add_machine_options(update)
    update.add_argument("--dry-run", action="store_true", help="show what would be kept, and what each limit removes")

    submit = command("submit", "run prepare as a SLURM array job", on_dataset=False)
    submit.usage = "%(prog)s DATA OUT --shards K [options] [-- SBATCH-OPTIONS]"
    submit.epilog = _SUBMIT_EXAMPLE
    running = _add_run_options(submit, values, dry_run="print the script, and submit nothing")
    running.add_argument("--shards", type=int, metavar="K", required=True, help="the number of array tasks")
    models = 'options for sbatch, as in "--gpus=1", that only the stages which run a model get'
    running.add_argument("--model-options", type=shlex.split, metavar="OPTIONS", help=models)

    layout = command("layout", "print how DATA is laid out, as TOML to change and give to --layout", on_dataset=False)
    layout.add_argument("data", metavar="DATA", help="a folder, archive, Parquet file or URL")
    layout.add_argument("--pipeline", default="default", metavar="NAME|FILE", help="as for prepare")
    layout.add_argument("--set", action="extend", nargs=values, default=[], metavar="KEY=VALUE", help="as for prepare")

    command("recipe", "print a pipeline file that makes this dataset again, and name what must travel with it")

    command("status", "show progress by shard, and the command that finishes the rest")

    verify = command("verify", "check every clip against its checksum")
    verify.add_argument("--repair", action="store_true", help="restore the damaged files, and change nothing else")

    prune = command("prune", "delete the clips and packs that no manifest names")
    prune.add_argument("--dry-run", action="store_true", help="only count them")
    prune.add_argument("--all", action="store_true", help="also delete clips that may be the only copy")
    prune.add_argument("--unfinished", action="store_true", help="give up an unfinished run, and delete its clips too")

    review = command("review", "search, hear and correct the clips on a local page")
    review.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: any that is free)")

    command("report", "write OUT/report.html again")
    stats = command("stats", "count hours, speakers, durations, characters and unseen words")
    stats.add_argument("--json", action="store_true", help="print the same for a script")

    stage = command("stage", "copy a dataset or unpack archives onto this node's disk", on_dataset=False)
    stage.add_argument("sources", nargs="+", metavar="OUT|FILE.jsonl|TAR", help="also looked for in $WORK")
    stage.add_argument("--to", metavar="DIR", help="default: a folder for the job in SLURM_TMPDIR or TMPDIR")

    export = command("export", "write a dataset in another toolkit's form")
    export.add_argument("dest", metavar="DEST", help="a new or empty folder")
    export.add_argument("--to", required=True, metavar="NAME", help=", ".join(FORMATS))
    export.add_argument("--where", metavar="CONDITION", help="only the clips that meet this, such as 'up_votes >= 2'")
    export.add_argument(
        "--shard-size", type=float, default=500, metavar="MB", help="for webdataset and parquet (default: 500)"
    )
    export.add_argument("--seed", type=int, default=0, help="for webdataset's shuffle (default: 0)")
    return parser


def _add_run_options(parser: argparse.ArgumentParser, values: int | str, dry_run: str) -> Any:
    """The options that prepare and submit share. Returns the group of those that say how to run."""
    parser.add_argument("data", metavar="DATA", help="a folder, archive, Parquet file or URL; it is only read")
    parser.add_argument("out", metavar="OUT", help="a new or empty folder, or the result of an earlier run")

    making = parser.add_argument_group("what to make")
    add = making.add_argument
    add(
        "--pipeline",
        default="default",
        metavar="NAME|FILE",
        help="asr, tts, codec, longform, podcast or a TOML file",
    )
    _add_setting_options(making, values)
    add("--corrections", metavar="FILE", help="clips to drop, keep or change (default: OUT/corrections.csv)")

    _add_listening_options(parser)

    running = parser.add_argument_group("how to run")
    _add_machine_options(running)
    running.add_argument("--dry-run", action="store_true", help=dry_run)
    running.add_argument("--strict", action="store_true", help="exit with 1 if anything is rejected")
    return running


def _add_listening_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("listening (needs the listen or the speakers extra)").add_argument
    add("--check", action="store_true", help="find transcripts that do not fit their audio")
    add("--align", action="store_true", help="cut long recordings into the sentences of their scripts")
    add("--transcribe", action="store_true", help="give clips without text a transcript from Whisper")
    add("--quality", action="store_true", help="score how each clip sounds, and warn of noise, echo and loud music")
    add("--speakers", action="store_true", help="cut where the voice changes, and find or check each clip's speaker")


def _add_setting_options(group: Any, values: int | str) -> None:
    group.add_argument("--sample-rate", type=int, metavar="HZ", help="instead of the pipeline's")
    group.add_argument("--format", choices=("wav", "flac"), help="instead of the pipeline's")
    group.add_argument("--pack", action="store_true", help="put the clips into tar files, rather than one file each")
    explanation = "change a setting, as in text.mode=strip; KEY+=ITEM and KEY-=ITEM change one item of a list"
    group.add_argument("--set", action="extend", nargs=values, default=[], metavar="KEY=VALUE", help=explanation)
    tables = "use these tables, not those in DATA"
    group.add_argument("--transcripts", action="extend", nargs=values, default=[], metavar="FILE", help=tables)
    group.add_argument("--layout", metavar="FILE", help="read DATA as this file states, and guess nothing")


def _add_machine_options(group: Any) -> None:
    jobs = "worker processes (default: the CPUs that this process may use)"
    group.add_argument("--jobs", type=int, metavar="N", help=jobs)
    device = "where models run: cpu, cuda for all GPUs, cuda:1,3 for some, or auto (the default) for any that there are"
    group.add_argument("--device", default="auto", help=device)
