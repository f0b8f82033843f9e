"""Text from bytes, as editors and shells save them."""

import json
import re

from expander.core.syntax import limits
from expander.core.syntax.problems import InputError


def decode_file(content: bytes, most_bytes: int = limits.FILE_BYTES) -> str:
    if len(content) > most_bytes:
        raise InputError(f"the file is larger than the limit of {most_bytes // limits.MIB} MiB")
    encoding = json.detect_encoding(content).removesuffix("-sig")  # it serves any text that starts in ASCII
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"byte 0x{content[error.start]:02x} is not valid {encoding.upper()}. Save the file as UTF-8.",
            line,
        ) from None
    # Files joined with `cat` have a mark before each part, and DOS tools end a file with Ctrl-Z.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n")
    if conflict := re.search(r"^<{7} ", text, re.MULTILINE):
        line = text.count("\n", 0, conflict.start()) + 1
        raise InputError("Git left a conflict here. Keep one side, and remove the three marker lines.", line)
    return text.lstrip("\ufeff").rstrip("\x1a")
