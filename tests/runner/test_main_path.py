from tests.runner.rig import agent, check, saved
from workcore.contracts.events import AttemptStarted
from workcore.contracts.handoff import Memory
from workcore.contracts.queries import Audit, ReadDiff, ReadLog
from workcore.testing.agent import script as s
from workcore.testing.repositories import git


async def test_a_work_is_planned_made_checked_delivered_and_cleaned_up(rig):
    work = rig.work()
    plan = await work.run(agent(s.say("1. Round half up."), s.verdict("pass", "planned"), role="plan"))
    assert (plan.outcome, plan.changed) == ("passed", False), plan.reason
    assert await work.text(plan, "plan") == "1. Round half up."

    memory = Memory(plan=next(each for each in plan.artifacts if each.type == "plan"))
    fix = (
        s.write("total.py", "round half up\n"),
        s.usage(10, 5, usd=0.25),
        s.echo(),
        s.verdict("pass", "fixed"),
    )
    made = await work.run(agent(*fix, memory=memory))
    assert (made.outcome, made.changed, made.claim.summary) == ("passed", True, "fixed")
    assert (made.usage.tokens, made.usage.usd, made.session.workspace) == (15, 0.25, str(work.folder))
    assert saved(made, "total.py") == "round half up"
    prompt = await work.text(made, "report")
    assert all(each in prompt for each in ("Role: execute", "Fix the rounding", "1. Round half up."))
    assert (await work.first(AttemptStarted, attempt="2")).base == git(rig.repository, "rev-parse", "HEAD")

    checked = await work.run(check("grep half total.py"))
    assert (checked.outcome, checked.exit_code, checked.checkpoint) == ("passed", 0, made.checkpoint)
    assert await work.log(checked.attempt) == "round half up\n"
    diff = ReadDiff(project="shop", base=made.checkpoint.base, head=made.checkpoint.commit)
    assert "+round half up" in await rig.read(diff)

    delivered = await work.deliver()
    assert git(rig.repository, "rev-parse", "workcore/fix") == delivered.commit
    assert git(rig.repository, "rev-parse", "workcore/fix^{tree}") == made.checkpoint.tree
    audit = await rig.ask(Audit(site=work.site, artifacts=made.artifacts))
    assert (audit.branch_tip, audit.damaged) == (delivered.commit, [])

    cleaned = await work.clean("workspace", "logs", "checkpoints")
    assert set(cleaned.removed) == {"workspace", "logs", "checkpoints"}, cleaned.reason
    assert not any(
        each.exists() for each in (work.folder, rig.folders.homes(work.id), rig.folders.logs(work.id))
    )
    assert "retention" in (await rig.ask(ReadLog(workid=str(work.id), attempt="2"))).problem
    assert not git(made.checkpoint.mirror, "for-each-ref", made.checkpoint.ref)
