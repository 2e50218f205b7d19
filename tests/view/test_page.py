"""The page, in headless Chromium. Screenshots are left in each test's temporary folder."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import systolith
from systolith.sim.view import page as pages
from tests.view.test_show import TIMES

# Every text that is wider than its box, or that the stage cannot scroll to.
SPILLING = """() => [...document.querySelectorAll("#picture text")].filter((text) => {
    const parts = [text, text.parentNode.firstChild, text.ownerSVGElement];
    const [own, box, all] = parts.map((e) => e.getBoundingClientRect());
    return own.width && (own.left < box.left || own.right > Math.min(box.right, all.right) || own.bottom > all.bottom);
}).map((text) => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "there is no chromium on PATH: `make browser` installs it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. It must raise no error, and ask for nothing else."""
    page, errors, requests = browser.new_page(viewport={"width": 1440, "height": 900}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "page.html"

    def open_html(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_html
    page.screenshot(path=tmp_path / "page.png")
    page.close()
    assert (errors, requests) == ([], [path.as_uri()])


def pe(page, title):
    return page.get_by_role("button", name=title, exact=True)


def listed(page):
    return [row.split("\t") for row in page.locator("#listing tbody tr").all_inner_texts()]


@pytest.mark.parametrize("size", [4, 8, 16])
def test_a_click_lists_a_pes_terms_k_by_k(visit, size):
    a, b = np.random.default_rng(size).integers(-128, 128, (2, size, size))
    page = visit(systolith.show("mesh", a, b, rows=size, cols=size, dataflow="os").html())
    i, j = size - 1, 1
    pe(page, f"PE({i},{j})").click()
    sums = np.cumsum(a[i] * b[:, j])
    terms = [[f"C[{i},{j}]", str(k), f"{a[i, k]}{TIMES}{b[k, j]}", str(sums[k])] for k in range(size)]
    assert [row[1:] for row in listed(page)] == terms
    assert any("-" in row[2] for row in terms)

    page.locator("#listing tbody tr").nth(2).click()
    assert pe(page, f"PE({i},{j})").locator("text").all_text_contents() == terms[2][2:]
    assert page.evaluate(SPILLING) == []


def test_play_step_slider_and_strip(visit):
    view = systolith.show("tree")
    page, last = visit(view.html()), view.scene.cycles - 1

    def at(cycle):
        expect(page.locator("#caption")).to_have_text(view.scene.caption(cycle), timeout=60_000)
        expect(page.locator("#slider")).to_have_value(str(cycle))

    for button, cycle in [("Back", 0), ("Step", 1), ("Step", 2), ("Back", 1)]:
        page.get_by_role("button", name=button).click()
        at(cycle)
    page.keyboard.press("ArrowRight")
    at(2)
    page.locator("#slider").fill("9")
    at(9)
    page.locator("#strip").click()
    at(view.scene.cycles // 2)
    filled = "(c) => document.querySelector('#strip path').isPointInFill(new DOMPoint(c + 0.5, -3.5))"
    assert [page.evaluate(filled, cycle) for cycle in range(last + 1)] == [busy == 4 for busy in view.scene.busy]

    page.locator("#speed").select_option("30")
    page.get_by_role("button", name="Play").click()
    at(last)
    assert page.locator("#picture .done").all_text_contents() == ["25", "23", "25", "27"]
    expect(page.locator("#play")).to_have_text("Play")


def test_a_wrong_run_opens_on_its_first_fault(visit, break_pe):
    break_pe("pe_2_1", 6)
    view = systolith.show("mesh")
    page = visit(view.html())
    expect(page.locator("#verdict")).to_contain_text("PE(2,1) leaves the golden model")
    expect(page.locator("#slider")).to_have_value(str(view.report["fault"]["cycle"]))
    expect(page.locator("#picture .wrong")).to_have_attribute("aria-label", "PE(2,1)")
    expect(page.locator("#listing h2")).to_have_text("PE(2,1)")


def test_a_notebooks_frame_plays_and_text_stays_text(visit):
    title, scene = '</script><b>"$x" & y', systolith.show("chain").scene
    page = visit('<meta charset="utf-8">' + pages.framed(replace(scene, title=title, notes=[title] * scene.cycles)))
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Step").click()
    expect(frame.locator("h1")).to_have_text(title)
    expect(frame.locator("#caption")).to_have_text(f"cycle 1, 0 of 4 PEs busy, {title}")
