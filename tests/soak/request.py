"""What a run is asked to do, and what the documented rules make of that. It uses none of Recruit's code."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Request:
    resume: str | None = None
    backfill: bool = False
    only: tuple = ()
    skip: tuple = ()
    rerun: tuple = ()
    redo: bool = False
    stale: bool = False

    @classmethod
    def draw_choice(cls, graph, dice):
        """One that redoes nothing."""
        name = dice.choice(graph.working or graph.planned)
        return dice.choice([cls(), cls(), cls(), cls(only=(name,)), cls(skip=(name,))])

    @classmethod
    def draw_redo(cls, graph, dice):
        """If it can, of a subsystem that another waits for."""
        if not graph.working:
            return cls(redo=True)
        waited_for = set().union(*map(graph.waits_for, graph.working))
        name = dice.choice([name for name in graph.working if name in waited_for] or graph.working)
        one_job = cls(rerun=(f"{name}/{dice.choice(graph.job_keys(name))}",))
        return dice.choice([cls(rerun=(name,)), one_job, cls(redo=True), cls(redo=True, only=(name,))])

    @property
    def names(self):
        """Of the options that it has."""
        return [name for name, value in vars(self).items() if value]

    @property
    def options(self):
        return {name: getattr(self, name) for name in self.names}

    @property
    def leaves_out(self):
        return bool(self.only or self.skip)

    def inheriting(self, earlier):
        """As a resume of a run that had the earlier request."""
        return replace(self, only=self.only or earlier.only, skip=self.skip or earlier.skip)

    def chosen(self, graph, among=None):
        """The subsystems that it works on."""
        waited_for = (graph.waits_for(name, among) for name in self.only)
        return set(self.only or graph.roles).union(*waited_for) - set(self.skip)

    def named(self, graph):
        """The jobs that it redoes for their own sake."""
        return self._rerun(graph) | graph.all_jobs((self.only or graph.planned) if self.redo else ())

    def dependants(self, graph, among=None):
        """The jobs that it redoes because they wait for those."""
        return graph.dependants(self._rerun(graph), among)

    def _rerun(self, graph):
        jobs = set()
        for name, _, shard in (target.partition("/") for target in self.rerun):
            jobs |= {(name, index) for index, key in enumerate(graph.job_keys(name)) if shard in ("", str(key))}
        return jobs
