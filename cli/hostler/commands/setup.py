"""Commands for getting started."""

import typer


def register(app: typer.Typer) -> None:
    pass
