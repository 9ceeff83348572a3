"""What stands before every route: the token, the origin, the size limit, and errors as JSON."""

import hmac
import secrets
import time
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import msgspec
from aiohttp import hdrs, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from nbcore import InputError
from nbswarm import errors
from nbswarm.behaviours.base import log_fault
from nbswarm.home import Home, write_private
from nbswarm.threads import in_thread

MAX_BODY = 64 * 2**20  # of any request but an upload, once decompressed
OPEN_PATHS = frozenset({"/v2/health/live", "/v2/health/ready"})

_STATUSES = (
    (errors.NotFound, 404),
    (errors.TooLarge, 413),
    (errors.BadInput, 400),
    (errors.Forbidden, 403),
    (errors.Unavailable, 503),
)


def home_token(home: Home) -> str:
    """The token of this home's gateways, made on first use."""
    path = home.path / "http" / "token"
    with home.lock("token"):
        if not (token := path.read_text("utf-8-sig").strip() if path.exists() else ""):
            write_private(path, (token := secrets.token_hex(24)).encode())
    return token


def guard(
    token: str,
    url: str,
    frame: Handler,
    observe: Callable[[web.Request, int, float], None],
) -> Middleware:
    """`frame` is the dashboard's empty frame, which is what a browser gets with its 401."""
    secret, own_host = token.encode(), urlsplit(url).netloc

    def signed_in(request: web.Request) -> bool:
        scheme, _, given = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        offered = given.strip().encode(errors="replace")
        return scheme.lower() == "bearer" and hmac.compare_digest(offered, secret)

    async def unauthorised(request: web.Request) -> web.StreamResponse:
        # A link keeps its token in the fragment, which only the page's script can read and send.
        if request.path == "/" and "text/html" in request.headers.get(hdrs.ACCEPT, ""):
            response = await frame(request)
        else:
            advice = "send the header 'Authorization: Bearer TOKEN'; nbswarm status shows the token"
            response = as_json({"error": advice})
        response.set_status(401)
        response.headers[hdrs.WWW_AUTHENTICATE] = "Bearer"
        return response

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        began = time.perf_counter()
        try:
            origin = request.headers.get(hdrs.ORIGIN)
            if not (signed_in(request) or request.path in OPEN_PATHS):
                response = await unauthorised(request)
            elif origin and origin.partition("://")[2] not in (request.host, own_host):
                raise errors.Forbidden("pages of other sites may not call this gateway")
            else:
                response = await handler(request)
        except web.HTTPError as error:
            reason = f"{error.reason.lower()}: {request.method} {request.raw_path[:200]!r}"
            response = as_json({"error": reason}, error.status)
            if hdrs.ALLOW in error.headers:
                response.headers[hdrs.ALLOW] = error.headers[hdrs.ALLOW]
        except Exception as raised:
            failure = as_swarm_error(raised)
            status = next((code for kind, code in _STATUSES if isinstance(failure, kind)), 500)
            response = as_json({"error": printable(failure)}, status)
        observe(request, response.status, time.perf_counter() - began)
        return response

    return guarded


def as_swarm_error(raised: Exception) -> errors.SwarmError:
    if isinstance(raised, errors.SwarmError):
        return raised
    if isinstance(raised, InputError):
        return errors.BadInput(str(raised))
    if isinstance(raised, web.RequestPayloadError | HttpProcessingError):
        return errors.BadInput("the body is cut short, or its chunks are damaged")
    if isinstance(raised, OSError):
        return errors.SwarmError(f"the request failed: {raised.strerror or raised}")
    log_fault(raised)
    return errors.SwarmError(f"internal error ({type(raised).__name__}); see the gateway's log")


def printable(error: Exception) -> str:
    return str(error)[:2000].encode(errors="replace").decode()


def as_json(content: Any, status: int = 200) -> web.Response:
    body = msgspec.json.encode(content)
    return web.Response(body=body, status=status, content_type="application/json")


async def blocks(request: web.Request, limit: int) -> AsyncIterator[bytes]:
    """The body. One that declares too large a size is refused before any of it is read."""
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    size = 0
    while block := await request.content.readany():
        if (size := size + len(block)) > limit:
            raise _too_large(limit)
        yield block


async def whole_body(request: web.Request) -> bytes:
    body = b"".join([block async for block in blocks(request, MAX_BODY)])
    coding = request.headers.get(hdrs.CONTENT_ENCODING, "identity").lower()
    return body if coding == "identity" else await in_thread(_inflated, body, coding)


def _inflated(body: bytes, coding: str) -> bytes:
    """Not left to aiohttp, which never answers a request whose deflate stream is cut short."""
    if coding not in ("gzip", "deflate"):
        raise errors.BadInput(f"the Content-Encoding must be gzip or deflate, not {coding[:40]!r}")
    inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)  # takes either header
    with suppress(zlib.error):
        if len(whole := inflater.decompress(body, MAX_BODY + 1)) > MAX_BODY:
            raise _too_large(MAX_BODY)
        if inflater.eof and not inflater.unused_data:
            return whole
    raise errors.BadInput(f"the body is not valid {coding} data")


def _too_large(limit: int) -> errors.TooLarge:
    return errors.TooLarge(f"the body is over the limit of {limit >> 20:,} MiB")
