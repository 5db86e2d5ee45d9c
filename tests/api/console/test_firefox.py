"""Each page's main job in Firefox, through Selenium: Playwright drives only its own builds."""

import shutil
from contextlib import suppress

import pytest
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver import ActionChains, Firefox, FirefoxOptions, FirefoxService, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.console import MARKUP, PATIENCE_SECONDS, fill_queue
from tests.support.server import eventually
from tests.support.tickets import tickets, write_csv

pytestmark = pytest.mark.system

OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


class Person:
    def __init__(self, driver):
        self.driver = driver
        self._wait = WebDriverWait(driver, PATIENCE_SECONDS, 0.05, [StaleElementReferenceException])

    def find(self, xpath):
        return self._wait.until(lambda driver: driver.find_element(By.XPATH, xpath), xpath)

    def sees(self, text):
        with suppress(TimeoutException):
            self._wait.until(lambda _: text in self.find("//body").text)
        assert text in self.find("//body").text
        assert not self.driver.find_elements(By.CSS_SELECTOR, "main img, main script")

    def presses(self, name, tag="button"):
        self.find(f'(//{tag}[.="{name}" or @aria-label="{name}"])[last()]').click()

    def opens(self, name):
        self.presses(name, "a")
        self.find(f'//a[.="{name}"][@aria-current]')

    def chooses(self, path):
        self.find('//input[@type="file"]').send_keys(str(path))

    def types(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()


@pytest.fixture
def person():
    geckodriver = shutil.which("geckodriver")
    assert geckodriver, "This test needs Firefox and geckodriver on PATH."
    options = FirefoxOptions()
    options.add_argument("--headless")
    for name, value in OFFLINE.items():
        options.set_preference(name, value)
    # With the driver's path given, Selenium downloads nothing.
    with Firefox(options, FirefoxService(geckodriver)) as driver:
        driver.set_window_size(1200, 1600)
        yield Person(driver)


def test_every_page_does_its_job(person, server, tmp_path):
    def write(rows):
        return write_csv(tmp_path / "firefox.csv", rows, ["id", "text", "tags"])

    rows = tickets(rename={"billing": MARKUP})
    next(row for row in rows if row["tags"] == ["login"])["tags"] = ["shipping"]
    person.driver.get(f"{server.url}/#/train")
    person.chooses(write(rows[:50]))
    person.sees("50 rows, 1 input column, 3 tags")
    path = write(rows)
    person.presses("Read again")
    person.sees("firefox.csv has changed")
    person.chooses(path)
    person.sees("90 rows")
    person.presses("Start training")
    person.presses("Try it", "a")

    person.find("//textarea").send_keys("Hello, charged twice on my invoice")
    person.presses("Predict")
    person.sees(f"Why “{MARKUP}”?")
    person.find('//mark[.="invoice"]')
    person.presses("Why not login?")
    person.sees("Why not “login”?")

    fill_queue(server, "firefox", {"N-1": "the courier was rude"})
    person.opens("Review")
    person.sees("0 saved")
    person.types(f"astaff{Keys.ENTER}{Keys.ENTER}")
    person.sees("1 saved")
    person.opens("Rows")
    person.sees("91 rows")
    person.opens("Tags")
    person.presses("Retire shipping")
    person.sees("Rows that it touches")
    person.presses("Cancel")
    person.opens("Settings")
    person.sees("Spot checks, in % of rows")

    person.opens("Versions")
    person.opens("Precision")
    person.sees("of rows are tagged automatically")
    eventually(lambda: server.http.get("/models/firefox/traffic").json()["n_rows"])
    person.opens("Traffic")
    person.sees("Rows an hour")
    person.opens("Report")
    person.sees("This version's cut is")

    person.opens("Overview")
    person.presses("Retrain")
    person.presses("Compare the two", "a")
    person.presses("Evaluate both on a file", "a")
    person.chooses(write(tickets(40, seed=3, rename={"billing": MARKUP})))
    person.sees("40 rows, 1 input column")
    person.presses("Evaluate")
    person.sees("with 95% confidence")

    person.opens("Uploads")
    person.presses("Delete firefox.csv")
    person.presses("Delete")
    person.sees("firefox.csv was deleted")
