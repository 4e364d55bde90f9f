"""The name of a download. The server makes it plain, and a client does so again."""

import re

_MAX_BYTES = 200  # file systems take 255, and a client may add a number
_FORBIDDEN = re.compile(  # by some system, or able to disguise the name's ending
    r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f'
    r"\ud800-\udfff\ufeff]"
)
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.I | re.A)
_ENDING = re.compile(r"\.[^.]{1,16}$")


def plain_file_name(name: str) -> str:
    """One that names a new, visible file in a folder on every system, and is otherwise the same."""
    name = _FORBIDDEN.sub("_", name).strip(". ")
    if len(name.encode()) > _MAX_BYTES:
        ending = found[0] if (found := _ENDING.search(name[-17:])) else ""
        start = name.encode()[: _MAX_BYTES - 1 - len(ending.encode())]
        name = (start.decode(errors="ignore") + ending).rstrip(". ")
    return "_" + name if _DEVICE.match(name) else name or "download"
