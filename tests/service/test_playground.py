"""The playground, in Chromium, against the real service."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import program
from tests.support.playground import SCRIPT, models_folder
from tests.support.service import service

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with service(api_keys="a+key/=") as running:
        running.http.headers["Authorization"] = "Bearer a+key/="
        running.start_worker(toys_and=models_folder(tmp_path_factory.mktemp("models")))
        running.wait_for_models()
        yield running


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--no-proxy-server"])


@pytest.fixture
def visit(api, browser):
    page, complaints = browser.new_page(reduced_motion="reduce"), []
    page.on("pageerror", lambda error: complaints.append(error.message))
    page.on(
        "console", lambda line: line.type == "error" and "status of 4" not in line.text and complaints.append(line.text)
    )
    page.on("response", lambda reply: reply.status == 404 and complaints.append(reply.url))
    page.on("request", lambda request: request.url.startswith((api.url, "data:")) or complaints.append(request.url))

    def visit(model, view="sample"):
        page.goto(f"{api.url}/#model={model}&view={view}")
        expect(page.locator("#notice")).to_contain_text("needs a valid API key")
        page.keyboard.type("a+key/=\n")
        expect(page.locator("main")).to_have_attribute("data-model", model)
        return page

    yield visit
    assert complaints == [] and page.evaluate("window.ran") is None
    page.close()


def run(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.locator(f"#{name.lower()} .status")).to_contain_text("Done in")
    if name == "Sample":
        expect(page.locator("#sample output")).to_have_text("t = 0")


def test_frames_are_drawn_and_a_completion_keeps_what_was_given(visit, names):
    page = visit("names")
    page.get_by_label("A value with holes").check()
    page.get_by_label("for each hole").fill("ma___a")
    page.locator("#sample [name=seed]").fill("7")
    run(page, "Sample")
    expect(page.locator(".now .string")).to_have_text(
        [each.value for each in names.sample(8, seed=7, given="ma___a").samples]
    )
    page.locator("#sample [type=range]").press("Home")
    expect(page.locator(".now .string")).to_have_text(["ma___a"] * 8)
    expect(page.locator("#sample pre").first).to_contain_text('"given":"ma___a"')
    assert "a+key" not in page.locator("#sample .code").text_content()


def test_a_picture_is_completed_and_corrupted(visit):
    def pixels(selector):
        return page.locator(selector).first.evaluate(
            "canvas => [...canvas.getContext('2d').getImageData(0, 0, 8, 6).data]"
        )

    page = visit("image")
    page.get_by_label("A value with holes").check()
    page.locator("#sample .easel").click(position={"x": 50, "y": 20})
    page.get_by_role("button", name="Bottom hole").click()
    drawn = pixels("#sample .easel")
    run(page, "Sample")
    assert pixels(".now canvas")[:96] == drawn[:96] and 255 in drawn[:96:4] and set(pixels(".now canvas")) <= {0, 255}
    page.locator(".now button").first.click()
    page.get_by_label("A value to corrupt").check()
    run(page, "Sample")
    page.locator("#sample [type=range]").press("Home")
    expect(page.locator("#sample output")).to_have_text("t = 0 ↑")


def test_scores_show_their_colours_and_errors_are_plain_text(visit):
    page = visit("names", "score")
    page.get_by_label("one a line").fill("marina\nmarxna")
    page.get_by_label("as the reference").check()
    run(page, "Score")
    colours = (
        page.locator(".scores li")
        .last.locator(".warm")
        .evaluate_all("marks => marks.map(mark => +mark.style.getPropertyValue('--share'))")
    )
    assert colours.index(max(colours)) == 3
    expect(page.locator(".scores li").last).to_contain_text("against the reference")
    page.get_by_label("one a line").fill("anna\n<script>")
    page.get_by_role("button", name="Score", exact=True).click()
    expect(page.locator("#score .problem")).to_contain_text("Input 2: '<'")


def test_a_script_in_a_column_name_or_a_cell_stays_text(visit):
    page = visit("table")
    run(page, "Sample")
    expect(page.locator(".now th").first).to_have_text(SCRIPT)
    page.get_by_role("tab", name="Sample").press("ArrowRight")
    page.get_by_label("Rows as CSV").fill(f'Title\n\nAGE;{SCRIPT};country;gain;height\n30;"<img src=x>;";FR;0;1.7\n')
    run(page, "Score")
    expect(page.locator(".cells > span").first).to_have_text(f"{SCRIPT}<img src=x>;")
    page.get_by_role("tab", name="Model").click()
    expect(page.locator("dl")).to_contain_text(SCRIPT)
    expect(page.locator(".schedule polyline")).to_be_visible()


def test_cancel_stops_the_job(api, visit):
    page = visit("slow")
    with page.expect_response("**/sample") as reply:
        page.get_by_role("button", name="Sample", exact=True).click()
    expect(page.locator(".now .hole").first).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#sample .status")).to_contain_text("Canceled")
    assert api.state(reply.value.json())["status"] == "canceled"


def test_the_api_s_documentation_needs_nothing_from_elsewhere(api, visit):
    page = visit("names")
    page.get_by_role("link", name="API docs").click()
    expect(page.get_by_text("Draw samples").or_(page.get_by_text("/likelihood")).first).to_be_visible()
