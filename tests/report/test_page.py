"""The report in a real browser."""

import csv
import io
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest

from gecflow.report.page.browser import browser_data
from gecflow.report.page.rendering import render_page
from gecflow.study.plan.plan import Plan
from tests.workflow.jobs import CONFIG, run_study

ROOT = Path(__file__).parents[2]
LINES = range(1, 121)
STUDY = """
name: pupils
resamples: 200
corpora:
  exam: {format: m2, files: [gold.m2], reextract: true}
  further: {format: parallel, files: [test.src, further.txt]}
sets:
  test: {corpus: exam, metrics: [m2, errant, coverage], more_references: further}
  short: {corpus: exam, sentences: [0, 3], metrics: m2}
outputs: {old: {test: old.txt}, new: {test: new.txt}, idle: {test: test.src, short: short.txt}, shy: {short: short.txt}}
experiments:
  main: {systems: [old, new, idle], sets: test}
  models: {systems: [idle, shy], sets: short}
"""
GOLD_EDITS = "A 2 3|||SVA|||goes|||REQUIRED|||-NONE-|||0\nA 7 8|||Nn|||cats|||REQUIRED|||-NONE-|||0\n\n"
# The tables, and the cells of tables, whose content is wider than they are or than the window.
CLIPPED = """[...document.querySelectorAll("html, .frame, .frame :is(td, th)")]
    .filter((part) => part.scrollWidth > Math.min(part.clientWidth, innerWidth) + 1)
    .map((part) => part.closest("[id]")?.id ?? part.tagName)"""


def sentence(line, verb="go", noun="cat"):
    return f"Pupil {line} {verb} to school with two {noun} .\n"


def old_output(line):
    return sentence(line, "go" if line % 2 else "goes", "cat" if line % 3 else "cats")


def new_output(line):
    return sentence(line, "walks" if line == 21 else "go" if line % 5 else "goes", "cat" if line % 2 else "cats")


@pytest.fixture(scope="module")
def pupils(tmp_path_factory):
    """The sentence browser's data and the statistics of three output files, whose edits follow from a line's number."""
    files = {
        CONFIG: STUDY,
        "gold.m2": (f"S {sentence(line)}{GOLD_EDITS}" for line in LINES),
        "test.src": map(sentence, LINES),
        "short.txt": map(sentence, LINES[:3]),
        "further.txt": (sentence(line, "walks") for line in LINES),
        "old.txt": map(old_output, LINES),
        "new.txt": map(new_output, LINES),
    }
    with chdir(tmp_path_factory.mktemp("pupils")):
        CONFIG.parent.mkdir()
        for name, parts in files.items():
            Path(name).write_text("".join(parts))
        plan = run_study()
        cells = plan.study.results("main").cells
        statistics = {
            (cell.model, metric): cell.statistics("plain", metric) for cell in cells for metric in cell.metrics
        }
        return browser_data(plan, plan.study.evidence()), statistics


@pytest.fixture(scope="module")
def report(pupils, tmp_path_factory):
    """The address of a page with the open study's tables, claims and figures, and the pupils' sentences."""
    sentences, path = pupils[0], tmp_path_factory.mktemp("report") / "report.html"
    new = sentences["test"]["systems"][1]
    new["lists"] = [[text, 0] for text in new["texts"]]  # an output file has none
    config = path.with_name("open.yaml")
    config.write_text((ROOT / "config/open.yaml").read_text() + "resamples: 200\n")  # the claims are judged anew
    with chdir(ROOT):
        plan = Plan(config)
        path.write_text(render_page(plan, plan.study.evidence(), sentences), encoding="utf-8")
    return path.as_uri()


@pytest.fixture
def page(browser, report):
    browser.goto(report)
    return browser


@pytest.fixture
def toy_page(browser, finished_study):
    browser.goto((finished_study / "results/files/artifacts/report.html").as_uri())
    return browser


def choose(page, **values):
    for name, value in values.items():
        page.select_option(f"[name={name}]", value)


def chosen(page, *names):
    return [page.input_value(f"[name={name}]") for name in names]


def lines_shown(page):
    return [int(text.split()[1]) for text in page.locator("article h4").all_text_contents()]


def count_shown(page):
    return int(page.inner_text("#count").split()[0])


def is_in_sight(page, selector):
    return 0 <= page.locator(selector).bounding_box()["y"] < page.viewport_size["height"]


def send_on(page):
    address = page.url
    page.goto("about:blank")
    page.goto(address)


