"""Who may ask, and how much."""

import hmac
from ipaddress import ip_address

from starlette.requests import ClientDisconnect, Request

from casecast.server.problems import RefusalError

MAX_BODY_BYTES = 4 * 2**20


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "127.0.0.2", "::1", "0.0.0.0", "")]
    [True, True, True, False, False]
    """
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, token: str | None) -> None:
        self._token = None if token is None else token.encode()
        self._last_host = "localhost"

    def admit(self, request: Request) -> None:
        if self._token is not None:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token)
            if scheme.lower() != "bearer" or not given.strip():
                raise RefusalError(401, "Authorization", "send 'Bearer' and the server's token.")
            if not matches:
                raise RefusalError(401, "Authorization", "the token is wrong; send the server's.")
        # A web page can point its own name at 127.0.0.1, but the browser still sends that name.
        elif (host := request.headers.get("host", "localhost")) != self._last_host:
            name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
            if not is_loopback(name):
                raise RefusalError(403, "Host", "use localhost, or start the server with a token.")
            self._last_host = host

    async def body(self, request: Request) -> bytes:
        self.admit(request)
        chunks, size = [], 0
        try:
            async for chunk in request.stream():
                size += len(chunk)
                if size > MAX_BODY_BYTES:
                    limit = f"past the limit of {MAX_BODY_BYTES:,} bytes; send it in parts."
                    raise RefusalError(413, "body", limit)
                chunks.append(chunk)
        except ClientDisconnect:
            raise RefusalError(400, "body", "the connection closed before its end.") from None
        return b"".join(chunks)
