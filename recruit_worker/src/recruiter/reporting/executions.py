"""A run as Step Functions sees it, which is all there is to say of one that ended without a report."""

from pydantic import AwareDatetime, Field

from recruiter.contract import Model, Report
from recruiter.contract.errors import RunError, failure


class Execution(Model):
    """From DescribeExecution, or from the detail of a `Step Functions Execution Status Change`."""

    run_id: str = Field(alias="name")
    execution_arn: str = Field(alias="executionArn")
    status: str
    started_at: AwareDatetime = Field(alias="startDate")
    ended_at: AwareDatetime | None = Field(default=None, alias="stopDate")
    error: str | None = None
    cause: str | None = None

    @property
    def running(self) -> bool:
        return self.status == "RUNNING"

    def explain(self, stopped: Report) -> Report:
        """An execution that left no report was not always stopped by somebody."""
        if self.status == "ABORTED":
            return stopped
        named = RunError(self.error) if self.error in list(RunError) else RunError.CRASHED
        kind = RunError.TIMED_OUT if self.status == "TIMED_OUT" else named
        message = ": ".join(words for words in (self.error, self.cause) if words and words != kind)
        return stopped.changed(status="failed", error=failure(kind, message))

    def unrecorded(self) -> Report:
        """The report of a run that has no record in the bucket, or none yet."""
        bare = Report(
            run_id=self.run_id, status="running", input={}, started_at=self.started_at, ended_at=self.ended_at
        )
        return bare if self.running else self.explain(bare.changed(status="stopped"))
