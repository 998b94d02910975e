"""The `ccreport` command. Each command imports the library only when it runs, so that help is instant."""

import platform
from typing import Any

import click

from ccreport.cli import defining, modelling, packaging, r_package, scoring, simulating, tools, validating
from ccreport.cli.failures import failures_explained
from ccreport.errors import InputError
from ccreport.version import VERSION


def _refuse_single_quotes(words: list[str]) -> None:
    """Windows's Command Prompt passes them on, so that --missing '999' would match nothing."""
    quoted = any(word.startswith("'") for word in words) and any(word.endswith("'") for word in words)
    if quoted and platform.system() == "Windows":
        raise InputError(
            'The Command Prompt takes only double quotes, as in --formula "case ~ age". '
            "If the single quotes are part of a value, join it to its option: --option='value'."
        )


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with failures_explained():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with failures_explained():
            return super().invoke(ctx)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Refuse an option of one value that is given twice: click would keep the last in silence."""
        _refuse_single_quotes(args)
        name, command, rest = super().resolve_command(ctx, args)
        typed = [word.partition("=")[0] for word in rest]
        for option in command.params if command else ():
            single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if single and sum(word in option.opts for word in typed) > 1:
                raise InputError(f"{option.opts[-1]} takes one value, but is given more than once.")
        return name, command, rest

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(VERSION, prog_name="ccreport", message="%(prog)s %(version)s")
def main() -> None:
    """Population risks from case-control and cohort studies, validated, checked by R and reported.

    Exit status: 0 done; 1 a criterion, a cross-check or a verification failed; 2 bad input, or
    too little disk or memory; 3 a fault in ccreport.
    """


for command in (
    tools.demo,
    modelling.fit,
    modelling.predict,
    scoring.score,
    validating.validate,
    validating.report,
    packaging.init,
    packaging.run,
    packaging.verify,
    defining.define,
    modelling.calibrate,
    modelling.recalibrate,
    modelling.contrast,
    simulating.sample_size,
    simulating.simulate,
    packaging.qualify,
    tools.doctor,
    r_package.install_r,
    r_package.r_request,
):
    main.add_command(command)