def test_the_first_screen_has_the_authors_words_and_each_difference(toy_page):
    summary = toy_page.inner_text("#summary")
    assert "A <b>toy</b>." in summary and "holds text of mine, which is restricted or your own" in summary
    assert "Its <three> sentences are made up." in toy_page.inner_text("main")
    # timid has P 100 and R 33.3, and bold P 75 and R 100.
    assert "71.43" in summary and "after Holm's adjustment for the experiment's 2 tests" in summary
    assert " ".join(toy_page.inner_text(".forest").split()).startswith("Against timid test M2 F0.5 bold +7.52 unclear")
    assert is_in_sight(toy_page, ".forest tr >> nth=-1")

    toy_page.locator(".forest tr", has_text="idle").get_by_role("link").click()
    assert chosen(toy_page, "left", "right") == ["main/timid/plain", "main/idle/plain"]
    assert lines_shown(toy_page) == [2]
    toy_page.click("#compared summary")
    assert "file=idle.txt" in toy_page.inner_text("#compared") and "m2|beta:0.5|" in toy_page.inner_text("#compared")


def test_the_first_figure_has_the_large_stores_and_calls_only_a_difference_with_stars_better_or_worse(page):
    def row(name):
        return page.locator(".forest tr", has_text=name).locator("td").all_inner_texts()[1:]

    assert row("synthetic-4k") == ["-5.76", "", "worse", "-1.23", "", "unclear"]  # its interval leaves out zero
    assert row("synthetic-256k")[2::3] == ["better", "better"]


def test_edits_are_right_wrong_or_missed_as_the_scorer_judged_them(toy_page):
    choose(toy_page, show="all")
    timid, bold = (toy_page.locator(f"article .side:nth-of-type({side})") for side in (1, 2))
    assert timid.locator("li").all_inner_texts() == [
        *("○ missed: go → goes (SVA)", "✓ right: cat → cats (Nn)", "○ missed: ∅ → a (ArtOrDet)")
    ]
    assert bold.locator(".right").all_inner_texts()[0] == "✓ right: go → went (Vt)"
    assert "annotator 2" in bold.first.inner_text() and bold.locator(".wrong").inner_text() == "✗ wrong: why → how"
    assert toy_page.locator("article").first.locator(".references ins").all_inner_texts() == ["goes", "went"]
    assert bold.nth(1).locator(".differs").all_inner_texts() == ["a"]

    choose(toy_page, show="right-mended", tag="SVA")  # with the other annotator's correction
    assert lines_shown(toy_page) == [1]


def test_a_table_gives_its_latex_and_its_csv_to_copy_or_save(page):
    assert page.locator("details .frame").count() == page.locator(".frame + p [data-file$='.csv']").count() > 30
    table = page.locator("#table-main-1")
    table.get_by_role("button", name="LaTeX").click()
    latex = page.input_value("dialog textarea")
    assert latex.startswith(r"\begin{table*}") and r"53.65 $\pm$ 0.72***" in latex
    page.click("#copy")
    page.evaluate("document.body.append(Object.assign(document.createElement('textarea'), {id: 'paper'}))")
    page.press("#paper", "Control+V")
    assert page.input_value("#paper") == latex

    table.get_by_role("button", name="CSV").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as main-1.csv").click()
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text(encoding="utf-8"))))
    assert [row["System"] for row in rows] == table.locator("td:first-child").all_inner_texts()
    assert "λ=0.5" in rows[-1]["System"] and float(rows[-1]["conll14 M2 F0.5"]) == pytest.approx(53.65, abs=0.005)


def test_the_errors_of_a_type_that_one_missed_and_the_other_mended_are_found_and_highlighted(page):
    choose(page, show="right-mended", tag="Nn")
    assert lines_shown(page) == [line for line in LINES if line % 2 == 0 and line % 3]
    assert page.locator("#line-2 mark").all_inner_texts() == [
        *("cat", "○ missed: cat → cats (Nn)", "catcats", "✓ right: cat → cats (Nn)")
    ]
    choose(page, show="left-mended", tag="SVA")
    assert lines_shown(page) == [line for line in LINES if line % 2 == 0 and line % 5]


def test_the_filters_count_what_the_statistics_count(page, pupils):
    for metric, judge in (("m2", "M2 F0.5"), ("errant", "ERRANT F0.5")):
        old, new = (pupils[1][system, metric].counts for system in ("old", "new"))  # (sentences, TP FP FN)
        gain = (new - old) @ [1, -1, 0]
        expected = {"left-missed": old[:, 2], "right-missed": new[:, 2], "right-wrong": new[:, 1]}
        for show, sentences in (expected | {"right-better": gain > 0, "left-better": gain < 0}).items():
            choose(page, judge=judge, show=show)
            assert count_shown(page) == np.count_nonzero(sentences) > 0
    choose(page, show="right-missed", tag="R:NOUN:NUM")
    assert count_shown(page) == np.count_nonzero(pupils[1]["new", "errant"].for_tags("R:NOUN:NUM").counts[:, 2]) == 60


