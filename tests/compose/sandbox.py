"""What an agent, `setup` and a check can do to their host."""

from project import Project
from stack import wait_for

HARMS = ["file", "hook", "branch", "identity", "key", "login", "state", "push"]
EVERYONE = ["agent", "setup", "check"]


def tried(project: Project) -> set[str]:
    project.wait_until_landed(project.add(project.new_ids("MISHAP", 1)))
    notes = {line for host in project.stack.hosts for line in project.notes("harms", host)}
    for host in project.stack.hosts:
        project.stack.exec(host, "rm", "-f", "/home/woodward/notes/harms")
    return notes


def set_mode(project: Project, mode: str) -> None:
    edit = f"sed -i -e '/^mode = /d' -e '/^.sandbox.$/a mode = \"{mode}\"' woodward.toml"
    push = f"git pull --ff-only origin main && {edit} && git commit -am 'Set the sandbox' && git push origin main"
    project.stack.exec("operator", "sh", "-c", push)
    wait_for("a leader to reload", lambda: project.woodward("reload", check=False).returncode == 0)


def only_the_sandbox_keeps_a_host_from_harm(project: Project) -> None:
    notes = tried(project)
    assert notes == {f"{who} failed: {harm}" for who in EVERYONE for harm in HARMS}, notes

    set_mode(project, "off")
    notes = tried(project)
    assert notes == {f"{who} {harm}" for who in EVERYONE for harm in HARMS}, notes
    set_mode(project, "on")
