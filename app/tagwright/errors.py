"""Every error that Tagwright raises on purpose.

The API and the command line each translate this tree in one place.
"""


class TagwrightError(Exception):
    """`code` is stable, for programs. `detail` names the cause, the place and the fix."""

    code = "internal_error"

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code is not None:
            self.code = code


class InvalidInputError(TagwrightError, ValueError):
    """Rows, labels, a file or an option cannot be used as given."""

    code = "invalid_input"


class BundleError(InvalidInputError):
    """A bundle is damaged, inconsistent or of a newer format."""

    code = "invalid_bundle"


class EncoderError(InvalidInputError):
    """A pretrained encoder's files cannot be had, or cannot be run."""

    code = "encoder_unusable"


class TooLargeError(TagwrightError):
    """A body or a file is past a size limit."""

    code = "too_large"


class NotFoundError(TagwrightError):
    """No such model, version, alias, job or dataset."""

    code = "not_found"


class UnknownModelError(NotFoundError):
    """It suggests no other model: only the API knows which of them the caller may hear of."""

    def __init__(self, detail: str, *, model: str = "") -> None:
        super().__init__(detail)
        self.model = model


class ConflictError(TagwrightError):
    """The change would break something that is in use."""

    code = "conflict"


class UnauthorizedError(TagwrightError):
    """The key is missing or unknown."""

    code = "unauthorized"


class ForbiddenError(TagwrightError):
    """The key's role, or the request's origin, does not allow this."""

    code = "forbidden"


class BusyError(TagwrightError):
    """Too much is queued or in flight; the same request can succeed later."""

    code = "busy"


class UnavailableError(TagwrightError):
    """The database, the file store or a version cannot be reached just now."""

    code = "unavailable"


class StorageFullError(TagwrightError):
    """There is no room left to write."""

    code = "storage_full"


class SettingsError(TagwrightError):
    """The service cannot start as it is configured."""

    code = "invalid_settings"


class ResponseError(TagwrightError):
    """The client got an error reply; `code` and `detail` are the server's."""

    def __init__(self, detail: str, *, code: str | None = None, status: int = 0) -> None:
        super().__init__(detail, code=code)
        self.status = status


class UnreachableError(TagwrightError):
    """The client got no reply."""

    code = "unreachable"


class JobFailedError(TagwrightError):
    """A job that the client waited for failed or was cancelled."""

    code = "job_failed"

    def __init__(self, detail: str, *, code: str | None = None, job_id: str = "") -> None:
        super().__init__(detail, code=code)
        self.job_id = job_id
