"""Who may call a route, and from where."""

import base64
import ipaddress
import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Annotated

from fastapi import Depends, Request

from tagwright.api.context import context
from tagwright.errors import ForbiddenError
from tagwright.runtime.keyring import Keyring
from tagwright.service.access import Call, Caller, Role
from tagwright.settings import Settings

_PORT = re.compile(r":\d*$")


def offered_key(headers: Mapping[bytes, bytes]) -> bytes | None:
    """A bearer token, or the password of Basic authentication, which is all Label Studio sends."""
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if scheme.lower() != b"basic":
        return None
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return None


def keyring_of(request: Request) -> Keyring:
    return request.scope["state"]["keyring"]


def caller_of(request: Request) -> Caller:
    """Authenticate, from memory."""
    request.scope["caller"] = caller = keyring_of(request).caller(request.scope["key"])
    return caller


async def call_of(request: Request) -> Call:
    shared = context(request)
    return Call(shared.store, shared.settings, caller_of(request))


# As a dependency this runs before parameters are validated, so a stranger learns nothing.
Calling = Annotated[Call, Depends(call_of)]


async def _may_predict(request: Request) -> None:
    caller_of(request).require(Role.PREDICT, request.path_params.get("name"))


PREDICT_KEY = Depends(_may_predict)
"""For routes that answer from the loaded versions of the path's model, and so have no use case."""


def check_origin(headers: Mapping[bytes, bytes]) -> None:
    """Refuse a request that another site's page made a browser send.

    Other clients send neither header. `Sec-Fetch-Site` is the better witness, because a proxy
    may rewrite `Host`, but browsers send it only to secure and local addresses.
    """
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site is None and origin is None:
        return
    if site is not None:
        foreign = site not in (b"same-origin", b"none")
    else:
        foreign = (origin or b"").lower().partition(b"://")[2] != headers.get(b"host", b"").lower()
    if foreign:
        raise ForbiddenError(
            "A page from another origin may not send this request. Use the console on this "
            "server, or call it from outside a browser.",
            code="cross_origin",
        )


def check_host(headers: Mapping[bytes, bytes], settings: Settings, *, is_open: bool) -> None:
    """Refuse a name that is not this server's.

    A page can point its own name at this address, and so seem to be of the same origin. It has no
    key, so by default this checks only browsers, and only where there are no keys.
    """
    if not (settings.allowed_hosts or (is_open and _is_browser(headers))):
        return
    host = headers.get(b"host", b"localhost").decode("latin-1").lower()
    name = _PORT.sub("", host).strip("[]").removesuffix(".")
    allowed = ("localhost", "*.localhost", *settings.allowed_hosts)
    if not (any(fnmatchcase(name, pattern) for pattern in allowed) or _is_address(name)):
        raise ForbiddenError(
            f"This server does not answer as {name[:80]!r}. Reach it as localhost or by its "
            "address, or add that name to TAGWRIGHT_ALLOWED_HOSTS.",
            code="cross_origin",
        )


def _is_browser(headers: Mapping[bytes, bytes]) -> bool:
    if b"origin" in headers or b"sec-fetch-site" in headers:
        return True
    # A page's GET over plain HTTP has neither. The page can change `Accept-Language`, but it can
    # neither remove that nor add `Sec-Fetch-Mode`, which Node's fetch sends beside it.
    if b"accept-language" in headers and b"sec-fetch-mode" not in headers:
        return True
    agent = headers.get(b"user-agent", b"")
    return agent.startswith(b"Mozilla/") and b"PowerShell" not in agent


def _is_address(name: str) -> bool:
    """No page can make an address lead elsewhere."""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
