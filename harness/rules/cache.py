"""Proofs of rules, kept by the rule's content. It is a cache, not a stored format."""

import hashlib
import json
import sqlite3
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from ...generators.rules import instance
from ...interp import terms
from ...interp.symbolic.solvers import solver_for_bits
from ...ir import nodes
from ..check import prover
from ..check.proof_limits import ProofLimits
from ..model.verdict import Basis, Verdict
from ..support.home import home
from .proof import Counterexample, Proof

_SECONDS_TO_WAIT = 30


def _prover_fingerprint() -> str:
    """Changes with the solvers, and with any of our code that a proof rests on."""
    packages = [Path(str(module.__file__)).parent for module in (nodes, terms, instance, prover)]
    folders = [*packages, Path(__file__).parent]
    solvers = {"z3-solver", solver_for_bits().package}
    digest = hashlib.sha256(repr([(name, version(name)) for name in sorted(solvers)]).encode())
    for path in (path for folder in folders for path in sorted(folder.rglob("*.py"))):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class ProofCache:
    """If its file cannot be used, it is empty and forgets."""

    def __init__(self, limits: ProofLimits) -> None:
        self._limits = limits
        self._fingerprint = _prover_fingerprint()
        self.path = home() / "rule-proofs.sqlite"
        self.problem = ""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = self._open(self.path)
        except (OSError, sqlite3.Error) as error:
            self.problem = f"proofs are not cached, as {self.path} cannot be used: {error}"
            self._database = self._open(":memory:")

    @staticmethod
    def _open(path: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)
        try:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(
                "CREATE TABLE IF NOT EXISTS proofs "
                "(claim TEXT PRIMARY KEY, prover TEXT, seconds REAL, memory INTEGER, proof TEXT)"
            )
        except sqlite3.Error:
            database.close()
            raise
        return database

    def get(self, claim: str) -> Proof | None:
        """One that ran out of time or memory counts only if it had as much as there is now."""
        query = "SELECT seconds, memory, proof FROM proofs WHERE claim = ? AND prover = ?"
        with suppress(sqlite3.Error, ValueError, KeyError, TypeError):
            seconds, memory, text = self._database.execute(
                query, (claim, self._fingerprint)
            ).fetchone()
            fields = json.loads(text)
            examples = [Counterexample(**example) for example in fields["counterexamples"]]
            proof = Proof(**fields | {"counterexamples": examples})
            proof.verdict = Verdict(proof.verdict)
            proof.basis = Basis(proof.basis) if proof.basis else None
            had_less = seconds < self._limits.seconds or memory < self._limits.memory_mib
            return None if proof.verdict is Verdict.UNKNOWN and had_less else proof
        return None

    def put(self, claim: str, proof: Proof) -> None:
        limits = self._limits
        row = (
            claim,
            self._fingerprint,
            limits.seconds,
            limits.memory_mib,
            json.dumps(asdict(proof)),
        )
        with suppress(sqlite3.Error):
            self._database.execute("INSERT OR REPLACE INTO proofs VALUES (?, ?, ?, ?, ?)", row)

    def close(self) -> None:
        self._database.close()
