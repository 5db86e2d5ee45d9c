"""Going: its users are moving to `api.http.access`."""

from tagwright.service.access import Role

__all__ = ["Keyring", "Role"]


class Keyring:
    def __init__(self, _: object) -> None: ...
