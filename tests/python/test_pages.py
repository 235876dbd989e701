"""The HTML report, driven in Chromium by keys, mouse and touch."""

import os
import re
import shutil
import subprocess

import pytest
from conftest import ROOT
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import bwprobe
from bwprobe import _executable

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, *captures):
        subprocess.run([_executable.EXECUTABLE, "diagnose", *captures, "-o", "page.html"])
        self.driver.get(f"file://{os.getcwd()}/page.html")

    def open_comparison(self, before, after):
        subprocess.run([_executable.EXECUTABLE, "compare", before, after, "-o", "page.html"])
        self.driver.get(f"file://{os.getcwd()}/page.html")

    def mouse(self, kind, x, y):
        event = {"type": kind, "x": x, "y": y}
        if kind != "mouseMoved":
            event |= {"button": "left", "clickCount": 1}
        self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def box(self, element):
        return self.evaluate("arguments[0].getBoundingClientRect()", element)

    def unfold(self):
        self.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def shows(self, element):
        top = self.evaluate("arguments[0].getBoundingClientRect().top", element)
        return element.is_displayed() and 0 <= top < self.evaluate("innerHeight")

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def timeline(self):
        svg = self.all(".plot > svg")[-1]
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", svg)
        return svg

    def readout(self):
        return self.all(".plot output")[-1].text

    def ticks(self):
        return [tick.text for tick in self.timeline().find_elements(By.CSS_SELECTOR, ".axis text")]


@pytest.fixture(scope="module", params=[390, 1200])
def page(request):
    browser, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not browser or not chromedriver:
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in ["--headless", "--disable-gpu", "--no-first-run", *OFFLINE.split()]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        screen = {"width": request.param, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield Page(driver)


@pytest.fixture(autouse=True)
def nothing_is_logged(page):
    yield
    assert page.driver.get_log("browser") == []


def test_a_row_among_400_leads_to_its_finding_and_back(page):
    page.open(*sorted((ROOT / "tests/captures").glob("[gprc]*/*.bwprobe")), *gallery())
    assert len(page.all(".listed")) >= 400
    more_kernels(page).send_keys(Keys.ENTER)
    link = page.all(".listed a")[40]
    row = link.find_element(By.XPATH, "ancestor::div[@class='listed']")
    title = link.text
    link.send_keys(Keys.ENTER)
    card = page.one(":target")
    assert title in card.text and "Fix:" in card.text
    assert page.shows(card) and not page.shows(row)
    more_kernels(page).send_keys(Keys.ENTER)
    assert not row.is_displayed()
    card.find_element(By.CSS_SELECTOR, f"a[href='#{row.get_attribute('id')}']").send_keys(
        Keys.ENTER
    )
    assert page.shows(row) and page.driver.switch_to.active_element == row


def more_kernels(page):
    return page.one("section:has(.listed) > .more > summary")


def gallery():
    return sorted((ROOT / "tests/captures").rglob("gallery.bwprobe"))


def start_in(readout):
    value, unit = re.search(r"starts at ([-0-9.]+) (\w+)", readout).groups()
    return float(value) * {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}[unit]


def test_keys_name_each_bar_with_its_start(page, recorded):
    page.open(recorded("cases/signal_energy.bad"))
    page.timeline().send_keys(Keys.ARROW_DOWN * 4, Keys.END, Keys.ARROW_LEFT)
    earlier = page.readout()
    assert re.match(r"\(!\) energyA <<<.*>>>: starts at .* and takes 1.0. ms. GPU", earlier)
    page.press(Keys.ARROW_LEFT)
    assert start_in(earlier) - start_in(page.readout()) == pytest.approx(1.07e-3, rel=0.02)


def test_zooming_parts_bars_that_were_merged(page, recorded):
    page.open(recorded("cases/token_scale.bad"))
    whole = page.ticks()
    page.timeline().send_keys(Keys.ARROW_DOWN * 4, Keys.END, Keys.ARROW_LEFT * 5)
    stream = page.all(".row")[-1]
    assert len(stream.find_elements(By.CSS_SELECTOR, ".apart")) < 5
    page.press("+" * 11)
    assert len(stream.find_elements(By.CSS_SELECTOR, ".apart")) > 5
    assert page.ticks() != whole
    page.one("button[title='Show all']").click()
    assert page.ticks() == whole


def test_the_mouse_and_a_finger_name_a_bar(page, recorded):
    page.open(recorded("cases/signal_energy.bad"))
    page.timeline()
    box = page.evaluate("arguments[0].getBoundingClientRect()", page.all(".row")[-1])
    at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + 10}
    page.driver.execute_cdp_cmd("Input.dispatchMouseEvent", {"type": "mouseMoved", **at})
    pointed = page.readout()
    at["x"] += box["width"] / 4
    for kind, points in [("touchStart", [at]), ("touchEnd", [])]:
        page.driver.execute_cdp_cmd(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
        )
    assert "energyA" in pointed and start_in(page.readout()) > start_in(pointed)


