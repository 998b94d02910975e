"""The demonstrations: real data for the main job, and a simulated polygenic study. Each is a plan."""

from importlib.resources import files
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from ccreport.api.result import Result
from ccreport.data import csv_bytes
from ccreport.demo import wilms
from ccreport.errors import InputError
from ccreport.files import write_files
from ccreport.genetics import demo as simulated
from ccreport.package.assembly import assemble
from ccreport.package.contents import PLAN


def run_demo(folder: Path, *, polygenic: bool, r_check: bool, inputs: Path | None = None) -> Result:
    """Write the package to `folder`, and its plan and data to `inputs` if that is given."""
    demo = simulated if polygenic else wilms
    data, blanks = demo.inputs()
    plan = files(__name__).joinpath("polygenic.toml" if polygenic else "wilms.toml").read_text("utf-8")
    contents = {name: csv_bytes(people) for name, people in data.items()}
    contents[PLAN] = Template(plan).substitute(blanks).encode()
    kept = {} if inputs is None else {inputs / name: content for name, content in contents.items()}
    for path, content in kept.items():
        if path.resolve().is_relative_to(folder.resolve()):
            raise InputError("A package holds nobody's data. Give the inputs a folder outside it.")
        if path.is_file() and path.read_bytes() != content:
            raise InputError(f"{str(path)!r} exists, and is not this demo's. Choose another folder.")
    with TemporaryDirectory() as scratch:
        write_files({Path(scratch, name): content for name, content in contents.items()})
        result = assemble(Path(scratch, PLAN), folder, None, r_check, demo.amend)
    write_files(kept)
    return result
