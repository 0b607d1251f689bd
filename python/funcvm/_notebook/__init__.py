"""The IPython extension. Nothing imports IPython until a shell loads it."""

from typing import Any


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext funcvm` calls."""
    from funcvm._notebook.magic import CellMagic

    CellMagic(shell).install()


def unload_ipython_extension(shell: Any) -> None:
    """What `%unload_ext funcvm` calls."""
    if magic := shell.find_cell_magic("funcvm"):
        magic.__self__.uninstall()
