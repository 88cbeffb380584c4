"""A seed's random graph, and what the documented rules make of it. It uses none of Recruit's code."""

from dataclasses import dataclass

PUPPETS = "abcd"
DECLINER, STRANGER = "first", "nobody"  # a real entry_worker of stage 1, and a name that is not subscribed
SUBSCRIBERS = {*PUPPETS, DECLINER}
PATIENT_SECONDS = 30
STANDING_OPTIONS = {"deadline_seconds": 12, "max_concurrency": 3, "tolerate": 0}  # all that a backfill's runs get


@dataclass(frozen=True)
class Graph:
    roles: dict
    """Each puppet's, after those that it needs."""
    options: dict

    @classmethod
    def draw(cls, rig, dice):
        roles, stages = {}, dice.choice([1, 1, 2, 3])
        for name in dice.sample(PUPPETS, len(PUPPETS)):
            stage = dice.randint(1, stages)
            if roles and dice.random() < 0.15:
                roles[name] = {"answer": {"apply": False, "stage": stage}, "act": {}}
                continue
            needs = [need + "?" * (dice.random() < 0.4) for need in roles if dice.random() < 0.3]
            needs += [f"{need}?" for need in (DECLINER, STRANGER) if dice.random() < 0.05]
            roles[name] = _draw_role(rig.of(name), dice, stage=stage, needs=needs)
        tolerate = dice.choice([0, 0, 0, 1, 2, dice.sample(PUPPETS, 2)])
        places = dice.choice([1, 2, 2, 3, 3, 4, 6])
        return cls(roles, STANDING_OPTIONS | {"max_concurrency": places, "tolerate": tolerate})

    @property
    def mended(self):
        """The roles once they are mended: nothing fails of itself, and no machine is short of time."""
        return {
            name: {
                "answer": role["answer"] | {"timeout_seconds": PATIENT_SECONDS}
                if role["act"].get("late")
                else role["answer"],
                "act": role["act"] | {"fail": {}},
            }
            for name, role in self.roles.items()
        }

    def terms(self, name):
        return self.roles[name]["answer"] if name in self.roles else {"apply": False, "stage": 1}

    def declines(self, name):
        """By its own choice, or by that of one which it cannot do without."""
        terms = self.terms(name)
        return "arn" not in terms or any(self.declines(need) for need in terms["needs"] if not need.endswith("?"))

    @property
    def planned(self):
        """Each after all that it waits for."""
        return sorted((name for name in self.roles if not self.declines(name)), key=self.stage)

    def needs(self, name):
        return [need.removesuffix("?") for need in self.terms(name).get("needs", [])]

    def stage(self, name):
        return max([self.terms(name)["stage"], *map(self.stage, self.needs(name))])

    def keys(self, name):
        """Of each shard, None if it has none."""
        shards = self.terms(name)["shards"]
        return [None] * shards if isinstance(shards, int) else [s["key"] if isinstance(s, dict) else s for s in shards]

    def jobs(self, name):
        return [(name, shard) for shard in range(len(self.keys(name)))]

    @property
    def working(self):
        """Those that have jobs."""
        return [name for name in self.planned if self.jobs(name)]

    def all_jobs(self, names):
        return {job for name in names if name in self.planned for job in self.jobs(name)}

    def inputs(self, name, among=None):
        """Those that it waits for directly."""
        needs = self.needs(name)
        return {
            other
            for other in among or self.planned
            if (other in needs if needs else self.stage(other) < self.stage(name))
        }

    def waits_for(self, name, among=None):
        """Directly or not."""
        direct = self.inputs(name, among)
        return direct.union(*(self.waits_for(other, among) for other in direct))

    def follows(self, name):
        """Those that end before it starts. One between them that has jobs may have finished in an earlier run."""
        direct = self.inputs(name)
        return direct.union(*(self.follows(other) for other in direct if not self.jobs(other)))

    @property
    def applicants(self):
        """Even those that then decline by their needs."""
        return [name for name in self.roles if "arn" in self.terms(name)]

    def sources(self, name):
        """Whose results its `previous` holds, or None if it has no `previous`."""
        if needs := self.needs(name):
            return {need for need in needs if need in self.planned}
        lower = [self.stage(other) for other in SUBSCRIBERS if self.stage(other) < self.stage(name)]
        return {other for other in self.planned if self.stage(other) == max(lower)} if lower else None

    def free(self, succeeded, silent, excused, absent, skipped):
        """Those that depend on no failure, if all but the `succeeded` jobs fail.

        The failures of the `excused` hold back no stage. The `absent` count as failures of stage 1.
        The `skipped` do nothing, and hold back the later stages if they are the whole of their own.
        """
        free, delivered, failures = set(), set(), {1: list(absent)}
        for name in self.planned:
            stage, needs = self.stage(name), self.needs(name)
            if needs:
                ready = all(
                    need in delivered if need in self.planned else not self._unheard(need, silent) for need in needs
                )
            else:
                ready = all(self._tolerated(names) for lower, names in failures.items() if lower < stage)
                ready = ready and not any(self._is_left_out(lower, skipped - delivered) for lower in range(stage))
            lacking = [job for job in self.jobs(name) if job not in succeeded]
            if self.jobs(name) and not lacking:
                delivered.add(name)
            if not ready or name in silent | skipped:
                continue
            free.add(name)
            discards = self.terms(name)["on_failure"] == "discard"
            if not lacking or (discards and len(lacking) < len(self.jobs(name))):
                delivered.add(name)
            if not (discards or name in excused):
                failures.setdefault(stage, []).extend([name] * len(lacking))
        return free

    def _is_left_out(self, stage, skipped):
        own = {name for name in self.working if self.stage(name) == stage}
        return bool(own) and own <= skipped

    def _unheard(self, name, silent):
        return name in silent or any(self._unheard(need, silent) for need in self.needs(name))

    def _tolerated(self, names):
        tolerate = self.options["tolerate"]
        return set(names) <= set(tolerate) if isinstance(tolerate, list) else len(names) <= tolerate


def _draw_role(rig, dice, **place):
    count = dice.choice([0, 1, 1, 1, 1, 2, 2, 3, 4])
    keys = [dice.choice([key, {"key": key, "params": {"size": 1}}]) for key in ("acme", "b/c", "Zoë", "7")[:count]]
    script = place | {
        "shards": keys if dice.random() < 0.3 else count,
        "max_concurrency": dice.choice([None, 1, 1, 2]),
        "max_attempts": dice.randint(1, 3),
        "on_failure": dice.choice(["stop", "stop", "stop", "discard"]),
        "timeout_seconds": PATIENT_SECONDS,
        "sleep": dice.choice([0, 0, 1, 1, 2]),
        "fail": {shard: dice.randint(1, 3) for shard in range(count) if dice.random() < 0.1},
    }
    kind = dice.choice(["function", "function", "machine", "command"])
    if kind == "command":  # That is also how long its agent may be silent.
        script["timeout_seconds"] = 10
    elif kind == "machine" and count <= 2 and dice.random() < 0.6:
        script["step_sleep"] = 5
        if dice.random() < 0.6:
            script |= {"late": True, "timeout_seconds": 1, "max_attempts": 2}
    elif kind == "function":
        script["keeps"] = dice.random() < 0.5
    return getattr(rig, kind)(**script)
