"""`hostler demo` and `hostler simulator`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from hostler.options import AsJson, Host, Seed, WorldPath, print_json

_OwnConfig = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Rehearse this config, with stand-ins."),
]


def demo(
    jobs: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="End after this many, with a summary.")
    ] = None,
    drop_webhooks: Annotated[
        float, typer.Option(min=0, max=1, help="The share of webhooks that are lost.")
    ] = 0.0,
    seed: Seed = 1,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8080, or with --jobs a free one.")
    ] = None,
    as_json: AsJson = False,
    config: _OwnConfig = None,
    world: WorldPath = None,
) -> None:
    """Run Hostler against a simulated GitHub and AWS, sped up."""
    import uvloop

    from hostler.demo import describe, run_demo
    from hostler.simulator import UserFiles

    if port is None:
        port = 0 if jobs else 8080

    def show(summary: dict[str, Any]) -> None:
        if as_json:
            print_json(summary)
        else:
            print(describe(summary))
        sys.stdout.flush()

    files, at_terminal = UserFiles.read(config, world), sys.stdout.isatty() and not as_json
    summary = uvloop.run(
        run_demo(jobs, drop_webhooks, seed, port, files, show=show, at_terminal=at_terminal)
    )
    if summary["violations"] or (jobs and summary["completed"] < jobs):
        raise typer.Exit(1)


def simulator(
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 9090,
    webhook_url: Annotated[
        str | None, typer.Option(help="Where events go, signed with HOSTLER_WEBHOOK_SECRET.")
    ] = None,
    time_scale: Annotated[
        float, typer.Option(min=0, max=100, help="Multiplies the time of boots, pulls and calls.")
    ] = 0.1,
    api_limits: Annotated[
        bool, typer.Option(help="Enforce GitHub's and AWS's rate limits.")
    ] = True,
    seed: Seed = 1,
    config: _OwnConfig = None,
    world: WorldPath = None,
) -> None:
    """Serve a simulated GitHub (at /github) and AWS (at /aws), to try a real `serve` against."""
    import uvloop

    from hostler.simulator import UserFiles, run_simulator

    files = UserFiles.read(config, world)
    uvloop.run(run_simulator(host, port, webhook_url, time_scale, api_limits, seed, files))


def register(app: typer.Typer) -> None:
    app.command()(demo)
    app.command()(simulator)
