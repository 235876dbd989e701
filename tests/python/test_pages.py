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

import bwprobe
from bwprobe import _executable

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, *captures):
        subprocess.run([_executable.EXECUTABLE, "diagnose", *captures, "-o", "page.html"])
        self.driver.get(f"file://{os.getcwd()}/page.html")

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
    page.one("section > .more > summary").send_keys(Keys.ENTER)
    link = page.all(".listed a")[40]
    row = link.find_element(By.XPATH, "ancestor::div[@class='listed']")
    title = link.text
    link.send_keys(Keys.ENTER)
    card = page.one(":target")
    assert title in card.text and "Fix:" in card.text
    assert page.shows(card) and not page.shows(row)
    page.one("section > .more > summary").send_keys(Keys.ENTER)
    assert not row.is_displayed()
    card.find_element(By.CSS_SELECTOR, f"a[href='#{row.get_attribute('id')}']").send_keys(
        Keys.ENTER
    )
    assert page.shows(row) and page.driver.switch_to.active_element == row


def gallery():
    return sorted((ROOT / "tests/captures").glob("gallery*.bwprobe"))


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
    page.evaluate("document.querySelectorAll('details').forEach((fold) => fold.open = true)")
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
