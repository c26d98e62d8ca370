"""Commands for a running Hostler."""

import typer


def register(app: typer.Typer) -> None:
    pass
