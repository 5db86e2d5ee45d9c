"""Keys and what they allow."""

import hashlib
import hmac
from enum import IntEnum

from tagwright.errors import ForbiddenError, UnauthorizedError
from tagwright.settings import Settings


class Role(IntEnum):
    NONE = 0
    PREDICT = 1
    FEEDBACK = 2
    ADMIN = 3


class Keyring:
    def __init__(self, settings: Settings) -> None:
        keys = {
            Role.PREDICT: settings.predict_keys,
            Role.FEEDBACK: settings.feedback_keys,
            Role.ADMIN: settings.admin_keys,
        }
        # Digests all have one length, so a comparison does not give away a key's.
        self._digests = [
            (hashlib.sha256(key.get_secret_value().encode()).digest(), role)
            for role in keys
            for key in keys[role]
        ]

    def check(self, authorization: bytes | None, needed: Role) -> None:
        """Raise unless the `Authorization` header allows `needed`. With no keys, anyone may."""
        if not self._digests:
            return
        scheme, _, key = (authorization or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthorizedError("This server needs a key. Send `Authorization: Bearer KEY`.")
        offered = hashlib.sha256(key.strip()).digest()
        granted = Role.NONE
        for digest, role in self._digests:
            if hmac.compare_digest(digest, offered):
                granted = role
        if granted is Role.NONE:
            raise UnauthorizedError(
                "The key is not known. Use one from the server's TAGWRIGHT_ADMIN_KEYS, "
                "TAGWRIGHT_FEEDBACK_KEYS or TAGWRIGHT_PREDICT_KEYS."
            )
        if granted < needed:
            allowed = "predict and read model metadata"
            if granted is Role.FEEDBACK:
                allowed = "predict, read model metadata and send feedback"
            raise ForbiddenError(
                f"This key may only {allowed}. Use one from the server's "
                f"TAGWRIGHT_{needed.name}_KEYS."
            )
