"""The command line. Each command is the `command` of a module here, which imports its work only when run."""

import importlib
import os
import pkgutil
from typing import Any

import click

from lemmacheck.properties.engine.errors import SetupError
lazy from lemmacheck.properties.engine.crashes import describe_crash


class BadInput(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SetupError as error:
            raise BadInput(str(error)) from None
        except (BrokenPipeError, SystemExit) as error:
            # For a closed pipe, click and rich exit 1. A shell reports 141 for other programs.
            if isinstance(error, BrokenPipeError) or isinstance(error.__context__, BrokenPipeError):
                os._exit(141)
            raise
        except click.ClickException, click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            # Click's own status for this is 1, which here means refuted.
            click.echo("Interrupted.", err=True)
            ctx.exit(3)
        except BaseException as error:
            # Python's own status for this is 1 too.
            raise BadInput(f"lemmacheck failed, so there is no verdict. {describe_crash(error)}") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="lemmacheck")
def main() -> None:
    """Prove the lemmas behind a learning algorithm, then hunt for inputs on which its code breaks them.

    Exit status: 0 holds, 1 refuted, 2 bad usage or input, 3 inconclusive.
    """
