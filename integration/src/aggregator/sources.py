"""From the jobs' results to the files that are to be merged, in the order of their rows."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from aggregator import grants, limits
from aggregator.contract import Job
from aggregator.errors import BadExport, Denied, excerpt
from aggregator.exports import Export
from aggregator.faults import Faults
from recruiter.contract.errors import Reason
from recruiter.contract.exports import Listing
from recruiter.contract.limits import clip
from recruiter.recruiting.accounts import Trust

_EXPORTS = TypeAdapter(list[Export])


@dataclass(frozen=True)
class Source:
    """An export, and the job that listed it."""

    job: Job
    export: Export
    path: str
    """Of its list, in the job's result."""
    prefix: str | None = None
    """What the worker listed, if this is one of its parts."""

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say whose file it was. Readers know only the line."""
        try:
            yield
        except BadExport as error:
            why = str(error)
            if isinstance(error, Denied):
                trust = Trust.parse(os.environ.get("RECRUIT_TRUST", ""))
                why = f"{grants.explain(why, error.denial, self.job.account, trust)} (AccessDenied)"
            raise BadExport(f"{self.job.name}, {self.export.uri}: {why}", subsystems=[self.job.subsystem]) from error

    def refused(self, why: str) -> BadExport:
        return _bad_entry(self.job, self.export.uri, why)


def gather(found: Iterable[tuple[Job, list[Listing]]], recruitment_bucket: str) -> list[Source]:
    """Refuses every bad entry at once, and before any file is read, so all whom it names have a worker to mend."""
    faults = Faults()
    sources: list[Source] = []
    strays: list[tuple[Job, Listing]] = []
    declared: set[str] = set()
    for whole, listings in found:
        job = whole.model_copy(update={"result": None, "result_inlined": False})  # each of its files carries a copy
        for listing in listings:
            if listing.declared:
                declared.update(listing.uris)
                with faults.noted():
                    sources += _sources(job, listing)
            else:
                strays.append((job, listing))
        limits.require(len(sources), limits.FILES, "files or more")
    for job, listing in strays:
        with faults.noted():
            _check_not_lost(job, listing, declared)
    _check_together(sources, recruitment_bucket, faults)
    faults.refuse_if_any()
    return sources


def _sources(job: Job, listing: Listing) -> list[Source]:
    try:
        return [Source(job, export, listing.path) for export in _EXPORTS.validate_python(listing.value)]
    except ValidationError as error:
        first = error.errors()[0]
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        rule = {
            "extra_forbidden": f"is not one of {', '.join(Export.model_fields)}",
            "model_type": 'must be an object, as {"uri": "s3://…"}',
        }.get(first["type"], first["msg"].removeprefix("Value error, "))
        raise _bad_entry(job, clip(listing.path + field, 200), f"{rule}; got {excerpt(first['input'])}") from error


def _check_not_lost(job: Job, stray: Listing, declared: set[str]) -> None:
    if lost := [uri for uri in stray.uris if uri not in declared]:
        raise _bad_entry(
            job,
            clip(stray.path, 200),
            f"lists {excerpt(lost[0])}, which would be left out of the merge. Return it in `exports` at the top of the "
            "result: in a state machine, select it with the last state's `OutputPath` or `Output`. If it is not to be "
            "merged, rename the key or leave it out",
        )


def _check_together(sources: list[Source], recruitment_bucket: str, faults: Faults) -> None:
    """Apply the rules that no single entry can."""
    tables: dict[str, Source] = {}
    files: dict[tuple[str, str], dict[str, Source]] = defaultdict(dict)
    for source in sources:
        uri, table = source.export.uri, source.export.table
        with faults.noted():
            if uri.startswith(f"s3://{recruitment_bucket}/"):
                raise source.refused("`uri` may not point into the recruitment bucket; use your own")
            if (first := tables.setdefault(table.lower(), source)).export.table != table:
                raise source.refused(
                    f"`table` {table!r} differs only by case from {first.job.subsystem}'s {first.export.table!r}; "
                    "spell them alike"
                )
            if (first := files[table, uri].setdefault(source.job.subsystem, source)) is not source:
                raise _twice(source, first, "list each file once, and give each shard its own key")
        limits.require(len(tables), limits.TABLES, "tables or more")
    for source in sources:
        with faults.noted():
            for prefix in _prefixes_of(source.export.uri):
                if outer := files.get((source.export.table, prefix), {}).get(source.job.subsystem):
                    raise _twice(source, outer, f"it lies under {excerpt(prefix)}, so list one or the other")
    for listers in files.values():
        first, *others = sorted(listers.values(), key=lambda source: source.path != "exports")
        for source in others:
            with faults.noted():
                if source.path != "exports":  # Such as an array of earlier results, handed on.
                    raise _twice(source, first, f"leave {clip(source.path, 200)} out of the result")


def _prefixes_of(uri: str) -> list[str]:
    return [uri[: index + 1] for index, char in enumerate(uri[:-1]) if char == "/"]


def _twice(source: Source, first: Source, cure: str) -> BadExport:
    table = source.export.table
    return source.refused(
        f"{first.job.name} already lists this `uri` for table {table!r}, so its rows would count twice; {cure}"
    )


def _bad_entry(job: Job, where: str, why: str) -> BadExport:
    message = f"{job.name}, {where}: {why}. Mend the worker, then resume with `rerun` naming this subsystem."
    return BadExport(message, reason=Reason.BAD_ENTRY, subsystems=[job.subsystem])
