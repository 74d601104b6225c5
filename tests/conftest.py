import os
from contextlib import ExitStack
from unittest.mock import patch

import pytest

from nirfuzz.harness.check.proof_limits import ProofLimits
from nirfuzz.harness.check.prover import Prover
from nirfuzz.harness.support.spirv_tools import require_programs
from nirfuzz.harness.targets.drivers.build import build_drivers
from nirfuzz.harness.targets.drivers.home import wanted_drivers
from nirfuzz.harness.targets.drivers.needs import require_packages
from nirfuzz.harness.targets.drivers.roster import read_drivers
from nirfuzz.harness.targets.mesa.build import build_from_debian
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import ALU_OPS, NirfuzzError
from nirfuzz.ir.borrowed import BORROWED_INTRINSICS

_MESA_FIXTURES = {"old_mesa", "new_mesa", "mesa", "radv"}


# It must come before pytest's own hook, which selects by mark.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _MESA_FIXTURES.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.mesa)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"a skip fails in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _names_of_its_own(request):
    """An open target lends its names to the whole process, so each test starts with its own."""
    with ExitStack() as hidden:
        if not _MESA_FIXTURES.intersection(request.fixturenames):
            for names in (ALU_OPS.borrowed, BORROWED_INTRINSICS):
                hidden.enter_context(patch.dict(names, clear=True))
        for name in ("old_mesa", "new_mesa", "mesa"):
            if name in request.fixturenames:
                request.getfixturevalue(name).lend_names()
        yield


def _built(series):
    """Builds through the product. Only a machine that cannot fetch or compile Mesa skips."""
    try:
        return build_from_debian(series, None, [], lambda *progress: None)
    except NirfuzzError as error:
        if "failed" in str(error) and "download" not in str(error):
            raise
        pytest.skip(f"cannot build Mesa {series}: {error}")


@pytest.fixture(scope="session")
def old_mesa():
    with open_target(_built("25.0")) as target:
        yield target


@pytest.fixture(scope="session")
def new_mesa():
    with open_target(_built("newest")) as target:
        yield target


@pytest.fixture(scope="session")
def radv(new_mesa):
    """Builds it through the product, beside any other drivers that the target has."""
    drivers = {
        driver.name: driver for driver in (*wanted_drivers(new_mesa.name), *read_drivers("radv"))
    }
    try:
        require_packages(drivers.values())
        require_programs("spirv-as", "spirv-val", "spirv-cross")
    except NirfuzzError as error:
        pytest.skip(str(error))
    build_drivers(new_mesa.name, list(drivers.values()), lambda *progress: None)
    with open_target(f"{new_mesa.name}:radv") as target:
        yield target


@pytest.fixture(scope="session")
def prover():
    with Prover(ProofLimits(seconds=2)) as shared:
        yield shared


@pytest.fixture(params=["old_mesa", "new_mesa"])
def mesa(request):
    return request.getfixturevalue(request.param)
