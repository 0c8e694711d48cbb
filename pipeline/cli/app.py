"""The program: its list of commands, `--version`, and what is set up for the whole process."""

import gc
import io
import signal
import sys
import warnings
from typing import Annotated

import typer

from ...data.support.version import __version__
from . import commands
from .parsing import with_groups
from .terminal import reporting

COMMANDS = (
    commands.train,
    commands.predict,
    commands.suggest,
    commands.evaluate,
    commands.benchmark,
    commands.extract,
    commands.explain,
    commands.check,
)

app = typer.Typer(
    help="Train an image classifier from a folder in seconds, on a CPU. Try: visword train sample -o sample.visword",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(with_groups(command))

cache = typer.Typer(help="Look at the feature cache, or empty it.", no_args_is_help=True)
cache.command("info")(commands.cache_info)
cache.command("clear")(commands.cache_clear)
app.add_typer(cache, name="cache")


def _version(wanted: bool) -> None:
    if wanted:
        with reporting():
            from ...features.kernels.cpu import chosen

            print(f"visword {__version__} (word encoder: {chosen()})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version and the encoder.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line."""
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # unwind, and remove half-written files
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    warnings.filterwarnings("ignore", module="PIL")  # about metadata, which viewers pass over too
    # Imports make hundreds of thousands of objects that live to the end. Sweeping them takes a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        app(prog_name="visword")
    finally:
        gc.freeze()
