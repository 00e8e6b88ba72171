"""Gathers the `COMMANDS` of every module in this package."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Annotated

import typer

import sim_node.cli

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(sim_node.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A fast, repeatable multi-robot simulator for ROS 2. Try: sim run swarm"""


for module in pkgutil.iter_modules(sim_node.cli.__path__):
    for name, command in getattr(importlib.import_module(f"sim_node.cli.{module.name}"), "COMMANDS", {}).items():
        app.command(name)(command)
