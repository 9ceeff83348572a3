"""The dashboard's HTML. Templates escape every value; only the reports' fragments go in as is."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from aiohttp import web
from markupsafe import Markup

from nbswarm.reports import html
from nbswarm.tables.names import counted
from nbswarm.threads import in_thread

_HERE = Path(__file__).parent
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["counted"] = counted
_templates.filters["instant"] = lambda time: datetime.fromtimestamp(time, UTC).isoformat()
for _draw in html.model_html, html.explanation_html, html.evaluation_html, html.sequence_html:
    _templates.filters[_draw.__name__] = _draw


async def render(template: str, **values: Any) -> str:
    """In a thread, since plots are slow to draw."""
    return await in_thread(lambda: _templates.get_template(f"{template}.html").render(values))


async def page(template: str, **values: Any) -> web.Response:
    text = await render(template, **values)
    return web.Response(text=text, content_type="text/html", headers=_HEADERS)


async def frame(_: web.Request) -> web.Response:
    """The one document, with its script and style inside. It holds nothing about the swarm."""
    text, policy = _frame()
    headers = _HEADERS | {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
    return web.Response(text=text, content_type="text/html", headers=headers)


@cache
def _frame() -> tuple[str, str]:
    script = (_HERE / "static" / "dashboard.js").read_text("utf-8")
    style = (_HERE / "static" / "dashboard.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; "
        "frame-ancestors 'none'"
    )
    template = _templates.get_template("frame.html")
    return template.render(script=Markup(script), style=Markup(html.STYLE + style)), policy