@pytest.mark.parametrize("name", ["cases/signal_energy.bad", "steps/small_model.bad"])
def test_everything_fits_and_can_be_read(page, recorded, name):
    page.open(recorded(name))
    page.unfold()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    hides_columns = (
        "[...document.querySelectorAll('.scroll')].some((t) => t.scrollWidth > t.clientWidth)"
    )
    assert not page.evaluate(hides_columns)
    heights = "[...document.querySelectorAll('text')].map((t) => t.getBoundingClientRect().height)"
    assert min(page.evaluate(heights)) >= 11
    card, gain = page.one(".card").rect, page.one(".gain").rect
    assert gain["x"] + gain["width"] <= card["x"] + card["width"]
    assert page.evaluate("performance.getEntriesByType('resource')") == []


def test_the_page_reads_without_its_script(page, recorded):
    page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    try:
        page.open(recorded("cases/signal_energy.bad"))
        assert page.all("button") == []
        assert page.all(".row rect.warning")[0].size["height"] == 20
        page.one(".listed a").click()
        assert "Fix:" in page.one(":target").text
    finally:
        page.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})


def test_links_and_keys_work_in_a_notebooks_frame(page, recorded, tmp_path):
    shown = bwprobe.diagnose(recorded("cases/signal_energy.bad"))._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<!DOCTYPE html><meta charset='utf-8'>{shown}")
    page.driver.get((tmp_path / "notebook.html").as_uri())
    page.driver.switch_to.frame(0)
    page.one(".listed a").send_keys(Keys.ENTER)
    assert "Fix:" in page.one(":target").text
    page.timeline().send_keys(Keys.ARROW_RIGHT)
    assert "starts at" in page.readout()


def test_the_account_comes_first_and_leads_to_the_line_and_its_fix(page, recorded):
    page.open(recorded("pairs/scanline_blur.bad"))
    assert page.all("h2")[0].text.lower() == "where the time goes"
    part = page.one(".account a")
    assert page.shows(part) and "wasted or repeated bytes" in part.get_attribute("title")
    share = float(part.get_attribute("title").split("%")[0]) / 100
    assert part.size["width"] / page.one(".account").size["width"] == pytest.approx(share, abs=0.02)
    part.click()
    lines = page.one(":target")
    assert re.search(r"scanline_blur.cu:\d+", lines.text)
    lines.find_element(By.CSS_SELECTOR, "a[href^='#finding']").click()
    assert "Fix:" in page.one(":target").text


def test_the_plan_of_a_model_leads_to_its_findings(page, recorded):
    page.open(recorded("models/unet_fp32.bad"))
    now, first = page.all(".plan .bar")[:2]
    widths = [bar.find_elements(By.CSS_SELECTOR, "rect")[1].size["width"] for bar in (now, first)]
    assert widths[0] / widths[1] == pytest.approx(1.7, abs=0.1)
    first.find_element(By.CSS_SELECTOR, "a").click()
    assert "autocast" in page.one(":target").text


def test_back_returns_to_the_row_that_the_reader_left(page, recorded):
    page.open(recorded("gallery"))
    more_kernels(page).click()
    links = page.all(".listed a")
    links[0].click()
    page.one(":target .kernels a").click()
    for link in (links[20], links[30]):
        link.send_keys(Keys.ENTER)
        assert not page.shows(link)
        page.driver.back()
        WebDriverWait(page.driver, 5).until(lambda _, link=link: page.shows(link))
        assert page.driver.switch_to.active_element == link


def test_a_clicked_bar_is_what_the_buttons_zoom_to(page, recorded):
    page.open(recorded("cases/signal_energy.bad"))
    page.timeline()
    box = page.box(page.all(".row")[-1])
    for kind in ("mousePressed", "mouseReleased"):
        page.mouse(kind, box["x"] + 0.8 * box["width"], box["y"] + 10)
    clicked = page.readout()
    page.mouse("mouseMoved", box["x"] + 0.2 * box["width"], box["y"] + 10)
    assert page.readout() != clicked
    for _ in range(3):
        page.all("button[title='Zoom in']")[-1].click()
    assert page.readout() == clicked
    marker, whole = page.box(page.all(".chosen")[-1]), page.box(page.timeline())
    assert whole["left"] < marker["left"] < whole["right"] and marker["width"] > 50


def test_a_gap_is_named_as_one(page, recorded):
    page.open(recorded("host/camera_frames.bad"))
    page.timeline().send_keys(Keys.ARROW_DOWN * 9, Keys.END, Keys.ARROW_LEFT * 3, "+" * 5)
    bar = page.box(page.all(".chosen")[-1])
    named = set()
    for x in range(int(bar["left"]) - 120, int(bar["left"]), 6):
        page.mouse("mouseMoved", x, bar["y"] + 10)
        named.add(page.readout().split(":")[0])
    assert "A gap" in named


