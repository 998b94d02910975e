"""Formats of genotypes that are not read, and the plink2 command that converts each."""

import re
import shlex
from pathlib import Path

from ccreport.errors import InputError

_CONVERSIONS = {
    r"\.vcf(\.b?gz)?": ("--vcf {}", " If it holds imputed dosages, add dosage=DS after its name."),
    r"\.bcf": ("--bcf {}", " If it holds imputed dosages, add dosage=DS after its name."),
    r"\.bgen": (
        "--bgen {} ref-first --sample {sample}",
        " ref-first is right for UK Biobank: give ref-last if the reference allele comes second.",
    ),
}


def refuse_unconverted(path: Path) -> None:
    for suffix, (option, advice) in _CONVERSIONS.items():
        if found := re.fullmatch(f"(.*?){suffix}", str(path), re.IGNORECASE):
            source = option.format(shlex.quote(str(path)), sample=shlex.quote(f"{found[1]}.sample"))
            raise InputError(
                f"Genotypes are read from .pgen or .bed files. {advice.strip()} Convert {path.name!r} with: "
                f"plink2 {source} --make-pgen --out {shlex.quote(found[1])}"
            )
