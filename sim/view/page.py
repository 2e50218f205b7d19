"""A scene as one HTML file that loads nothing. All is worked out here: the page's script only looks it up by cycle."""

from __future__ import annotations

import json
from html import escape
from importlib.resources import files
from string import Template

from systolith.sim.view.scene import Box, Scene, Wire

_COLUMN, _ROW, _LINE = 9, 24, 16  # pixels to a character of the grid, and between the lines of one box
_MARGIN = 6
_CHROME = 250  # pixels of controls and legend around the picture


def page(scene: Scene) -> str:
    played = {
        "opening": scene.opening,
        "stride": scene.stride,
        "selected": scene.fault.box if scene.fault else None,
        "captions": [scene.caption(cycle) for cycle in range(scene.cycles)],
        "tracks": [box.track for box in scene.boxes],
        "listings": {index: vars(box.listing) for index, box in enumerate(scene.boxes) if box.listing},
    }
    width, height = scene.width * _COLUMN + 2 * _MARGIN, scene.height * _ROW + 2 * _MARGIN
    assets = {name: files(__package__).joinpath(f"page.{name}").read_text("utf-8") for name in ("html", "css", "js")}
    return Template(assets.pop("html")).substitute(
        assets,
        title=escape(scene.title),
        verdict=escape(scene.verdict),
        verdict_style="wrong" if scene.fault else "done",
        legend="".join(f'<span class="{style}">{escape(text)}</span>' for style, text in scene.legend.items()),
        last=scene.cycles - 1,
        strip_box=f"0 {-scene.elements} {scene.cycles} {scene.elements}",
        strip="M0 0" + "".join(f"V{-busy}h1" for busy in scene.busy) + "V0",
        picture_box=f"{-_MARGIN} {-_MARGIN} {width} {height}",
        width=width,
        height=height,
        picture="\n".join([*map(_wire, scene.wires), *map(_box, scene.boxes)]),
        data=json.dumps(played, separators=(",", ":"), ensure_ascii=False).replace("<", r"\u003c"),
    )


def framed(scene: Scene) -> str:
    """The page in a frame of its own, so that several can share a notebook."""
    height = min(scene.height * _ROW + _CHROME, 1000)
    style = f"width: 100%; height: {height}px; border: 0"
    return f'<iframe title="{escape(scene.title)}" style="{style}" srcdoc="{escape(page(scene))}"></iframe>'


def _wire(wire: Wire) -> str:
    points = " ".join(f"{(x + 0.5) * _COLUMN:g},{(y + 0.5) * _ROW:g}" for x, y in wire.points)
    return f'<polyline class="{wire.style}" points="{points}"/>'


def _box(box: Box) -> str:
    width, height, inset = box.width * _COLUMN, box.height * _ROW, 4 if box.height > 1 else 2
    anchor, x = {"left": ("start", 0), "centre": ("middle", width / 2), "right": ("end", width)}[box.align]
    middles = (height / 2 + (line - (box.height - 1) / 2) * _LINE for line in range(box.height))
    texts = "".join(f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}"/>' for y in middles)
    spread = 0 if box.listing else 3
    rect = f'<rect x="{-spread}" y="{inset}" width="{width + 2 * spread}" height="{height - 2 * inset}" rx="4"/>'
    button = f' role="button" tabindex="0" aria-label="{escape(box.listing.title)}"' if box.listing else ""
    return f'<g transform="translate({box.x * _COLUMN} {box.y * _ROW})"{button}>{rect}{texts}</g>'
