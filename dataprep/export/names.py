"""Ids for formats that cannot hold any string."""

import re
from urllib.parse import quote

import xxhash

_LONGEST = 180  # with room for an extension, in a file name of 255 bytes


def escaped(name: str, unsafe: str = r"[^\w/.@+:-]") -> str:
    """Percent-encode the unsafe characters, and `%` itself, so that distinct names stay distinct."""
    return re.sub(f"%|{unsafe}", lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), name)


def file_name(name: str) -> str:
    """One part of a path, in ASCII and without dots."""
    plain = quote(name, safe="").replace(".", "%2E").replace("~", "%7E")
    if plain.startswith("__"):  # WebDataset passes over such names
        plain = "%5F" + plain[1:]
    return plain if 0 < len(plain) <= _LONGEST else f"{plain[:_LONGEST]}~{xxhash.xxh3_128_hexdigest(name.encode())}"
