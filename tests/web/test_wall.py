"""The pages in a real browser."""

import io
import re
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from roadweather.media.drawing import jpeg_bytes
from roadweather.web import pages
from tests.helpers import browser_page, http_server, wait_for
from tests.web.site import DEAD, HOSTILE, camera, picture, running_site

pytestmark = pytest.mark.xdist_group("wall")
expect.set_options(timeout=60_000)
FOG = {"fog": "foggy"}


@pytest.fixture(scope="module", autouse=True)
def _quick_polls(tmp_path_factory):
    folder = pages._FOLDER.copy(tmp_path_factory.mktemp("wall") / "static")
    script = (folder / "main.js").read_text()
    assert "POLL_MS = 2000" in script
    (folder / "main.js").write_text(script.replace("POLL_MS = 2000", "POLL_MS = 100"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pages, "_FOLDER", folder)
        yield


@pytest.fixture(scope="module")
def _tab():
    with browser_page() as page:
        yield page


@pytest.fixture
def page(_tab):
    """One tab serves all tests, since a new one takes long. A script's error fails the test."""
    errors = []
    _tab.on("pageerror", note := lambda error: errors.append(error))
    _tab.set_viewport_size({"width": 1280, "height": 800})
    yield _tab
    _tab.goto("about:blank")
    _tab.unroute_all()
    _tab.remove_listener("pageerror", note)
    assert not errors


def names(page):
    return page.locator("#cameras h3")


def tile(page, name):
    return page.locator(".tile", has=page.get_by_role("heading", name=name, exact=True))


def colour(locator):
    return locator.evaluate("node => getComputedStyle(node).backgroundColor")


def addresses(page):
    return page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")


def test_the_worst_come_first_in_colour_and_words_with_their_times(site, page):
    earlier = datetime.now(UTC) - timedelta(minutes=5, seconds=1)
    site.show(
        camera("c10"),
        camera("clip", FOG, is_live=False, has_ended=True, picture_time=75.0),
        camera("c9"),
        camera("dead", DEAD, reason="connection refused", picture_time=earlier),
        camera(HOSTILE, {"surface": "wet"}, group=HOSTILE),
        camera("misty"),
    )
    site.fleet.problems = [f"cameras.csv, row 3: {HOSTILE}"]
    page.goto(site.url)
    expect(names(page)).to_have_text(["dead", HOSTILE, "c9", "c10", "misty", "clip"])
    site.change("misty", "fog", "foggy", earlier)
    expect(names(page).first).to_have_text("misty")
    expect(tile(page, "misty")).to_contain_text(
        re.compile(r"Alarm: foggy.*since .*\d:\d\d.* \([56] min\)")
    )
    expect(tile(page, "dead")).to_contain_text(
        re.compile(r"No signal.*Connection refused.*\d:\d\d.* min ago")
    )
    expect(tile(page, "clip")).to_contain_text("The clip has ended1:15 into the clip")
    expect(page.locator("#news")).to_have_text("Alarm at misty")
    expect(page.locator("#problems")).to_contain_text(HOSTILE)
    shown = ["misty", "dead", HOSTILE, "c9", "clip"]
    assert len({colour(tile(page, name).locator(".status")) for name in shown}) == len(shown)
    assert page.title() == "roadweather"
    assert all(address.startswith(site.url) for address in addresses(page))


def test_search_and_filters_narrow_the_wall_and_last_through_a_visit_by_keyboard(site, page):
    site.show(
        camera("München Süd", FOG, group="A8"),
        camera("München Nord", group="A9"),
        camera("Ulm", {"weather": "snowy", "surface": "snow"}, group="A8"),
    )
    page.goto(site.url)
    expect(names(page)).to_have_count(3)
    page.keyboard.press("/")
    page.keyboard.type("munchen")
    expect(names(page)).to_have_text(["München Süd", "München Nord"])
    page.get_by_label("Group", exact=True).select_option("A9")
    expect(names(page)).to_have_text(["München Nord"])
    page.get_by_role("button", name="Clear filters").press("Enter")
    page.get_by_label("State", exact=True).select_option(label="weather: snowy")
    expect(names(page)).to_have_text(["Ulm"])
    page.get_by_role("button", name="2 Alarm").press("Enter")
    expect(names(page)).to_have_text(["Ulm", "München Süd"])
    page.locator(".tile").first.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#camera-name")).to_have_text("München Süd")
    page.keyboard.press("Escape")
    expect(tile(page, "München Süd")).to_be_focused()
    expect(names(page)).to_have_count(2)


def test_500_cameras_load_only_visible_pictures_and_keep_focus_and_scroll(site, page):
    site.show(*(camera(f"c{number}") for number in range(500)))
    page.goto(site.url)
    expect(names(page)).to_have_count(500)
    focused = page.locator(".tile[href$='=c250']")
    focused.focus()
    expect(focused.locator("img")).to_be_visible()
    scroll = page.evaluate("scrollY")
    site.change("c499", "fog", "foggy")
    site.change("c250", "fog", "foggy")
    expect(names(page).nth(1)).to_have_text("c499")
    expect(focused).to_be_focused()
    assert page.evaluate("scrollY") == scroll > 5000
    pictures = [address for address in addresses(page) if "/picture?" in address]
    assert len(pictures) < 80


def test_a_picture_that_fails_affects_only_its_tile(site, page):
    site.show(camera("bad"), camera("good"))
    page.route("**/picture?camera=bad", lambda route: route.abort())
    page.goto(site.url)
    expect(tile(page, "bad")).to_contain_text("could not be loaded")
    expect(tile(page, "good").locator("img")).to_have_js_property("naturalWidth", 160)
    expect(page.locator("#notice")).to_be_empty()


def test_a_paused_server_greys_the_states_within_ten_seconds(site, page):
    site.show(camera("misty", FOG))
    page.goto(site.url)
    live = colour(status := tile(page, "misty").locator(".status"))
    with site.paused():
        # The page's clock runs on by nine seconds, and it looks at it once a second.
        page.evaluate("{ const now = Date.now; window.late = 0; Date.now = () => now() + late }")
        page.wait_for_timeout(300)
        page.evaluate("late = 9000")
        expect(page.locator("#notice")).to_contain_text("Out of date. The server does not answer.")
        expect(tile(page, "misty")).to_contain_text(re.compile(r"as of \d+ s ago"))
        assert colour(status) != live
    expect(page.locator("#notice")).to_be_empty()
    assert colour(status) == live


def test_a_missing_token_a_wrong_one_and_an_outage_have_their_own_messages(page):
    with running_site(token="sésame") as site:
        site.show(camera("bridge"))
        page.goto(site.url)
        expect(page.locator("#login")).to_contain_text("needs its token")
        for token, message in (("guess", "That token is wrong"), ("sésame", None)):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            if message:
                expect(page.locator("#login")).to_contain_text(message)
        expect(tile(page, "bridge").locator("img")).to_be_visible()
    expect(page.locator("#notice")).to_contain_text("does not answer")
    expect(page.locator("#login")).to_be_hidden()


def test_the_map_places_cameras_and_takes_tiles_only_from_the_named_server(page):
    asked = []
    with (
        http_server(lambda request: (asked.append(request.path), (200, picture()))[1]) as host,
        running_site(tiles=f"http://{host}/{{z}}/{{x}}/{{y}}.jpg") as site,
    ):
        mast = {"lat": 61.0, "lon": 9.0}
        north = camera("north", FOG, lat=61.5, lon=9.5)
        site.show(north, camera("up", **mast), camera("down", **mast), camera("nowhere"))
        page.goto(site.url)
        first, both = (page.locator(".marker").nth(at).bounding_box() for at in (0, 1))
        assert first["x"] > both["x"] and first["y"] < both["y"]
        expect(page.locator("#map-note")).to_contain_text("1 camera without a position")
        expect(page.locator("#map-tiles img").first).to_have_js_property("naturalWidth", 160)
        page.get_by_role("button", name="2 cameras,").click()
        # The tile of the Web Mercator scheme that holds the mast.
        wait_for(lambda: page.evaluate("1") and "/18/137625/74647.jpg" in asked)
        page.get_by_role("button", name="up. Normal").click()
        expect(page.locator("#camera-name")).to_have_text("up")
        assert (
            f"img-src 'self' blob: http://{host};"
            in site.client.get("/").headers["Content-Security-Policy"]
        )


def test_a_cameras_page_shows_its_past_and_corrects_the_very_picture_shown(site, page):
    name, dawn = "../A7 #1", datetime.now(UTC) - timedelta(hours=3)
    site.show(camera(name, picture=picture(1)))
    for minutes, weather, fog in ((0, "foggy", "foggy"), (40, "sunny", "clear")):
        for head, state in (("weather", weather), ("fog", fog)):
            site.change(name, head, state, dawn + timedelta(minutes=minutes), picture(2))
    page.goto(site.url)
    tile(page, name).click()
    expect(page.locator("#heads h3")).to_have_count(6)
    expect(page.locator("#timeline [data-level=alarm]")).to_have_text(["foggy", "foggy"])
    expect(page.locator("#alarms article")).to_have_text([re.compile("Alarm: foggy.*40 min")])

    def save(head, label):
        page.get_by_role("group", name=head).get_by_label(label).check()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("dialog")).to_be_hidden()

    page.get_by_role("button", name="Correct this picture").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    shown = page.locator("#camera-figure img").get_attribute("src")
    site.fleet.cameras[name].picture = picture(3)
    expect(page.locator("#camera-figure img")).not_to_have_attribute("src", shown)
    save("surface", "wet")
    page.locator("#alarms article").scroll_into_view_if_needed()
    page.locator("#alarms button").click()
    save("light", "night")
    stored = [(each.label, each.picture) for each in site.sinks.history.corrections()]
    assert stored == [("wet", picture(1)), ("night", picture(2))]

    page.get_by_role("link", name="Corrections").click()
    page.get_by_role("button", name="Withdraw surface: wet").click()
    expect(page.locator("#corrections-count")).to_have_text("1 label")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert "night" in zipfile.Path(download.value.path(), "corrections/labels.csv").read_text()


