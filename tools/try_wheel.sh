#!/usr/bin/env bash
# Install the built wheel outside the checkout, without rpy2, and run the demo from it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The wheel is built from the source archive, so this tries both.
"$checkout/.venv/bin/python" -m build --outdir dist "$checkout" >build.log 2>&1 || { cat build.log; exit 1; }
"$checkout/.venv/bin/python" -m venv venv
venv/bin/pip install --quiet --no-compile --constraint "$checkout/requirements.lock" dist/*.whl
venv/bin/ccreport demo -o demo >/dev/null

pdftotext demo/*.pdf - | tr '\n' ' ' >report.txt
grep -q "rpy2 is not installed" report.txt || { echo "The report does not say why R did not run."; exit 1; }
venv/bin/python - <<'PYTHON'
from importlib.resources import files

assert (files("ccreport_r") / "inst" / "check" / "versions.R").is_file(), "The wheel lacks the R code."
PYTHON
echo "The wheel works outside the checkout."
