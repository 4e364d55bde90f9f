"""The settings in a PostgreSQL URL's `options`, which a pooler does not pass on."""

import re
from urllib.parse import parse_qsl, quote, urlencode

# As PostgreSQL reads them: words end at a space, unless a backslash comes before it.
_SETTING = re.compile(r"(?<!\S)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")


def split_settings(url: str) -> tuple[str, dict[str, str]]:
    """The URL without its `-c name=value` and `--name=value` options, and those by name."""
    base, _, query = url.partition("?")
    parameters = dict(parse_qsl(query))
    options = parameters.pop("options", "")
    settings = {
        name.replace("-", "_").lower(): re.sub(r"\\(.)", r"\1", value)
        for name, value in _SETTING.findall(options)
    }
    if others := _SETTING.sub("", options).strip():  # for the pooler to take, or to refuse
        parameters["options"] = others
    return f"{base}?{urlencode(parameters, quote_via=quote)}", settings
