"""One HTTP exchange: what may be tried again, and what a failure becomes."""

import random
import time
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import ValidationError

from tagwright.errors import InvalidInputError, ResponseError, UnreachableError
from tagwright.schemas.problem import Problem

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_PASSING_FAULTS = (502, 503, 504)
_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 10.0


def route(*parts: str | int) -> str:
    """A path from names that a caller gave, none of which can lead to another route."""
    for part in map(str, parts):
        if part in ("", ".", "..") or "/" in part:
            raise InvalidInputError(f"{part!r} cannot be a name or an id.")
    return "".join("/" + quote(str(part), safe="") for part in parts)


def row_route(model: str, collection: str, row_id: str | int) -> str:
    """An id is the user's own, and may be a path or a URL. Escaped, no part of it is a step."""
    if row_id == "":
        raise InvalidInputError("The row's id is empty.")
    escaped = quote(str(row_id), safe="").replace(".", "%2E")
    return f"{route('models', model, collection)}/{escaped}"


class Transport:
    def __init__(self, url: str, key: str | None, *, timeout: float, retries: int) -> None:
        self.timeout = timeout
        self.retries = retries
        headers = {"User-Agent": "tagwright"}
        if key:
            if not (key.isascii() and key.isprintable()):
                raise InvalidInputError("The key has characters that no HTTP header can carry.")
            headers["Authorization"] = f"Bearer {key}"
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._http = httpx.Client(
            base_url=address,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # A proxy named in the environment has no way to this machine's loopback address.
            mounts={"all://localhost": None, "all://127.0.0.1": None},
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        *,
        repeatable: bool = False,
        retries: int | None = None,
        stream: bool = False,
        **request: Any,
    ) -> httpx.Response:
        """Send a request and return its successful reply.

        A request that the server cannot have acted on is always tried again: one that was never
        sent, or was turned away with 429. After any other failure it may have taken effect, so
        only a GET or a `repeatable` request is.
        """
        repeatable = repeatable or method == "GET"
        retries = self.retries if retries is None else retries
        attempt = 0
        while True:
            last = attempt >= retries
            pause = min(_FIRST_PAUSE * 2**attempt, _LONGEST_PAUSE) * random.uniform(0.75, 1.25)
            try:
                # An earlier try has read the file to its end.
                if hasattr(request.get("content"), "seek"):
                    request["content"].seek(0)
                built = self._http.build_request(method, path, **request)
                response = self._http.send(built, stream=stream)
                if response.is_success:
                    return response
                response.read()
            except httpx.RequestError as error:
                if last or not (repeatable or isinstance(error, _NEVER_SENT)):
                    raise self.unreachable(error) from error
            else:
                may_pass = repeatable and response.status_code in _PASSING_FAULTS
                if last or not (may_pass or response.status_code == 429):
                    raise _refusal(response)
                asked = response.headers.get("Retry-After", "")
                if asked.isdecimal():
                    pause = max(pause, min(int(asked), _LONGEST_PAUSE))
            time.sleep(pause)
            attempt += 1

    def unreachable(self, error: httpx.RequestError) -> UnreachableError:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, _NEVER_SENT):
            return UnreachableError(
                f"No server answers at {self.url} ({cause}). "
                "Start one with `tagwright serve`, or give its address."
            )
        return UnreachableError(f"The server at {self.url} did not finish its reply ({cause}).")


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass
    raise InvalidInputError(f"{url!r} is not a server's address, such as http://localhost:8000.")


def _refusal(response: httpx.Response) -> ResponseError:
    status = response.status_code
    try:
        problem = Problem.model_validate_json(response.content)
    except ValidationError:
        return ResponseError(
            f"{response.request.url.path} answered {status} {response.reason_phrase}, not in "
            "Tagwright's form. Check the server's address, and any proxy before it.",
            code="unexpected_reply",
            status=status,
        )
    return ResponseError(problem.detail, code=problem.code, status=status)
