"""The private R session: it disturbs nobody, and nobody disturbs it."""

import os
import subprocess
import sys
from array import array
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccreport.r import availability, session

pytestmark = pytest.mark.r

SAY_USABLE = "from ccreport.r import availability; print(availability().usable)"


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_values_reach_r_unchanged():
    values = array("d", [0.1, -2147483648.0, 5e-324])
    assert session.call("identity", x={"a": values, "b": "naïve `x`; q()"}) == {
        "a": list(values),
        "b": ["naïve `x`; q()"],
    }


def test_an_r_error_carries_its_message_and_the_session_survives():
    with pytest.raises(session.RError, match="non-numeric argument"):
        session.call("log", x="text")
    assert session.call("sqrt", x=9) == [3.0]


def test_a_new_session_replaces_one_that_died():
    (worker,) = session.call("Sys.getpid")
    with pytest.raises(session.RError, match="stopped unexpectedly"):
        session.call("system", command=f"kill -9 {worker:.0f}")
    assert session.call("sqrt", x=4) == [2.0]


def test_threads_each_get_their_own_answer():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda x: session.call("sqrt", x=x * x)[0], range(40))) == list(range(40))


def test_start_up_files_beside_the_data_are_not_run(tmp_path):
    (tmp_path / ".Rprofile").write_text(f"file.create({str(tmp_path / 'ran')!r})\n")
    assert python(SAY_USABLE, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}).stdout == "True\n"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("damage", ["", "Sys.setenv(R_HOME = tempdir());"], ids=["same R", "another R"])
def test_it_works_when_r_started_python(damage):
    call = f"{damage} system2({sys.executable!r}, c('-c', shQuote({SAY_USABLE!r})))"
    assert subprocess.run(["Rscript", "-e", call], capture_output=True, text=True).stdout == "True\n"


def test_the_callers_environment_is_left_alone():
    code = f"import os, sys; before = dict(os.environ); {SAY_USABLE}; "
    code += "print(before == dict(os.environ), 'rpy2' in sys.modules)"
    assert python(code).stdout.split() == ["True", "True", "False"]


def test_versions_are_reported():
    shown = subprocess.run(["Rscript", "-e", "cat(format(getRversion()))"], capture_output=True, text=True)
    assert availability().versions["R"] == shown.stdout


def test_a_users_own_r_session_neither_changes_nor_misleads_the_check(fixtures):
    code = f"""
from rpy2 import robjects
import ccreport as cc
robjects.r('''set.seed(3); glm.fit <- function(...) stop("masked")
              options(contrasts = c("contr.sum", "contr.poly"), warn = 2)''')
state = "list(ls(all.names = TRUE), options(), search(), loadedNamespaces(), .Random.seed)"
snapshot = lambda: (list(robjects.r(f"deparse({{state}})")), robjects.conversion.get_conversion())
before = snapshot()
model = cc.fit("cbind(ncases, ncontrols) ~ alcgp", {str(fixtures / "esoph.csv")!r}, design=cc.CaseControl())
print(cc.validate(model, r_check=True).cross_check.status, snapshot() == before)
"""
    assert python(code).stdout.split() == ["agreed", "True"]