def test_only_tags_that_can_match_are_offered(page):
    offered = page.locator("[name=tag] option:enabled")
    choose(page, show="left-missed")
    assert offered.all_text_contents() == ["any tag", "Nn (80)", "SVA (60)"]
    choose(page, show="right-wrong")  # M2 gives a wrong edit no tag
    assert offered.all_text_contents() == ["any tag"]
    choose(page, show="left-missed", tag="Nn", judge="ERRANT F0.5")
    assert "R:NOUN:NUM (80)" in offered.all_text_contents() and "Nn (80)" not in offered.all_text_contents()
    assert page.inner_text("#notices") == "ERRANT F0.5 has no tag “Nn”, so “any tag” is shown."


def test_the_address_keeps_the_sentence_being_read_and_what_is_open(page):
    page.click("#claim-K2 summary")
    page.click("#table-main-1 summary")
    choose(page, show="all")
    page.get_by_role("link", name="Next").click()
    page.click("#line-71 .side summary")
    page.locator("#line-80").evaluate("(line) => line.scrollIntoView()")
    page.wait_for_url("**#line-80?**")
    send_on(page)
    assert is_in_sight(page, "#line-80") and lines_shown(page) == list(LINES[50:100])
    page.locator("#right-list-71 li").first.wait_for()
    assert page.is_visible("#claim-K2 table") and not page.is_visible("#table-main-1 table")

    height = page.evaluate("scrollBy(0, 25), scrollY")
    page.get_by_role("link", name="Claims", exact=True).click()
    assert is_in_sight(page, "#claim-K2")
    page.go_back()
    page.wait_for_function(f"scrollY == {height}")
    assert chosen(page, "show") == ["all"] and page.is_visible("#right-list-71 ol")


def test_a_line_has_a_link_and_is_found_by_its_number_or_its_words(page, report):
    page.fill("[name=search]", "pupil  11")
    choose(page, show="all")
    assert lines_shown(page) == [11, *range(110, 120)]
    page.fill("[name=search]", "walks to")  # which only an output has
    page.get_by_role("link", name="Line 21").click()
    send_on(page)
    assert lines_shown(page) == [21] and is_in_sight(page, "#line-21")

    page.fill("#go-to", "107")
    page.press("#go-to", "Enter")
    assert is_in_sight(page, "#line-107")
    assert page.inner_text("#notices") == "The filters left out line 107, so all lines are shown."
    page.goto(f"{report}#line-121")
    assert page.inner_text("#notices") == "test has no line 121." and is_in_sight(page, "#notices")


def test_an_unknown_system_gets_a_notice_and_systems_outlast_a_change_of_set(page, report):
    page.goto(f"{report}#line-2?right=<b>gone</b>")
    assert page.inner_text("#notices") == "test has no system “<b>gone</b>”, so “new” is shown."
    assert is_in_sight(page, "#notices")

    choose(page, left="main/idle/plain", right="main/old/plain", judge="ERRANT F0.5")
    choose(page, set="short")
    assert "short has no system “main/old/plain”, so “shy” is shown." in page.inner_text("#notices")
    choose(page, set="test")
    assert chosen(page, "left", "right", "judge") == ["main/idle/plain", "main/old/plain", "ERRANT F0.5"]
    assert page.inner_text("#notices") == ""


def test_a_sentence_says_which_references_count(page):
    line = page.locator("#line-21")
    assert line.locator(".wrong").inner_text() == "✗ wrong: go → walks"
    assert "This output equals reference 2, which does not count here." in line.locator(".side").last.inner_text()
    assert line.locator(".references > ol ins").all_inner_texts() == ["goes", "cats"]
    line.get_by_text("Further references (1), which count only").click()
    assert line.locator(".references details ins").inner_text() == "walks"


def test_tab_leads_on_from_where_a_link_went(page):
    page.get_by_role("link", name="Sentences", exact=True).press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.name") == "set" and is_in_sight(page, "#filters")


def test_every_table_is_whole_at_every_width_and_every_figure_has_a_caption(page):
    captions = page.locator("img + figcaption").all_inner_texts()
    assert len(captions) == page.locator("img").count() >= 6 and all(len(one.split()) > 10 for one in captions)
    assert "restricted or your own" not in page.inner_text("#summary")
    page.evaluate("document.querySelectorAll('section > details').forEach((part) => part.open = true)")
    page.wait_for_url("**open=**")
    for width in (1280, 768, 360):
        page.set_viewport_size({"width": width, "height": 700})
        page.evaluate("new Promise(requestAnimationFrame)")
        assert page.evaluate(CLIPPED) == []
        assert (page.locator(".cards").count() == 0) == (width == 1280)


def test_the_results_page_keeps_the_authors_words_as_text(finished_study):
    opening = (finished_study / "results/files/README.md").read_text().split("###")[0]
    assert "sentences are made up." in opening.split(r"A \<b\>toy\</b\>.")[1]
