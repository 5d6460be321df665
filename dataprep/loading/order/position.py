"""Where a loader is: the epoch of each pass over it, and how many batches the pass has handed out."""

from dataclasses import dataclass


@dataclass(eq=False)
class EpochPass:
    """One iteration over a loader, planned or under way."""

    epoch: int
    batches: int = 0  # handed out in this epoch, including those before a resume
    chosen: bool = False  # set_epoch named its epoch
    counted: bool = False  # a framework counts it as one of its epochs
    has_begun: bool = False
    is_open: bool = False  # it has handed out a batch, and may hand out more
    rebuilt: bool = False  # another DataLoader runs it, so `batches` is not kept up
    interrupted: "EpochPass | None" = None  # the pass that was still open when this one began
    interruptions: int = 0


class Position:
    """Decides the epoch of each pass. It is the epoch after the last pass's, unless a plan says otherwise."""

    def __init__(self) -> None:
        self.planned: EpochPass | None = None
        self._latest: EpochPass | None = None
        self._last_counted_epoch: int | None = None

    @property
    def current(self) -> EpochPass:
        """The pass that a saved state describes."""
        return self.planned or self._latest or EpochPass(epoch=0)

    def set_epoch(self, epoch: int) -> None:
        if self.planned and self.planned.epoch == epoch:
            self.planned.chosen = True  # a resumed pass keeps its place
        else:
            self.planned = EpochPass(epoch, chosen=True)

    def resume(self, epoch: int, batches: int) -> None:
        self.planned = EpochPass(epoch, batches)

    def framework_starts_epoch(self, count: int, epoch_length: float | None) -> None:
        """A framework announces an epoch by its own count, and says how many batches it takes if it knows.

        Its count is trusted only the first time. Accelerate's stands still after an unfinished pass, and Fabric's
        starts again at 0 after resuming. Lightning's is one ahead after a run that max_steps stopped in mid-epoch.
        """
        planned = self.planned
        if planned is None:
            last = self._last_counted_epoch
            planned = EpochPass(epoch=count if last is None else last + 1)
        elif epoch_length is not None and planned.batches >= epoch_length:
            planned = EpochPass(epoch=planned.epoch + 1)
        planned.counted = True
        self.planned = planned

    def begin(self, steps: int, chosen: EpochPass | None = None) -> EpochPass:
        """Start a pass over an epoch of `steps` steps. `chosen` is an earlier plan that it was promised."""
        if chosen and chosen.has_begun:
            chosen = None  # another iterator was first
        started = chosen or self.planned or self._unplanned()
        if started is self.planned:
            self.planned = None
        if started.batches >= steps and not started.chosen:
            started = EpochPass(epoch=started.epoch + 1, counted=started.counted)
        if started.counted:
            self._last_counted_epoch = started.epoch
        started.has_begun = True
        self._latest = started
        return started

    def hand_out_batch(self, running: EpochPass, steps: int) -> None:
        running.batches += 1
        running.is_open = running.batches < steps
        self._latest = running

    def end(self, ended: EpochPass) -> None:
        """A pass that stops early, inside a longer one that is still open, was only a peek. It does not count."""
        outer = ended.interrupted
        stopped_early = ended.is_open and self._latest is ended
        if stopped_early and outer and outer.is_open and outer.batches >= ended.batches:
            self._latest = outer
        ended.is_open = False
        ended.interrupted = None

    def _unplanned(self) -> EpochPass:
        latest = self._latest
        if latest is None:
            return EpochPass(epoch=0)
        if not latest.is_open:
            return EpochPass(epoch=latest.epoch + 1)
        latest.interruptions += 1  # so that each peek shows other clips
        return EpochPass(epoch=latest.epoch + latest.interruptions, interrupted=latest)
