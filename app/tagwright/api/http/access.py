"""Who may call a route, and from where."""

import ipaddress
from collections.abc import Mapping
from typing import Any

from fastapi import Depends, Request

from tagwright.api.context import context, header
from tagwright.api.http.keys import Role
from tagwright.errors import ForbiddenError
from tagwright.settings import Settings

__all__ = ["ADMIN_KEY", "PREDICT_KEY", "SECURED", "Role", "check_origin", "require"]

SECURED: dict[str, Any] = {"security": [{"key": []}]}


def require(request: Request, role: Role) -> None:
    context(request).keyring.check(header(request, b"authorization"), role)


async def _require_admin(request: Request) -> None:
    require(request, Role.ADMIN)


async def _require_predict(request: Request) -> None:
    require(request, Role.PREDICT)


# As dependencies these run before parameters are validated, so a stranger learns nothing.
ADMIN_KEY = Depends(_require_admin)
PREDICT_KEY = Depends(_require_predict)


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
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
