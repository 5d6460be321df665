"""A pass that runs wav2vec 2.0 on each clip. docs/passes.md shows how to use it."""

from typing import Any

import dataprep


class SpeechFeatures(dataprep.Pass):
    columns = {
        "confidence": float,  # in the letters that it hears; noise and other languages lower it
        "letters": dataprep.Array(per_second=50),  # the likeliest token of each frame
        "embedding": dataprep.Array(),  # the mean of one layer
    }
    sample_rate = 16000

    def __init__(self, model: str = "facebook/wav2vec2-base-960h", layer: int = 6) -> None:
        self.name = model
        self.layer = layer

    def load(self, device: str) -> None:
        # Imported here, so that only the workers pay for it.
        from transformers import AutoModelForCTC

        self.model = AutoModelForCTC.from_pretrained(self.name).to(device).eval()

    def run(self, clips: list[dataprep.Clip]) -> list[dict[str, Any]]:
        # This model takes no mask, so padding a batch would change its results.
        return [self.describe(clip.audio) for clip in clips]

    def describe(self, audio: dataprep.Audio) -> dict[str, Any]:
        import torch

        samples = torch.from_numpy(audio.samples).mean(0, keepdim=True).to(self.model.device)
        with torch.inference_mode():
            output = self.model((samples - samples.mean()) / (samples.std() + 1e-7), output_hidden_states=True)
        chances, letters = output.logits[0].softmax(-1).max(-1)
        is_letter = letters != self.model.config.pad_token_id
        return {
            "confidence": chances[is_letter].mean() if is_letter.any() else None,
            "letters": letters.to(torch.uint8),
            "embedding": output.hidden_states[self.layer][0].mean(0).half(),
        }
