"""Plans, findings and logs, as blobs that a ref outside the branch keeps alive."""

import hashlib

from workcore.adapters.runner.git.mirror import Mirror, generation_refs
from workcore.adapters.runner.git.process import is_object_id
from workcore.contracts.evidence import Artifact, ArtifactType
from workcore.contracts.identity import WorkId


def store(
    mirror: Mirror, work: WorkId, content: bytes, type: ArtifactType, producer: str, revision: str
) -> Artifact:
    blob = mirror.git.text("hash-object", "-w", "--stdin", stdin=content)
    mirror.keep(f"{generation_refs(work)}/artifacts/{blob}", blob)
    return Artifact(
        type=type,
        uri=f"git:{blob}",
        digest=hashlib.sha256(content).hexdigest(),
        size=len(content),
        producer=producer,
        revision=revision,
    )


def read(mirror: Mirror, artifact: Artifact) -> bytes | None:
    """None when it is gone, or is not what was stored."""
    blob = artifact.uri.removeprefix("git:")
    if not is_object_id(blob):
        return None
    done = mirror.git.run("cat-file", "blob", blob, check=False)
    intact = done.returncode == 0 and hashlib.sha256(done.stdout).hexdigest() == artifact.digest
    return done.stdout if intact else None