def test_the_timeline_names_and_marks_kernels_as_the_list_does(page, recorded):
    page.open(recorded("steps/small_model.bad"))
    listed = page.evaluate(
        "[...document.querySelectorAll('.listed')].map((row) =>"
        " (row.querySelector('p a') ? '(!) ' : '') + row.querySelector('code').textContent)"
    )
    drawn = page.evaluate(
        "[...document.querySelectorAll('.labels .kernel, .labels .warning')]"
        ".map((label) => label.textContent)"
    )
    assert len({name for name in drawn if name.startswith("(!)")}) >= 5
    assert set(drawn) <= set(listed)


def test_a_fixed_finding_does_not_look_like_a_warning(page, recorded):
    page.open_comparison(recorded("cases/signal_energy.bad"), recorded("cases/signal_energy.good"))
    page.unfold()
    card = page.one("details.card")
    assert card.text.startswith("FIXED") and "before" in card.text
    assert not re.search(r"^now$|To check an edit", card.text, re.MULTILINE)
    assert page.all("details.warning, .badge.warning") == []


def test_sixteen_processes_have_headings_and_one_axis(page, recorded):
    page.open(*[recorded("frameworks/mpirun.bad")] * 8)
    page.unfold()
    headings = [heading.text for heading in page.all("h3:has(+ .plot)")]
    assert len(set(headings)) == 16 and "Not shown" not in page.one("main").text
    WebDriverWait(page.driver, 5).until(lambda _: page.all(".plot:last-of-type .axis text"))
    assert len({plot.get_attribute("data-length") for plot in page.all("h3 + .plot")}) == 1
    starts = page.evaluate(
        "[...document.querySelectorAll('h3 + .plot')].slice(0, 2).map((plot) =>"
        " JSON.parse([...plot.querySelectorAll('.row')].at(-1).dataset.bars)[0][0])"
    )
    assert starts[0] != starts[1]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_timeline_past_its_limit_of_bars_stays_small_and_can_be_walked(page):
    subprocess.run([ROOT / "build/tests/many_launches", "many.bwprobe", "120000"], check=True)
    page.open("many.bwprobe")
    assert os.path.getsize("page.html") < 1_500_000
    bars = page.evaluate("JSON.parse(arguments[0].dataset.bars)", page.all(".row")[-1])
    assert 10_000 < len(bars) <= 50_000
    assert sum(bar[3] if len(bar) > 3 else 1 for bar in bars) == 120_000
    page.timeline().send_keys(Keys.END, Keys.ARROW_LEFT, "+" * 12)
    assert re.match(r"\d+ together, mostly", page.readout())
    assert 0 < len(page.all(".row rect")) < 2000


def test_a_false_figure_stands_out_and_leads_to_its_finding(page, recorded):
    page.open(recorded("programs/open_kernel_phase"))
    rows = page.all("section:has(th) tbody tr")
    false = next(row for row in rows if "timer-before-sync" in row.text)
    correct = next(row for row in rows if row.text.endswith("correct"))
    assert " to " not in false.text.split("FALSE")[0]
    assert "FALSE" in false.text and "FALSE" not in correct.text
    colours = [
        row.find_element(By.CSS_SELECTOR, "td").value_of_css_property("background-color")
        for row in (false, correct)
    ]
    assert colours[0] != colours[1]
    false.find_element(By.CSS_SELECTOR, "a").click()
    assert "timer stopped before sync" in page.one(":target").text


def test_the_fix_is_on_the_first_screen_and_above_the_warp_map(page, recorded):
    page.open(recorded("cases/signal_energy.bad"))
    fix = page.one("header p:nth-of-type(2)")
    assert "one warp per row" in fix.text and page.shows(fix)
    assert page.one(".fix").rect["y"] < page.one(".maps").rect["y"]


def test_the_gallerys_links_are_distinct_and_lead_to_their_own_advice(page, recorded):
    page.open(recorded("gallery"))
    page.unfold()
    names = page.evaluate(
        "[...document.querySelectorAll('.kernels')].map((list) =>"
        " [...list.querySelectorAll('a')].map((link) => link.textContent))"
    )
    assert any(len(links) > 1 for links in names)
    assert all(len(set(links)) == len(links) for links in names)
    rows = page.evaluate("[...document.querySelectorAll('.listed')].map((row) => row.innerText)")
    floats = [row for row in rows if row.startswith("copy_as<float>")]
    assert floats and not any("in copy_as<char>" in row for row in floats)
    atomics = [card for card in page.all(".card") if "contended atomics" in card.text]
    assert "atomicAdd" in atomics[0].find_element(By.CSS_SELECTOR, ".source").text


def test_no_figure_seems_to_contradict_its_verdict(page, recorded):
    page.open(recorded("real/audio_limiter.bad"))
    assert "at its ceiling for so short a launch" in page.one(".listed").text
    page.open(recorded("programs/open_kernel_phase"))
    assert page.all(".listed .bar.good") and page.all(".labels .warning") == []
    page.open(recorded("real/expert_dispatch.bad"))
    assert "(likely)" in page.one("h1").text and "IN DOUBT" in page.one("tr.marked").text
