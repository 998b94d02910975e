"""The HTML in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromedriver")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium and chromedriver are not installed.")
    options = webdriver.ChromeOptions()
    for argument in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program)) as driver:
        yield driver


@pytest.fixture
def visit(browser, html, tmp_path):
    def open_report(name, width=1440):
        path = tmp_path / f"{name}.html"
        path.write_text(html(name), encoding="utf-8")
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        browser.get(path.as_uri())
        browser.execute_async_script("document.fonts.ready.then(() => arguments[0]())")
        return lambda expression: browser.execute_script(
            f"const all = selector => [...document.querySelectorAll(selector)]; return {expression}"
        )

    return open_report


@pytest.mark.parametrize("width", [360, 820, 1440])
@pytest.mark.parametrize("name", ["case_control", "crowded"])
def test_the_page_never_scrolls_sideways(visit, name, width):
    assert (
        visit(name, width)("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0
    )


def test_it_needs_nothing_but_itself(visit, browser):
    ask = visit("case_control")
    assert ask("[...document.fonts].map(font => font.status)") == ["loaded"] * 3
    assert ask("performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []


def test_each_link_in_the_contents_leads_to_one_place(visit):
    ask = visit("case_control")
    assert set(ask("all('nav a').map(link => all(link.hash).length)")) == {1}
    assert ask("new Set(all('[id]').map(item => item.id)).size == all('[id]').length")


def test_no_label_is_cut_off_by_its_figure(visit, study):
    cut = visit(study)(
        """all('svg text').filter(label => {
            const inner = label.getBoundingClientRect();
            const outer = label.ownerSVGElement.getBoundingClientRect();
            // A text's box is taller than its ink.
            return inner.left < outer.left - 4 || inner.right > outer.right + 1
                || inner.top < outer.top - 4 || inner.bottom > outer.bottom + 4;
        }).map(label => label.textContent)"""
    )
    assert cut == []


def test_a_screen_reader_gets_a_description_of_each_figure(visit, browser):
    visit("case_control")
    names = [figure.accessible_name for figure in browser.find_elements("css selector", "svg")]
    assert min(map(len, names)) > 40


def test_a_users_text_stays_text(visit, awkward_labels):
    ask = visit("crowded")
    assert ask("all('script, h1 i').length") == 0
    cells, labels = (
        ask("all('td').map(cell => cell.textContent)"),
        ask("all('svg text').map(t => t.textContent)"),
    )
    assert {f"site = {label}" for label in awkward_labels if label.isprintable()} <= set(cells)
    assert {"site = $x^2$ and $\\frac$", "site = {{ 7 * 191 }}", "site = bell\\x07\\x1b[2J"} <= set(labels)
