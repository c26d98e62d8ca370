"""Commands about waits and costs."""

import typer


def register(app: typer.Typer) -> None:
    pass
