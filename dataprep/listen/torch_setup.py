"""What comes before transformers runs any model."""

import torch
import transformers

from dataprep.errors import UsageError


def set_up_torch(threads: int) -> None:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    if not transformers.is_torch_available():  # it turns off a torch that is too old for it, without pip's knowing
        raise UsageError(
            f"transformers {transformers.__version__} does not work with torch {torch.__version__}, and this model "
            "needs both. Install torch 2.6 or later: pip install --upgrade torch torchaudio"
        )
    torch.set_num_threads(threads)


def room_on(device: str, *, bytes_each: int) -> int:
    """How many things of that size a batch may hold. Half of a GPU's free memory is left, for a second model."""
    return 1 if device == "cpu" else max(1, torch.cuda.mem_get_info()[0] // 2 // bytes_each)
