"""The report in a real browser."""

import random
from pathlib import Path

import pytest

from gecflow.report.page.rendering import render_page
from gecflow.study.plan.plan import Plan

ROOT = Path(__file__).parents[2]
CLIPPED = """[...document.querySelectorAll("html, section, .wide, table")]
    .filter((part) => part.scrollWidth > Math.min(part.clientWidth, innerWidth) + 1)
    .map((part) => part.id || part.tagName)"""


@pytest.fixture
def page(browser, finished_study):
    browser.goto((finished_study / "results/files/artifacts/report.html").as_uri())
    return browser


def choose(page, **values):
    for name, value in values.items():
        page.select_option(f"[name={name}]", value)


def view_of(page):
    return [page.input_value(f"[name={name}]") for name in ("left", "right", "show")], page.inner_text("#list")


def lines_shown(page):
    return [int(text.split()[1]) for text in page.locator("article h4").all_inner_texts()]


def test_the_first_screen_has_the_authors_words_and_each_difference(page):
    summary = page.inner_text("#summary")
    assert "A <b>toy</b>." in summary and "holds text of mine, which is restricted or your own" in summary
    assert "Its <three> sentences are made up." in summary
    # timid has P 100 and R 33.3, and bold P 75 and R 100.
    assert "71.43" in summary and "+7.52 (" in summary
    assert "against timid, after Holm's adjustment for the experiment's 2 tests. Scores rest on 1 seed." in summary
    last = page.locator(".forest tr").last.bounding_box()
    assert last["y"] + last["height"] < page.viewport_size["height"]


def test_edits_are_right_wrong_or_missed_as_the_scorer_judged_them(page):
    choose(page, show="all")
    timid, bold = (page.locator(f"article .side:nth-of-type({side})") for side in (1, 2))
    assert timid.locator("li").all_inner_texts() == [
        *("○ missed: go → goes (SVA)", "✓ right: cat → cats (Nn)", "○ missed: ∅ → a (ArtOrDet)")
    ]
    assert bold.locator(".right").all_inner_texts()[0] == "✓ right: go → went (Vt)"
    assert "annotator 2" in bold.first.inner_text() and bold.locator(".wrong").inner_text() == "✗ wrong: why → how"
    assert page.locator("article").first.locator(".references ins").all_inner_texts() == ["goes", "went"]
    assert bold.nth(1).locator(".differs").all_inner_texts() == ["a"]


def test_filters_find_what_a_system_overlooked_and_where_it_does_better(page):
    for filters, lines in (
        ({"show": "left-missed", "tag": "ArtOrDet"}, [2]),
        ({"show": "right-missed", "tag": "any"}, []),
        ({"show": "right-wrong"}, [3]),
        ({"show": "right-better"}, [1, 2]),
        ({"show": "left-better"}, [3]),
        ({"right": "main: idle", "show": "differing"}, [2]),
    ):
        choose(page, **filters)
        assert lines_shown(page) == lines


def test_back_restores_the_view_and_its_address_can_be_sent_on(page):
    choose(page, left="main: idle", right="main: timid", show="all")
    view, address = view_of(page), page.url
    page.locator(".forest tr", has_text="bold").get_by_role("link").click()
    assert view_of(page)[0] == ["main: timid", "main: bold", "differing"]
    page.go_back()
    page.wait_for_function("document.forms[0].show.value == 'all'")
    assert view_of(page) == view
    for leave_and_return in (page.go_back, lambda: page.goto(address)):
        page.goto("about:blank")
        leave_and_return()
        assert view_of(page) == view


def made_up_sentences(count, systems):
    """As `browser_data` gives them, with 60 distinct outputs a sentence and a tenth of the systems with lists of 20."""
    draw = random.Random(0).randrange

    def edits(*tag):
        return [[start, start + 1, f"word{draw(999)}", *tag] for start in range(draw(3), 20, 8)]

    def numbers(limit):
        return [draw(limit) for _ in range(count)]

    return {
        "sources": [" ".join(f"word{draw(999)}" for _ in range(23)) for _ in range(count)],
        "references": [numbers(60) for _ in range(14)],
        "judges": ["M2"],
        "texts": [[edits() for _ in range(60)] for _ in range(count)],
        "judgements": [[[0, edits("Nn"), edits(""), edits("Vt")] for _ in range(8)] for _ in range(count)],
        "examples": [],
        "systems": [
            {"name": f"system {number}", "texts": numbers(60), "judgements": {"M2": numbers(8)}}
            | ({} if number % 10 else {"lists": [[draw(60) for _ in range(20)] for _ in range(count)]})
            for number in range(systems)
        ],
    }


def write_page_of_real_size(path):
    """The open study's tables, with as many made-up sentences and systems as it has real ones."""
    sets = {"conll14": made_up_sentences(1312, 60), "jfleg-test": made_up_sentences(747, 60)}
    plan = Plan(Path("config/open.yaml"))
    path.write_text(render_page(plan, plan.study.evidence(), sets), encoding="utf-8")
    return path.as_uri()


def test_a_report_of_real_size_draws_one_page_of_sentences_and_fits_a_phone(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    browser.goto(write_page_of_real_size(tmp_path / "report.html"))
    assert "flan, authentic, λ=0.5\t53.65 ± 0.72" in browser.inner_text(".forest")
    assert "restricted or your own" not in browser.inner_text("#summary")
    choose(browser, show="left-missed", tag="Vt")
    assert browser.inner_text("#count") == "1312 of 1312 sentences" and len(lines_shown(browser)) == 50
    browser.click("#more")
    assert lines_shown(browser)[-1] == 100
    browser.set_viewport_size({"width": 360, "height": 700})
    browser.evaluate("document.querySelectorAll('section > details').forEach((part) => part.open = true)")
    assert browser.evaluate(CLIPPED) == []


def test_the_results_page_has_the_caveats_before_the_scores(finished_study):
    opening = (finished_study / "results/files/README.md").read_text().split("###")[0]
    assert "sentences are made up." in opening.split(r"A \<b\>toy\</b\>.")[1]
