"""Other revisions of fastex, unpacked so that today's jobs can be timed on them."""

import io
import subprocess
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

import click

from benchmarks.runs import ROOT


@dataclass(frozen=True)
class Revision:
    name: str  # As it was asked for.
    commit: str
    date: str
    subject: str

    def tree(self) -> Path:
        """The folder with its packages, kept so that its kernels compile only once."""
        tree = ROOT / ".benchmarks" / "revisions" / self.commit
        if not tree.exists():
            tree.parent.mkdir(parents=True, exist_ok=True)
            archive = git("archive", self.commit, "fastex", "kernels")
            if archive.returncode:
                raise click.ClickException(f"{self.name} does not have the folders fastex and kernels")
            partial = Path(tempfile.mkdtemp(dir=tree.parent))
            with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
                files.extractall(partial, filter="data")
            partial.rename(tree)
        return tree


def git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)


def find(name: str) -> Revision:
    commit = git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").stdout.decode().strip()
    if not commit.isalnum():
        raise click.ClickException(f"{name} is not a git revision")
    date, _, subject = git("show", "-s", "--format=%cs %s", commit).stdout.decode().strip().partition(" ")
    return Revision(name, commit, date, subject)
