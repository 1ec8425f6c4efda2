import pytest

from workcore.adapters.runner.sandboxes.bubblewrap import Bubblewrap
from workcore.adapters.runner.sandboxes.container import Container
from workcore.adapters.runner.sandboxes.external import External
from workcore.adapters.runner.sandboxes.probe import try_promises
from workcore.adapters.runner.sandboxes.report import Claims, report
from workcore.adapters.runner.sandboxes.srt import Srt
from workcore.contracts.capabilities import Can
from workcore.providers.tools import Tools


def only(folder, **scripts):
    """Tools that find nothing but these shell scripts."""
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return Tools(folder, {"PATH": str(folder)})


def remedy_of(provider):
    assert {each.support for each in provider.capabilities} == {"unsupported"}
    return next(each.remedy for each in provider.capabilities if each.name == Can.WRITE_CONFINED)


@pytest.mark.parametrize(("kind", "name"), [(Bubblewrap, "bubblewrap"), (Srt, "srt"), (Container, "podman")])
async def test_a_missing_program_is_reported_with_what_installs_it(tmp_path, kind, name):
    assert remedy_of(await kind(only(tmp_path)).probe()) == f"workcore doctor --install {name}"


@pytest.mark.parametrize(
    "script", ["exit 1", "echo nonsense", "echo bubblewrap 0.12.0", r"printf '\377 1.0'"]
)
async def test_a_broken_program_supports_nothing(tmp_path, script):
    assert "--install" in remedy_of(await Bubblewrap(only(tmp_path, bwrap=script)).probe())


async def test_forbidden_user_namespaces_are_reported_with_the_setting(tmp_path):
    script = "echo bubblewrap 0.9.0; echo 'bwrap: setting up uid map: Permission denied' >&2"
    assert "sysctl" in remedy_of(await Bubblewrap(only(tmp_path, bwrap=script)).probe())


async def test_an_engine_without_the_image_is_asked_to_run_nothing(tmp_path):
    tools = only(tmp_path, docker=f'echo "$1" >> {tmp_path}/asked')
    assert "docker import" in remedy_of(await Container(tools).probe())
    assert (tmp_path / "asked").read_text() == "images\n"


async def test_the_probe_catches_a_sandbox_that_enforces_nothing(tools):
    found = await try_promises(External(tools), "none", ports=True, limits=True)
    # Its supervisor does end a daemon.
    assert [can for can, held in found.items() if held] == [Can.PROCESSES_CONTAINED]
    assert len(found) == 7


@pytest.mark.parametrize(("version", "supported"), [("1.2", 2), ("2.0", 1)])
async def test_an_untested_version_gets_only_what_the_probe_showed(version, supported):
    async def tell():
        return version

    async def trial():
        return {Can.NETWORK_NONE: True}

    offers = [Can.NETWORK_NONE, Can.NETWORK_OPEN]
    claims = Claims(name="some", tested="~=1.0", offers=offers, known=[Can.NETWORK_OPEN], repair="reinstall")
    found = (await report(claims, tell, trial)).capabilities
    assert [each.name for each in found if each.support == "exact"] == offers[:supported]
