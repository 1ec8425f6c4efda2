"""`file:PATH`: a text file, as Docker and Kubernetes mount them."""

import json
from collections.abc import Mapping
from pathlib import Path

from workcore.providers.secrets import MAX_SECRET_BYTES, SecretUnavailable


def read(locator: str, environ: Mapping[str, str], /) -> str:
    path = Path(locator)
    if locator.startswith("~/"):
        path = Path(environ.get("HOME") or Path.home(), locator[2:])
    # A relative path would depend on where a background service happened to start.
    if not path.is_absolute():
        raise SecretUnavailable("the path is relative; start it with / or ~/")
    try:
        if not path.is_file():
            raise SecretUnavailable("there is no such file; create it, with the secret as its only content")
        if path.stat().st_size > MAX_SECRET_BYTES:
            raise SecretUnavailable(f"it is over {MAX_SECRET_BYTES:,} bytes; keep only the secret in it")
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content)).rstrip("\r\n")
    except OSError as error:
        raise SecretUnavailable(f"{error.strerror}; let the user who runs Workcore read it") from None
    except UnicodeDecodeError:
        raise SecretUnavailable("it is not text; save it as UTF-8") from None
