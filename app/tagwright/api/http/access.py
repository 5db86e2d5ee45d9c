"""Who may call a route, and from where."""

import ipaddress
import re
from collections.abc import Mapping

from fastapi import Request, params

from tagwright.api.context import context, header
from tagwright.api.http.keys import Role
from tagwright.errors import ForbiddenError
from tagwright.settings import Settings


def require(request: Request, role: Role) -> None:
    context(request).keyring.check(header(request, b"authorization"), role)


def _needs(role: Role) -> params.Depends:
    """As a dependency this runs before parameters are validated, so a stranger learns nothing."""

    async def check(request: Request) -> None:
        require(request, role)

    return params.Depends(check)


ADMIN_KEY = _needs(Role.ADMIN)
PREDICT_KEY = _needs(Role.PREDICT)


def check_origin(headers: Mapping[bytes, bytes], settings: Settings) -> None:
    """Refuse a request that another site's page made a browser send.

    Other clients send neither header. `Sec-Fetch-Site` is the better witness, because a proxy
    may rewrite `Host`, but browsers send it only to secure and local addresses.
    """
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site is None and origin is None:
        return
    host = headers.get(b"host", b"").lower()
    if site is not None:
        foreign = site not in (b"same-origin", b"none")
    else:
        foreign = (origin or b"").lower().partition(b"://")[2] != host
    if foreign:
        raise ForbiddenError(
            "A page from another origin may not send this request. Use the console on this "
            "server, or call it from outside a browser.",
            code="cross_origin",
        )
    # A page can point its own name at 127.0.0.1, and so seem to be of the same origin.
    if settings.loopback_only and not _is_local(host.decode("latin-1")):
        raise ForbiddenError(
            "With no keys set, a browser must reach this server as localhost or 127.0.0.1. "
            "Set TAGWRIGHT_ADMIN_KEYS to use another name.",
            code="cross_origin",
        )


def _is_local(host: str) -> bool:
    name = re.sub(r":\d*$", "", host).strip("[]")
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
