"""Mesa targets that have a manifest and no build, for what is refused before any pass runs."""

from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.mesa.home import Manifest, bridge_fingerprint, target_folder
from nirfuzz.harness.targets.mesa.signatures.saved import to_json


def paper_target(name, passes, features=()):
    (folder := target_folder(name)).mkdir(parents=True)
    specs = to_json({name: CATALOGUE[name] for name in passes})
    tables = {"constants": {}, "opcodes": [], "intrinsics": []}
    fields = "1.0", "", "", list(features), [], {}, specs, {}, {}, {}, {}, tables
    Manifest(bridge_fingerprint(), *fields).save(folder)