def test_a_dropped_tiff_gets_a_preview_a_legend_and_advice(site, page, scene):
    scene("sunny").save(tiff := io.BytesIO(), "TIFF")
    page.goto(site.url)
    expect(page.locator("#no-cameras")).to_be_visible()
    uncertain = '"status":"uncertain"'
    page.route(
        "**/predict?model=fog",
        lambda route: route.fulfill(
            body=site.client.post(
                "/predict?model=fog", files={"file": jpeg_bytes(scene())}
            ).text.replace('"status":"ok"', uncertain)
        ),
    )
    Path("notes.txt").write_text("no picture")
    page.set_input_files("#file", "notes.txt")
    expect(page.locator("#results .error")).to_contain_text("not an image")
    page.set_input_files(
        "#file", {"name": HOSTILE, "mimeType": "image/tiff", "buffer": tiff.getvalue()}
    )
    expect(page.locator("#results .block")).to_have_count(9)
    expect(page.locator("#results .verdict").first).to_contain_text("weather: sunny")
    expect(page.locator("#results img").first).to_have_js_property("naturalWidth", 256)
    expect(page.locator("#results .legend")).to_contain_text("chance that its block is foggy")
    expect(page.locator("#results .advice")).to_contain_text("Judge the photo yourself")
    assert page.title() == "roadweather"


def test_every_view_fits_a_phone_and_follows_dark_mode(site, page):
    name = "long" * 30
    site.show(camera(name, FOG, group=name, lat=1, lon=2), camera("b", DEAD, reason=name))
    page.set_viewport_size({"width": 320, "height": 640})
    views = {"map=on": ".marker", f"camera={name}": ".head", "view=corrections": "#download"}
    for fragment, part in views.items():
        page.goto(f"{site.url}/#{fragment}")
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, fragment
    light = colour(page.locator("html"))
    page.emulate_media(color_scheme="dark")
    assert colour(page.locator("html")) != light
    page.get_by_label("Dark mode").click()
    assert colour(page.locator("html")) == light
    page.emulate_media(color_scheme="light")
