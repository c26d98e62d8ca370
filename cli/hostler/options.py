"""Options and output that the commands share."""

import json
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("hostler.yaml")

ConfigFile = Annotated[
    Path, typer.Option("--config", envvar="HOSTLER_CONFIG", help="The config file.", metavar="FILE")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same jobs and timings.")]
WorldPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Image sizes, set-up time, timings and prices.")
]
Host = Annotated[str, typer.Option(help="The address to listen on.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_result(as_json: bool, document: object, text: str) -> None:
    if as_json:
        print_json(document)
    else:
        print(text)


def printable(text: object) -> str:
    """Users' text, without the control characters that a terminal would act on."""
    return "".join(
        each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in str(text)
    )


def tell(text: object) -> None:
    """Progress and problems. Stdout is kept for the result."""
    typer.echo(printable(text), err=True)
