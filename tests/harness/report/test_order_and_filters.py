"""A report of 200 findings: what comes first, and what its filters leave."""

import shutil
from dataclasses import asdict, replace
from itertools import islice, product

import pytest

from faulty_modules import ONE_BUG, QUICK, module
from nirfuzz.harness.campaign.harm import harm_of
from nirfuzz.harness.campaign.ledger import Ledger
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.check.failing import Symptom
from nirfuzz.harness.model.reach import Reached
from nirfuzz.harness.model.verdict import Verdict
from support import nirfuzz

REACHES = (
    Reached(),
    Reached("front-end", passes="opt_dce"),
    Reached("driver", ["radv"]),
    Reached("driver", ["radv", "tur}nip{"], glsl={"compute": "void main() { a<b; }"}),
)
VERDICTS = (Verdict.CONTRACT, Verdict.CRASH, Verdict.MISCOMPILE)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """One real finding, and 199 copies of it under other names."""
    folder = tmp_path_factory.mktemp("crowded")
    target = module(folder / "mine.py", first=ONE_BUG)
    nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 12, "--out", folder)
    with writing(folder) as store:
        ledger, sought = Ledger(store), {}
        (real,) = (example.sample for example in ledger.examples())
        sought[real.key] = asdict(REACHES[0])
        kinds = product(range(9), ("COMPUTE", "FRAGMENT"), VERDICTS, REACHES)
        for number, (owner, stage, verdict, reached) in enumerate(islice(kinds, 199)):
            symptom = Symptom(name := f"pass{owner}", verdict, str(number))
            detail = real.detail | {"pass": name, "verdict": verdict, "chain": [name]}
            text = real.text.replace("COMPUTE", stage)
            sample = replace(real, symptom=symptom, text=text, detail=detail)
            ledger.count(symptom, 1)
            ledger.keep(sample, 1, 0, "")
            sought[sample.key] = asdict(reached)
        store.set_fact("reached", sought)
        store.commit()
    return folder, real, nirfuzz("report", folder, "--json").json["findings"]


def test_findings_are_sorted_by_reach_and_then_by_harm(crowded):
    groups = list(dict.fromkeys((f["reach"], f["harm"]) for f in crowded[2]))
    harms = "wrong code", "crash", "contract"
    assert groups == list(product(("driver", "front-end", "nir"), harms))


@pytest.mark.parametrize(
    ("code", "source", "target", "harm"),
    [
        ("fadd", "0x3f800000", "0x3f800001", "last bit"),
        ("fmax", "0x80000000", "0x00000000", "last bit"),
        ("fadd", "0x3f800000", "0xbf800000", "wrong code"),
        ("flt", "0x00000001", "0x00000000", "wrong code"),
        ("iadd", "0x3f800000", "0x3f800001", "wrong code"),
        ("find_lsb", "0x80000000", "0x00000000", "wrong code"),
    ],
)
def test_only_a_float_can_be_slightly_wrong(crowded, code, source, target, harm):
    found = {"before": f"32 %1 = {code} %0", "difference": {"source": source, "target": target}}
    assert harm_of(replace(crowded[1], detail=crowded[1].detail | found)) == harm


@pytest.mark.outside
def test_the_page_filters_by_reach_driver_stage_and_pass(crowded):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no Chromium")
    folder, _, findings = crowded
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page()
        page.goto((folder / "report/index.html").as_uri())

        def shown():
            return page.locator(".finding:visible").evaluate_all("all => all.map(e => e.id)")

        assert shown() == [finding["name"] for finding in findings] and len(findings) == 200
        left = findings
        for facet, key, value in [
            ("reach", "reach", "driver"),
            ("driver", "drivers", "tur}nip{"),
            ("stage", "stages", "fragment"),
            ("pass", "pass", "pass3"),
        ]:
            page.select_option(f"select[name={facet}]", value)
            fewer = [finding for finding in left if value in finding[key]]
            assert shown() == [finding["name"] for finding in fewer] and 0 < len(fewer) < len(left)
            left = fewer
        page.click("input[type=reset]")
        assert len(shown()) == 200
