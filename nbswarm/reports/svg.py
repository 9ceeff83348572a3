"""Matplotlib figures as SVG that can stand inside any page."""

import functools
import io
import os
import re
import secrets
import threading
import warnings
from xml.etree import ElementTree

from markupsafe import Markup

from nbswarm.home import Home
from nbswarm.reports.document import Figure

INK = "#010101"  # stands for the page's text colour, so that plots suit dark pages too

_SETTINGS = {
    "svg.fonttype": "none",  # the browser draws the text, and it has fonts for every script
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-4, 6),
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
    **dict.fromkeys(
        ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"], INK
    ),
}
_drawing = threading.Lock()  # matplotlib's settings are global
_home: Home | None = None


def use_home(home: Home) -> None:
    """Keep matplotlib's font cache in this home, in place of the default one."""
    global _home
    _home = home


@functools.cache
def _load_matplotlib() -> None:
    before = os.environ.get("MPLCONFIGDIR")
    os.environ["MPLCONFIGDIR"] = str((_home or Home()).folder("plots"))
    try:
        import matplotlib.figure  # noqa: F401
    finally:
        del os.environ["MPLCONFIGDIR"]
        if before is not None:
            os.environ["MPLCONFIGDIR"] = before


def svg(figure: Figure) -> Markup:
    with _drawing, warnings.catch_warnings():
        _load_matplotlib()
        import matplotlib.figure
        import matplotlib.style

        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not support")
        with matplotlib.style.context(["default", _SETTINGS]):
            canvas = matplotlib.figure.Figure(figure.inches, layout="constrained")
            figure.draw(canvas.add_subplot())
            canvas.savefig(file := io.StringIO(), format="svg", transparent=True)
    return _inline(file.getvalue(), figure.caption)


def _inline(source: str, caption: str) -> Markup:
    """Without styles, which leak into a page or break its policy, and with ids of its own."""
    root, prefix = ElementTree.fromstring(source), f"p{secrets.token_hex(4)}-"
    for element in root.iter():
        element[:] = [child for child in element if not child.tag.endswith(("metadata", "style"))]
        element.tag = element.tag.rpartition("}")[2]
        given = {key.rpartition("}")[2]: value for key, value in element.items()}
        given |= re.findall(r"([\w-]+): *([^;]+)", given.pop("style", ""))
        given.pop("font-family", None)
        if name := given.pop("id", None):
            given |= {} if element.tag == "g" else {"id": prefix + name}
        if "href" in given:
            given["href"] = f"#{prefix}{given['href'][1:]}"
        element.attrib = {
            key: value.replace(INK, "currentColor").replace("url(#", f"url(#{prefix}")
            for key, value in given.items()
        }
    root.attrib |= {"role": "img", "aria-label": caption, "stroke-linejoin": "round"}
    return Markup(ElementTree.tostring(root, "unicode"))
