import sys

import weasyprint

from ccreport import doctor


def lines():
    return {line.component: line for line in doctor.diagnose()}


def test_pango_is_reported_with_its_version():
    pango = lines()["Pango"]
    assert pango.works
    assert pango.found.startswith("1.")


def test_a_pango_that_does_not_load_gets_the_command_that_installs_it(monkeypatch, tmp_path, capsys):
    (tmp_path / "weasyprint.py").write_text("print('advice'); raise OSError('cannot load library')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, weasyprint.__name__)
    pango = lines()["Pango"]
    assert (pango.works, pango.required) == (False, True)
    assert "pango" in pango.fix
    assert capsys.readouterr().out == ""
