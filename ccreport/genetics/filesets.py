"""PLINK filesets, .bed or .pgen, read a little at a time."""

import glob
import os
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ccreport.arrays import Floats
from ccreport.data.source import reading
from ccreport.errors import InputError
from ccreport.files import PathLike
from ccreport.genetics.calls import Calls, Progress, Sums, Terms, sum_dosages
from ccreport.genetics.conversion import refuse_unconverted
from ccreport.genetics.packed_calls import HEADER, sum_packed

PERSON = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_KIND = "PLINK data"
_BIM = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
_BATCH_BYTES = 2**24


def files_named(patterns: Sequence[PathLike]) -> list[Path]:
    """The files that paths and patterns such as 'chr*.pgen' stand for. An exact name wins over a pattern."""
    paths: list[Path] = []
    for pattern in (Path(each).expanduser() for each in patterns):
        matches = [pattern] if os.path.exists(pattern) else sorted(map(Path, glob.glob(str(pattern))))  # noqa: PTH110, PTH207
        if not matches:
            raise InputError(
                f"There is no file {str(pattern)[:200]!r}. Name a .bed or .pgen file, with its suffix."
            )
        paths += matches
    return list(dict.fromkeys(paths))


def open_filesets(paths: Sequence[Path]) -> list["Fileset"]:
    """One fileset or several, of the same people in the same order."""
    filesets: list[Fileset] = []
    for path in paths:
        refuse_unconverted(path)
        if path.suffix.lower() not in KINDS:
            raise InputError(f"{path.name!r} is not a .bed or .pgen file. Name only those.")
        filesets.append(KINDS[path.suffix.lower()](path))
        first, people = filesets[0].people, filesets[-1].people
        if not all(
            people[name].equals(first[name]) for name in ("FID", "IID") if name in people and name in first
        ):
            raise InputError(
                f"{path.name!r} and {paths[0].name!r} do not list the same people in the same order. Write "
                "them again with plink2 --keep and --indiv-sort."
            )
        filesets[-1].people = first
    return filesets


