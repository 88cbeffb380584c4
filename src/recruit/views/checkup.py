"""`recruit doctor`: who is listening, and each problem with its cure."""

from recruit.operate.doctor import Checkup
from recruit.views import digest
from recruit.views.terminal import say, show, table, text


def show_checkup(checkup: Checkup) -> None:
    if not checkup.listeners:
        say(f"Nobody is listening to {checkup.recruiter}. Add a subsystem: recruit new --help")
        return
    grid = table("Subsystem", "Health", "Type", "Worker")
    for listener in checkup.listeners:
        problems = len(listener.findings)
        health = text(digest.count(problems, "problem"), "red") if problems else text("ok", "green")
        worker = listener.arn.split(":", 5)[-1] if listener.arn else "not known until it applies"
        grid.add_row(text(listener.name), health, text(listener.job_type or ""), text(worker))
    show(grid)
    for listener in checkup.listeners:
        for finding in listener.findings:
            say()
            say(text(f"{listener.name}: ", "bold"), text(finding.problem, "red"))
            say(f"  Cure: {finding.cure}")
