"""The page in Chromium, offline."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from lemmacheck.impl.metacritic.results import shipped_evaluations
from lemmacheck.reporting.publishing import write_report
from lemmacheck.reporting.recordings import record_runs
from lemmacheck.reporting.searches import run_lesson_searches
from lemmacheck.reports.contents import ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.proofs import summarize_steps
from tests.reports.samples import MARKUP, get_all_lessons, get_holding_result, get_markup_result

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 390, "height": 750}


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    """A page with everything, two with more results than the overview lists, and two with one result."""
    directory, lessons = tmp_path_factory.mktemp("pages"), get_all_lessons()
    holding, refuted = (
        Entry(result=get_holding_result()),
        Entry(result=get_markup_result(), origin=f"a.py::{MARKUP}"),
    )
    proofs = summarize_steps([lesson.proof for lesson in lessons if lesson.proof])
    entries = [holding, refuted, *run_lesson_searches("hessian", 0)]
    part = ReportPart(proofs=proofs, entries=entries, shipped=shipped_evaluations(), left_out=[MARKUP])
    write_report([part, record_runs(seed=0)], lessons, directory / "full")
    for name, entry in (("holding", holding), ("refuted", refuted)):
        entries = [entry.copy_with(cases=count, charts=[]) for count in range(40)]
        write_report([ReportPart(proofs=proofs, entries=entries)], [], directory / name)
    write_report([ReportPart(entries=[holding])], [], directory / "one-holding")
    write_report([ReportPart(entries=[refuted])], [], directory / "one-refuted")
    return {path.parent.name: path.as_uri() for path in directory.glob("*/index.html")}


@pytest.fixture(scope="module")
def browser():
    executable = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no Chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="module")
def monitored_page(browser, urls):
    """One tab for all tests, with its console messages, errors and requests for other files."""
    page, events = browser.new_page(offline=True), []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on(
        "request",
        lambda request: request.url.startswith((*urls.values(), "data:")) or events.append(request.url),
    )
    return page, events


@pytest.fixture
def page(monitored_page, urls):
    page, events = monitored_page
    page.set_viewport_size(DESKTOP)
    page.goto(f"{urls['full']}#overview")
    yield page
    assert events == []


def open_view(page, id):
    page.evaluate("id => { location.hash = id; }", id)


def assert_view(page, id):
    """The view `id` is displayed, and no other is."""
    expect(page.locator(".view:visible")).to_have_id(id)


def test_every_link_has_exactly_one_target(page):
    targets = page.eval_on_selector_all("a[href]", "links => links.map(link => link.getAttribute('href'))")
    ids = page.eval_on_selector_all("[id]", "elements => elements.map(element => '#' + element.id)")
    assert len(ids) == len(set(ids))
    assert len(targets) > 300
    assert set(targets) <= set(ids)


def test_back_and_forward_retrace_a_path_of_lemmas(page):
    page.click('#menu a[href="#proofs"]')
    page.click('.graph [data-id="regret-sharp"]')
    path = ["regret-sharp", "one-step-range", "curvature-range", "variance", "hessian"]
    for id in path[1:]:
        page.locator(f'.view:visible .lemma[href="#lesson-{id}"]').first.click()
        assert_view(page, f"lesson-{id}")
        assert page.evaluate("scrollY") == 0
    for id in reversed(path[:-1]):
        page.go_back()
        assert_view(page, f"lesson-{id}")
        expect(page).to_have_title(f"{id} · lemmacheck report: refuted")
    page.go_forward()
    page.reload()
    assert_view(page, f"lesson-{path[1]}")
    expect(page.locator("#menu [aria-current]")).to_contain_text("Lessons")


def test_back_restores_the_scroll_position(page):
    open_view(page, "proofs")
    link = page.locator("#proofs td a").last
    link.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    link.click()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == position > 0


def test_views_work_without_javascript(browser, urls):
    page = browser.new_page(offline=True, java_script_enabled=False)
    page.goto(urls["holding"])
    assert_view(page, "overview")
    page.click(".cell")
    assert_view(page, "result-1")
    page.close()


def test_search_finds_ids_and_text(page):
    page.keyboard.press("/")
    page.keyboard.type("One-step")
    assert page.locator("#matches a code").first.inner_text() == "one-step"
    page.keyboard.press("Enter")
    assert_view(page, "lesson-one-step")
    expect(page.locator("#matches")).to_be_hidden()
    page.fill("#query", "smooth maximum slope")
    page.click("#matches a")
    assert_view(page, "lesson-gradient")
    page.fill("#query", "taylor-lagrange")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#rule-taylor-lagrange")).to_be_in_viewport()
    page.fill("#query", "[no such text")
    assert page.inner_text("#matches") == "Nothing matches."
    page.keyboard.press("Escape")
    expect(page.locator("#matches")).to_be_hidden()


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.click("#theme")
    page.reload()
    assert not is_dark()


def test_a_lesson_has_typeset_maths_beside_its_code(page):
    open_view(page, "lesson-regret-sharp")
    numerator, denominator = (
        page.locator("#lesson-regret-sharp mfrac > *").nth(i).bounding_box() for i in (0, 1)
    )
    assert 0 < numerator["y"] + numerator["height"] <= denominator["y"] < DESKTOP["height"]
    assert page.evaluate("document.fonts.ready.then(fonts => [...fonts].map(font => font.status))") == [
        "loaded"
    ]
    line, formula = (
        each.bounding_box() for each in page.locator("#lesson-regret-sharp .marked > *").all()[-2:]
    )
    assert line["x"] + line["width"] <= formula["x"]
    assert formula["y"] < line["y"] + line["height"]


def test_a_lesson_ends_in_its_counterexample(page):
    assert "lemmacheck explain hessian --seed 0" in page.text_content("#lesson-hessian")
    assert "Counterexample to hessian" in page.text_content("#lesson-hessian")


def test_lemmas_and_rules_look_different(page):
    script = "element => [element.textContent.split(' ')[0], getComputedStyle(element).color]"
    lemma, rule = (page.locator(f".citation.{kind}").first.evaluate(script) for kind in ("lemma", "rule"))
    assert (lemma[0], rule[0]) == ("lemma", "rule")
    assert lemma[1] != rule[1]


def test_no_lesson_shows_raw_markup_in_prose(page):
    selector = ".lesson :is(.statement > p, .intuition, .proof p, h1)"
    html = page.eval_on_selector_all(selector, "elements => elements.map(element => element.innerHTML)")
    assert [text for text in html if re.search(r"`|\^|\b\w_[\w{](?![a-z])", text)] == []


def test_the_stepper_marks_the_first_broken_round(page):
    recordings, row = record_runs(seed=0).recordings, '.inequality[data-id="regret-sharp"]'
    open_view(page, "stepper")
    for button in ("#forward", "#forward", "#back"):
        page.click(button)
    assert page.text_content("#round-label").startswith("round 2 ")
    assert page.inner_text(f"{row} .sides") == "{:.3f} ≤ {:.3f}".format(
        *recordings[0].sides["regret-sharp"][1]
    )
    expect(page.locator(f"{row} .first-failure")).to_be_hidden()
    page.select_option("#run", index=2)
    first = next(t for t, (left, right) in enumerate(recordings[2].sides["regret-sharp"], 1) if left > right)
    page.click(f'{row} :text("first broken in round {first}")')
    assert (page.input_value("#round"), page.inner_text(f"{row} .badge")) == (str(first), "broken")
    page.fill("#round", "59")
    page.click("#play")
    expect(page.locator("#round-label")).to_have_text("round 60 of 60")
    assert page.inner_text("#play") == "Play"


def test_the_stepper_agrees_with_its_controls_after_leaving_the_page(page, urls):
    open_view(page, "stepper")
    page.select_option("#run", index=3)
    page.fill("#round", "30")
    page.goto(urls["holding"])
    page.go_back()
    expect(page.locator("#round-label")).to_have_text(f"round {page.input_value('#round')} of 60")
    assert ("EXP3" in page.input_value("#run")) == ("EXP3" in page.inner_text("#run-story"))


def test_a_legend_item_isolates_its_series(page):
    open_view(page, "result-1")
    page.locator("#result-1 .legend li").first.hover()
    expect(page.locator("#result-1 figure").first.locator("g:not(.faded)")).to_have_count(1)


def test_a_users_markup_appears_as_text(page):
    page.fill("#query", "onerror")
    assert page.locator("img").count() == 0
    assert page.title() == "lemmacheck report: refuted"
    for selector in (
        "#matches",
        "#problems li",
        *(f"#result-2 {each}" for each in ("h1", ".steps", ".case", ".legend")),
    ):
        assert MARKUP in page.locator(selector).first.text_content()
    page.keyboard.press("Escape")


def test_the_users_results_come_first(page):
    assert page.locator("#checks h2").all_text_contents() == ["Your results", "lemmacheck's own code"]
    assert page.locator("#overview .cell").first.get_attribute("href") == "#result-2"


def test_shipped_records_are_labelled(page):
    assert page.locator(".view .subtitle .shipped").count() == len(shipped_evaluations())


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_overview_fits_one_screen(page, urls, viewport):
    page.set_viewport_size(viewport)
    for url in urls.values():
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollHeight") <= viewport["height"], url


def test_on_a_phone_no_view_overflows_and_the_menu_has_every_section(page):
    page.set_viewport_size(PHONE)
    overflowing = page.evaluate("""[...document.querySelectorAll(".view")].filter((view) => {
        view.style.display = "block";
        const overflows = view.scrollWidth > view.clientWidth;
        view.style.display = "";
        return overflows;
    }).map((view) => view.id)""")
    assert overflowing == []
    page.click("#menu-button")
    for link in page.locator("#menu a").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.click('#menu a[href="#method"]')
    assert_view(page, "method")
    expect(page.locator("#menu")).to_be_hidden()
