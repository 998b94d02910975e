"""The live bridge leaves R as it found it, wherever R and Python were started."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.r

ANALYSIS = """
import ccreport as cc
from rpy2 import robjects
fit = robjects.r("glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial, esoph)")
result = cc.validate(fit, design=cc.CaseControl(prevalence=0.003), statistics=["auc"], r_check=True)
answer = f"{result.cross_check.status} {result.to_r().rclass[0]} {result['cases'].estimate}"
"""
ANSWER = "agreed ccreport_result 200"


def run(*command, cwd=None):
    """In a fresh process, since other tests have already used this one's R."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("R_SESSION")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_workspace_options_seed_and_converters_stay():
    script = """
        import ccreport as cc
        from rpy2 import rinterface, robjects
        from rpy2.robjects import numpy2ri, pandas2ri

        # What the user has redefined must not reach the bridge.
        robjects.r('''
            model.matrix <- factor <- take <- function(...) stop("the user's own")
            fit <- glm(case ~ spontaneous + I(age + 0 * runif(length(age))), binomial, infert)
            options(OutDec = ",", warn = 2, na.action = "na.fail", contrasts = c("contr.sum", "contr.poly"))
        ''')
        fit, frame = rinterface.globalenv["fit"], robjects.r("infert")
        state = "list(as.list(globalenv(), all.names = TRUE, sorted = TRUE), options(), search(), RNGkind())"
        for start in ("rm(.Random.seed)", "set.seed(1)"):
            robjects.r(start)
            before = rinterface.evalr(state)
            with (robjects.default_converter + numpy2ri.converter + pandas2ri.converter).context():
                converter = robjects.conversion.get_conversion()
                result = cc.validate(fit, design=cc.Cohort(), statistics=["auc"], by="education").to_r()
                cc.RiskModel(fit, design=cc.Cohort()).predict(frame)
                assert robjects.conversion.get_conversion() is converter
                try:
                    cc.validate(robjects.r["fit"], design=cc.Cohort())
                except cc.InputError as error:
                    print("refused:", error)
            assert rinterface.baseenv["identical"](before, rinterface.evalr(state))[0]
            print(result.rclass[0])
    """
    printed = run(sys.executable, "-c", textwrap.dedent(script))
    assert printed.count("ccreport_result") == 2
    assert printed.count("Fetch it unconverted") == 2


def test_in_a_jupyter_kernel(tmp_path):
    from jupyter_client.manager import run_kernel

    shown = []
    with run_kernel(cwd=tmp_path) as client:
        code = f"%load_ext rpy2.ipython\n{ANALYSIS}\nprint(answer)\nresult"
        reply = client.execute_interactive(
            code, output_hook=lambda m: shown.append(m["content"]), timeout=120
        )
    assert reply["content"]["status"] == "ok", reply["content"]
    assert any(ANSWER in part.get("text", "") for part in shown)
    assert any("agegp + alcgp" in part.get("data", {}).get("text/html", "") for part in shown)


def test_when_r_started_python(tmp_path):
    (tmp_path / "analysis.py").write_text(f"{ANALYSIS}\nprint(answer)")
    code = "invisible(system2(commandArgs(TRUE), 'analysis.py'))"
    assert ANSWER in run("Rscript", "-e", code, sys.executable, cwd=tmp_path)
