from pathlib import Path

from workcore.testing.repositories import git


def paths_in(checkpoint):
    listing = git(Path(checkpoint.mirror), "ls-tree", "-r", "-z", "--name-only", checkpoint.ref)
    return set(listing.split("\0")[:-1])


def content(checkpoint, path, ref=None):
    return git(Path(checkpoint.mirror), "show", f"{ref or checkpoint.ref}:{path}")


def everything_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
