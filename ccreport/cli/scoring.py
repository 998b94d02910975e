"""The command that computes a polygenic score."""

import hashlib
from pathlib import Path
from typing import Any

import click

from ccreport import request
from ccreport.cli import options
from ccreport.cli.options import FILE
from ccreport.cli.terminal import say, say_written, warn_of
from ccreport.errors import InputError


@click.command()
@click.argument("genotypes", type=FILE, nargs=-1, required=True)
@click.option("--model", type=FILE, required=True, help="A PGS Catalog scoring file, or a table of weights.")
@click.option("-o", "--output", type=FILE, required=True, help="The file to write (.csv or .tsv).")
@options.matching
def score(genotypes: tuple[Path, ...], model: Path, output: Path, **given: Any) -> None:
    """Compute each person's polygenic score from .bed or .pgen files.

    Beside the scores go two files: NAME.variants.csv says what became of each variant, and NAME.score.json
    names the score for a later report.
    """
    from msgspec.structs import replace

    from ccreport.api.scores import score_files
    from ccreport.data import csv_bytes
    from ccreport.files import json_bytes, refuse_other_kind, refuse_overwrite, write_files
    from ccreport.genetics.record import companions, refuse_other_scores
    from ccreport.genetics.scores import MIN_MATCHED

    if (suffix := output.suffix.lower()) not in (".csv", ".tsv"):
        raise InputError(f"Scores are written as .csv or .tsv, not {suffix or 'a name with no suffix'}.")
    about, listing = companions(output)
    refuse_overwrite([output, about, listing], [*genotypes, model])
    refuse_other_scores(output)
    refuse_other_kind(about, "the record of a score", "flipped")
    refuse_other_kind(listing, "a list of variants", "reason")
    scored = score_files(
        genotypes, model, options.chosen(given, request.MATCHING).get("min_matched", MIN_MATCHED)
    )
    content = csv_bytes(scored.frame, "\t" if suffix == ".tsv" else ",")
    record = replace(scored.scores.record, sha256=hashlib.sha256(content).hexdigest())
    write_files({output: content, about: json_bytes(record), listing: csv_bytes(scored.scores.listing())})
    warn_of(record.notes)
    say(f"{record}.")
    say(
        f"People: {len(scored.frame):,}. Variants matched: {record.matched:,}; flipped: {record.flipped:,}; "
        f"ambiguous: {record.ambiguous:,}; absent: {record.absent:,}."
    )
    say_written([output, listing, about])
