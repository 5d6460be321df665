"""What to do about a warning or a rejection, as a whole command with the number of clips that it changes.

The advice in dataset/codes.py is general. Publishing works out an offer for each problem, which dataset.json keeps.
"""

import re
import shlex
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.dataset.manifest import Row
from dataprep.files import StrPath, printable
from dataprep.wording import count

# The flaw of a clip with far less bandwidth than its rate allows. It is no warning, so a condition leaves it out.
NARROW = "narrow_band"
_NARROW_SHARE = 0.3  # of the sample rate, where 0.5 is all that it can hold
NOT_NARROW = f"not (bandwidth < {_NARROW_SHARE} * sample_rate and bandwidth < {_NARROW_SHARE} * source_rate)"

_DROP_IN_ADVICE = re.compile(r" with `--set select\.drop_warnings\+?=\w+`\.$")
_LEADS = {
    "filtered": "Change `select.where`, or lift it",
    "truncated": "Copy the files again, or keep what there is",
    "outside_alphabet": "Extend `text.alphabet` or `text.replace`, or allow all characters",
    "too_many_channels": "Write WAV instead",
}
_WRONG_IF_KEPT = ("suspect_transcript", "conflicting_transcripts")


class Offer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change of settings, and what it alone would do to the dataset."""

    settings: list[str] = []  # as `--set` takes them; none where the change would be of no use
    adds: int = 0
    removes: int = 0
    stay: dict[str, int] = {}  # the rejected clips that it is meant for and does not keep, by their reason then
    also: list[str] = []  # further reasons that it lifts, since it would keep none otherwise
    # Why `adds` is only a bound: the clips must be converted first, or be weighed against all others.
    doubt: Literal["converts", "others"] | None = None


class Offers(msgspec.Struct, frozen=True, omit_defaults=True):
    warnings: dict[str, Offer] = {}
    rejected: dict[str, Offer] = {}


class Remedy(NamedTuple):
    advice: str  # with code between backticks; where there is a command, this leads up to it
    command: str = ""
    effect: str = ""

    @property
    def is_needed(self) -> bool:
        return not self.advice.startswith("None is needed")

    @property
    def sentence(self) -> str:
        return f"{self.advice} `{self.command}`." if self.command else self.advice

    def __str__(self) -> str:
        return f"{self.sentence} {self.effect}".strip()


def offers_in(description: Mapping[str, Any]) -> Offers:
    """An earlier release worked out none."""
    return msgspec.convert(description.get("offers", {}), Offers)


def is_narrow(row: Row) -> bool:
    return isinstance(row.bandwidth, float) and row.bandwidth < _NARROW_SHARE * min(row.source_rate, row.sample_rate)


def may_be_left_out(flaw: str) -> bool:
    return flaw == NARROW or (flaw in WARNINGS and bool(_DROP_IN_ADVICE.search(WARNINGS[flaw].remedy)))


def remedy_for_warning(code: str, offers: Offers, out: StrPath) -> Remedy:
    """Any command is one for the dataset in `out`."""
    general = "Leave them out." if code == NARROW else WARNINGS[code].remedy if code in WARNINGS else ""
    offer = offers.warnings.get(code)
    if offer is None:
        return Remedy(_naming(out, _DROP_IN_ADVICE.sub(" through `select.drop_warnings`.", general)))
    advice = _naming(out, _DROP_IN_ADVICE.sub(".", general))
    if not offer.settings:
        why = "Without them, no clip would be left." if offer.removes else "As it is, the corrections keep them."
        return Remedy(advice, effect=why)
    lead = "Lower the target" if offer.doubt == "converts" else advice.removesuffix(".")
    return Remedy(f"{lead} with", update_command(out, offer.settings), _what_goes(offer))


def remedy_for_rejection(code: str, offers: Offers, out: StrPath) -> Remedy:
    offer = offers.rejected.get(code)
    if offer is None:
        return Remedy(_naming(out, REASONS[code].remedy) if code in REASONS else "")
    if not offer.settings:
        return Remedy("", effect=f"Lifting that rule alone would keep none. {_what_stays(offer)}")
    if code in _WRONG_IF_KEPT:
        lead = f"{WARNINGS[code].remedy} Or keep them as they are"
    elif code not in _LEADS and offer.settings[0].startswith(("select.min_", "select.max_")):
        lead = "Change the limit, or lift it"
    else:
        lead = _LEADS.get(code, "Keep them")
    return Remedy(f"{lead} with", update_command(out, offer.settings), _what_comes(offer))


def _what_goes(offer: Offer) -> str:
    if offer.doubt == "converts":
        return "That converts every recording again."
    effect = f"That removes {count(offer.removes, 'clip')}"
    if offer.doubt:
        return f"{effect}, and others may take their place."
    return f"{effect}, and adds {offer.adds:,} in their place." if offer.adds else f"{effect}."


def _what_comes(offer: Offer) -> str:
    if offer.doubt == "converts":
        return (
            f"That converts every recording again, and keeps at most {offer.adds:,} of these: "
            "their clips have yet to meet the limits."
        )
    clips = count(offer.adds, "clip")
    sentences = [
        f"That adds at most {clips}; with `--dry-run` it says how many." if offer.doubt else f"That adds {clips}.",
        f"It also allows {' and '.join(offer.also)}, or they would be rejected for that." if offer.also else "",
        _what_stays(offer),
    ]
    return " ".join(filter(None, sentences))


def _what_stays(offer: Offer) -> str:
    fates = ", ".join(f"{clips:,} as {reason}" for reason, clips in offer.stay.items())
    return f"Still rejected: {fates}." if fates else ""


def _naming(out: StrPath, advice: str) -> str:
    return advice.replace("`dataprep review`", f"`{command_on(out, 'review')}`")


def update_command(out: StrPath, settings: list[str]) -> str:
    """The shell command that repeats the last run with these settings changed."""
    return command_on(out, "update", *(part for setting in settings for part in ("--set", setting)))


def command_on(out: StrPath, command: str, *options: str) -> str:
    folder = printable(str(out))
    if folder.startswith("-"):  # it would be taken for an option
        folder = f"./{folder}"
    return shlex.join(["dataprep", command, folder, *options])
