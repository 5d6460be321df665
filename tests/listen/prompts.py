"""Real Spanish and Russian speech: Asterisk's prompts (CC BY-SA 3.0), as Debian installs them."""

from pathlib import Path

import av
import numpy as np

from tests.helpers import unavailable

_VOICES = {"es": "es_MX_f_Allison", "ru": "ru_RU_f_IvrvoiceRU"}
TEXTS = {
    "es": {
        "conf-extended": "La conferencia ha sido extendida.",
        "conf-locked": "La conferencia ha sido bloqueada.",
        "conf-onlyperson": "Por el momento, usted es la única persona en la conferencia.",
        "vm-sorry": "Lo siento, no comprendí su respuesta.",
    },
    "ru": {
        "conf-full": "Данная конференция полностью заполнена.",
        "conf-kicked": "Вас только что удалили из конференции.",
        "conf-leaderhasleft": "Руководитель покинул конференцию.",
        "conf-onlyperson": "Вы являетесь первым участником конференции.",
    },
}


def prompt(language, name):
    """As 16 kHz float32 samples."""
    path = Path("/usr/share/asterisk/sounds", _VOICES[language], f"{name}.g722")
    if not path.exists():
        unavailable(f"asterisk-core-sounds-{language}-g722 is not installed")
    with av.open(str(path), format="g722") as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)]) / np.float32(32768)
