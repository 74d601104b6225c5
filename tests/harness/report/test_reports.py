"""`nirfuzz report`. The page is opened in headless Chromium."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, module
from nirfuzz.harness.campaign.ledger import Ledger
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.campaign.tasks import Origin, Sample
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.render import shader_diff
from nirfuzz.harness.check.replay import run_case
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir.text.scanner import Source
from support import nirfuzz, shader

MESSAGE = "</pre><img src=x onerror=document.title='hit'> ]]> \x1b[31m\n```\n# heading"
NAMED = """
    32 %1 = deref_var &v (shared uint)
    32 %2 = in 0
    @store_deref (%1, %2) (wrmask=x)
    32 %3 = @load_deref (%1)
    32 %4 = umin %3, #5
    out 0 %4
"""


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """A real campaign, and one more finding in it with a variable named `<script>`."""
    folder = tmp_path_factory.mktemp("report")
    raises = f"(_ for _ in ()).throw(ValueError({MESSAGE!r}))"
    passes = {"named": f"shader.name == 'named' and {ONE_BUG}", "raises": raises, "sound": HARMLESS}
    target = module(folder / "mine.py", **passes)
    nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 12, "--out", folder)
    source = shader(NAMED, "name: named\ndecl_var shared INTERP_MODE_NONE none uint v")
    source.variables[0].name = "<script>"
    failing = Failing(source, run_case(Case(source, "named"), open_target(str(target))))
    with writing(folder) as store:
        Ledger(store).count(failing.symptom, 1)
        Ledger(store).keep(Sample.of(failing, "mine.py", Origin(1, 0, "0"), True), 1, 0, "")
        store.commit()
    result = nirfuzz("report", folder, "--json")
    assert result.code == 1
    return folder / "report", result.json


@pytest.mark.outside
def test_the_page_shows_everything_as_text(report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no Chromium")
    folder, summary = report
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (folder / "index.html").as_uri())
        assert requests == [address]
        assert page.locator("script, img").count() == 0
        assert page.locator("#conclusion").inner_text() == "defects: 2"
        wrong, crash = page.locator(".finding").all()
        assert "&<script>" in wrong.locator(".diff").inner_text()
        old, new = (wrong.locator(f"td.{side}").first for side in ("old", "new"))
        assert "umin" in old.inner_text() and "umax" in new.inner_text()
        assert old.bounding_box()["y"] == new.bounding_box()["y"]
        difference = next(f["difference"] for f in summary["findings"] if f["difference"])
        assert wrong.locator(".values th").all_inner_texts() == [
            f"ssbo1+0 is {difference[side]}" for side in ("source", "target")
        ]
        assert not crash.locator("pre").first.is_visible()
        crash.locator("summary").first.click()
        assert "</pre><img src=x" in crash.locator("pre").first.inner_text()
        assert page.locator("#passes td code").all_inner_texts() == ["named", "raises", "sound"]
        assert page.locator("polyline").bounding_box()["height"] > 50
        links = [link.get_attribute("href") for link in page.locator("a").all()]
        assert len(links) == 2 and all((folder / link).exists() for link in links)


def test_junit_has_a_failure_for_each_new_finding(report, tmp_path):
    def results(folder):
        root = ElementTree.parse(folder / "junit.xml").getroot()
        cases = {c.get("classname"): [child.tag for child in c] for c in root.iter("testcase")}
        return root.get("failures"), cases

    assert results(report[0]) == ("2", {"named": ["failure"], "raises": ["failure"], "sound": []})
    (known := tmp_path / "known.toml").write_text("format = 1\n[[defect]]\npass = 'raises'\n")
    nirfuzz("report", report[0].parent, "--known", known, "--out", tmp_path)
    assert results(tmp_path) == ("1", {"named": ["failure"], "raises": ["skipped"], "sound": []})


def test_the_json_file_is_the_commands(report):
    assert json.loads((report[0] / "report.json").read_text()) == report[1]


def test_a_bug_report_holds_its_case_and_no_markup_of_the_shaders(report):
    folder, summary = report
    for finding in summary["findings"]:
        text = (folder / f"{finding['name']}.md").read_text()
        fenced = re.compile(r"^(`{3,})\w*\n(.*?)^\1$", re.DOTALL | re.MULTILINE)
        outside = re.sub(r"(`+).+?\1", "", fenced.sub("", text))
        assert not re.search(r"<|\x1b|# heading", outside)
        assert Case.parse(Source(fenced.findall(text)[-1][1])).passes == finding["pass"]


def test_a_diff_shows_a_load_that_moved_to_the_same_element_of_another_array():
    derefs = "".join(
        f"32 %{n}0 = deref_var &{name} (shader_temp uint[2])\n"
        f"32 %{n}1 = deref_array &(*%{n}0)[1] (shader_temp uint)\n"
        for n, name in ((1, "a"), (2, "b"))
    )
    before, after = (f"\n{derefs}32 %3 = @load_deref (%{n}1)" for n in (1, 2))
    assert shader_diff(before, after)[-1] == "+32 %3 = @load_deref (%21)"
