"""The command line."""

import typer

app = typer.Typer(no_args_is_help=True)


@app.command()
def serve(host: str = "127.0.0.1", port: int = 8000, workers: int = 1, jobs: bool = True) -> None:
    """Migrate the database, serve, and run jobs."""
    from casetwin import processes

    processes.prepare()
    from casetwin import server

    server.serve(host, port, workers=workers, jobs=jobs)


@app.command()
def worker() -> None:
    """Run jobs apart from serving."""
    from casetwin import processes

    processes.prepare()
    from casetwin.jobs.worker import work

    work()