class Fileset(Calls):
    suffixes: tuple[str, str]
    """Of its files of variants and of people."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.paths = (path, *(path.with_suffix(suffix) for suffix in self.suffixes))
        for each in self.paths[1:]:
            if not each.is_file():
                packed = each.with_name(f"{each.name}.zst")
                advice = f" Unpack it: plink2 --zst-decompress {packed.name} {each.name}"
                raise InputError(
                    f"There is no {each.name!r} beside the {path.suffix} file. PLINK data need "
                    f"{path.suffix}, {' and '.join(self.suffixes)}.{advice if packed.exists() else ''}"
                )
        batches = list(_fields(self.paths[2], PERSON, ["IID"], everything=True))
        if not sum(map(len, batches)):
            raise InputError(f"{self.paths[2].name!r} lists nobody. Write it again with PLINK.")
        self.people = pd.concat(batches, ignore_index=True).rename(columns={"PHENO1": "PHENOTYPE"})
        self.size = len(self.people)

    def _records(self) -> Iterator[pd.DataFrame]:
        """Each line of the file of variants, as the count of its ALT allele."""
        done = 0
        for lines in _fields(self.paths[1], _BIM, ["CHROM", "ID", "POS", "ALT", "REF"]):
            with reading(self.paths[1], _KIND):
                positions = lines["POS"].astype("int64[pyarrow]").astype("int64").clip(lower=0)
            known = {
                name: lines[name].mask(lines[name].isin([".", "0"]), "") for name in ("ID", "ALT", "REF")
            }
            yield pd.DataFrame(
                {
                    "record": np.arange(done, done := done + len(lines)),
                    "allele": 1,
                    "id": known["ID"],
                    "chromosome": lines["CHROM"],
                    "position": positions,
                    "counted": known["ALT"].str.upper(),
                    "other": known["REF"].str.upper(),
                },
                copy=False,
            )
        self._check(done)

    @abstractmethod
    def _check(self, records: int) -> None:
        """Refuse genotypes that are not of these people and this many variants."""

    def _mismatch(self, records: int) -> InputError:
        path, variants, people = (each.name for each in self.paths)
        return InputError(
            f"The size of {path!r} does not fit the {self.size:,} people in {people!r} and the {records:,} "
            f"variants in {variants!r}. Use files that were written together."
        )


class BedFileset(Fileset):
    suffixes = ".bim", ".fam"

    @property
    def length(self) -> int:
        """How many variants the size of the file implies."""
        return (self.path.stat().st_size - len(HEADER)) // -(-self.size // 4)

    def variants(self) -> Iterator[pd.DataFrame]:
        return self._records()

    def _check(self, records: int) -> None:
        if self.path.stat().st_size != len(HEADER) + records * -(-self.size // 4):
            raise self._mismatch(records)
        with reading(self.path, _KIND), self.path.open("rb") as file:
            if file.read(len(HEADER)) != HEADER:
                raise InputError(
                    f"{self.path.name!r} does not start as a .bed file does. Write it again with plink "
                    "--make-bed."
                )

    def sums(self, terms: Terms, progress: Progress) -> Sums:
        return sum_packed(self.path, self.size, terms, progress)


class PgenFileset(Fileset):
    suffixes = ".pvar", ".psam"

    def variants(self) -> Iterator[pd.DataFrame]:
        """A record with several ALT alleles gives each beside REF, and REF beside each."""
        for records in self._records():
            several = records["counted"].str.contains(",", regex=False)
            yield records[~several]
            if several.any():
                alt = records[several].assign(counted=records["counted"][several].str.split(","))
                alt = alt.explode("counted").astype({"counted": "str"})
                alt["allele"] = alt.groupby("record").cumcount() + 1
                yield pd.concat([alt, alt.assign(allele=0, counted=alt["other"], other=alt["counted"])])

    @cached_property
    def _allele_offsets(self) -> Any:
        batches = _fields(self.paths[1], _BIM, ["ALT"])
        alleles = np.concatenate([lines["ALT"].str.count(",").to_numpy() + 2 for lines in batches])
        return np.cumsum(np.append(0, alleles)).astype(np.uintp) if alleles.max() > 2 else None

    def _open(self) -> Any:
        from pgenlib import PgenReader

        return PgenReader(
            os.fsencode(self.path),
            raw_sample_ct=self.size,
            variant_ct=self._length,
            allele_idx_offsets=self._allele_offsets,
        )

    def _check(self, records: int) -> None:
        self._length = records
        with reading(self.path, _KIND), self._open():
            pass

    def sums(self, terms: Terms, progress: Progress) -> Sums:
        def read(rows: slice) -> Floats:
            copies = np.empty((len(terms.record[rows]), self.size))
            for row, record, allele in zip(copies, terms.record[rows], terms.allele[rows], strict=True):
                reader.read_dosages(record, row, allele)
            return copies

        with reading(self.path, _KIND), self._open() as reader:
            return sum_dosages(self.size, terms, read, progress)


KINDS: dict[str, type[Fileset]] = {".bed": BedFileset, ".pgen": PgenFileset}


def _fields(
    path: Path, unheaded: list[str], needed: list[str], *, everything: bool = False
) -> Iterator[pd.DataFrame]:
    """PLINK's text in batches. Spaces or tabs part the fields, and a last line with # may name them."""
    with reading(path, _KIND):
        with path.open(encoding="utf-8-sig") as file:
            comments = list(takewhile(lambda line: line.startswith("#"), file))
        is_headed = bool(comments) and not comments[-1].startswith("##")
        names = comments[-1][1:].split() if is_headed else unheaded
        if lacking := [name for name in needed if name not in names]:
            raise InputError(f"{path.name!r} has no column {lacking[0]}. Write it again with plink2.")
        with pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BATCH_BYTES, skip_rows=len(comments), column_names=["line"]
            ),
            pyarrow.csv.ParseOptions(delimiter="\x1f", quote_char=False),
            pyarrow.csv.ConvertOptions(column_types={"line": pa.large_string()}),
        ) as batches:
            for batch in batches:
                lines = pc.ascii_trim_whitespace(batch["line"])
                fields = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
                widths = pc.list_value_length(fields).to_numpy()
                # A .pvar's INFO may hold spaces, and comes after all that is needed.
                if (widths < len(names) if "INFO" in names else widths != len(names)).any():
                    raise InputError(
                        f"Each line of {path.name!r} must have {len(names)} fields. Write it again with "
                        f"PLINK."
                    )
                columns = {
                    name: pd.array(pc.list_element(fields, names.index(name)), dtype="str")
                    for name in (names if everything else needed)
                }
                yield pd.DataFrame(columns, copy=False)
