"""Driving pages in Chromium. Each step waits for what it causes, so a slow machine changes nothing."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE, DESK = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
_PATIENCE_MS = 120_000
# Copying the whole report out of the page would take longer than making it.
_VIOLATIONS = 'axe.run({resultTypes: ["violations"]}).then(report => report.violations)'
expect.set_options(timeout=_PATIENCE_MS)


@contextmanager
def watched_page(browser, **options):
    """A script error, or anything that the content security policy blocks, fails the test."""
    with browser.new_context(**options) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page, complaints = context.new_page(), []
        page.on("pageerror", complaints.append)
        page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
        yield page
    assert not complaints


def follow(control):
    """Click a link or button, and wait until the next page has loaded."""
    with control.page.expect_navigation():
        control.click()


def enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def check_accessible(page):
    """On a phone in the dark, and on a desk in the light: nothing serious for axe-core, and no sideways scrolling."""
    page.wait_for_load_state("networkidle")
    page.evaluate(Axe().axe_script)
    for scheme, screen in (("dark", PHONE), ("light", DESK)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size(screen)
        page.wait_for_function("width => innerWidth == width", arg=screen["width"])
        found = page.evaluate(_VIOLATIONS)
        serious = [
            (each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")
        ]
        assert not serious, f"{page.url}: {serious}"
        assert page.evaluate("document.documentElement.scrollWidth") == screen["width"], page.url
