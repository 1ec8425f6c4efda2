"""`workspace.remote`: the private repository through which a Work moves between runners."""

from collections.abc import Mapping
from dataclasses import dataclass

from workcore.adapters.runner.git import lfs
from workcore.adapters.runner.git.mirror import Mirror, Peer, generation_refs, work_refs
from workcore.adapters.runner.git.process import GitFailed
from workcore.contracts.events.attempts import Site
from workcore.contracts.evidence import Checkpoint
from workcore.contracts.identity import WorkId
from workcore.providers.workspace import WorkspaceError


@dataclass(frozen=True)
class Remote:
    """Without a configured remote, only the mirror is asked and nothing is pushed."""

    mirror: Mirror
    site: Site
    work: WorkId
    environ: Mapping[str, str]

    def _peer(self) -> Peer | None:
        config = self.site.workspace
        return self.mirror.peer(config.remote, config.remote_token, self.environ) if config.remote else None

    def recover(self) -> None:
        """Get what other runners have of the Work, and make sure of the checkpoint that it goes on from."""
        needed = self.site.checkpoint or self.site.undelivered
        cause = "set workspace.remote so that Works can move between runners"
        if (needed or self.site.continues_branch) and (peer := self._peer()):
            cause = f"{peer} does not have it either"
            try:
                if found := peer.refs(f"{work_refs(self.work)}/*"):
                    self.mirror.create(next(iter(found.values())))
                    peer.fetch(f"{work_refs(self.work)}/*:{work_refs(self.work)}/*")
            except WorkspaceError as error:
                # What is here already does not need the remote to be up.
                cause = str(error)
        if needed and not self.mirror.has(needed.commit):
            raise WorkspaceError(
                f"the checkpoint {needed.ref} is not on this runner ({cause}); "
                f"bring back the runner that has {needed.mirror}, or start a Work with a new key"
            )

    def recover_large_files(self, checkpoint: Checkpoint) -> None:
        if checkpoint.commit != checkpoint.base and (peer := self._peer()):
            lfs.fetch(peer, checkpoint.commit)

    def publish(self, checkpoint: Checkpoint, *, large_files: bool) -> None:
        if peer := self._peer():
            try:
                if large_files:
                    lfs.push(peer, checkpoint.base, checkpoint.commit)
                peer.push(f"{generation_refs(self.work)}/*:{generation_refs(self.work)}/*")
            except GitFailed as error:
                shallow = "shallow update" in str(error)
                remedy = "push the full history there once" if shallow else "check its address and token"
                raise WorkspaceError(f"cannot push to workspace.remote {peer} ({error}); {remedy}") from None

    def forget(self) -> None:
        if (peer := self._peer()) and (refs := peer.refs(f"{generation_refs(self.work)}/*")):
            peer.push(*(f":{ref}" for ref in refs))
