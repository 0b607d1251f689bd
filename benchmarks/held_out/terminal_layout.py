"""Rich lays out a table, a tree and panels for a terminal."""

import io

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.tree import Tree


def run():
    output = io.StringIO()
    console = Console(file=output, width=72, force_terminal=True, color_system="256")
    table, tree = Table("Job", "State", "Remarks", title="Nightly"), Tree("jobs")
    for n in range(120):
        table.add_row(f"[bold]job-{n}[/]", "[green]done" if n % 4 else "[red]late", "words " * (n % 17))
        tree.add(f"job-{n}").add(f"took [italic]{n * 37 % 101}[/] s")
    console.print(Panel(table), Panel(tree, title="Details"))
    return output.getvalue()
