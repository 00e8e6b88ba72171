"""`sim edit`."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Annotated

import typer


def edit(
    file: Annotated[Path, typer.Argument(metavar="MAP", help="A map of polygons. A new name starts a new map.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 takes a free one.")] = 0,
) -> None:
    """Edit a map in a browser, with a live preview.

    JSON maps take text and mouse edits, SVG and YAML maps text edits. Image maps need an image editor.
    """
    from sim_node.frontends.editor.map_file import MapFile
    from sim_node.frontends.editor.opening import check_editable
    from sim_node.frontends.editor.server import EditorServer

    path = file.expanduser()
    check_editable(path)
    with EditorServer(MapFile(path), port) as server, contextlib.suppress(KeyboardInterrupt):
        news = "" if path.exists() else " (new; it is written when you save)"
        print(f"Editing {path}{news} at {server.url}\nCtrl-C stops the editor.", flush=True)
        server.serve_forever()


COMMANDS = {"edit": edit}
