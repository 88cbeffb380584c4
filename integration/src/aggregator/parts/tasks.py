"""What one of the Map's children does. The first outcome to be recorded stands, so a task may be tried again."""

from dataclasses import replace
from typing import TYPE_CHECKING

from aggregator.columns import Columns
from aggregator.copies import transfers
from aggregator.delimited import Delimited
from aggregator.errors import TooMuchData
from aggregator.fast.reading import learn_columns
from aggregator.faults import Fault, Faults, or_fault
from aggregator.limits import AHEAD, Deadline
from aggregator.merge import copy_rows, fetched_ahead
from aggregator.parts import joining, spans
from aggregator.parts.records import (
    AnyTask,
    CopySteps,
    Crash,
    Item,
    Joined,
    JoinPieces,
    Outcome,
    Scratch,
    Surveyed,
    SurveyFiles,
    SurveyRange,
    Task,
    WritePart,
    Written,
)
from aggregator.table import TableWriter
from aggregator.uploads import uploading
from recruiter.parallel import in_parallel
from recruiter.store.bucket import Store

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client


def run_task(s3: "S3Client", item: Item, deadline: Deadline) -> None:
    """It raises what it has recorded, so that the console shows which child failed."""
    scratch = Scratch(store := Store(s3, item.bucket), item.run_id)
    if not (outcome := store.peek(item.key(scratch, "outcome"), Outcome)):
        try:
            own = _outcome(scratch, item, store.read(item.key(scratch, "task"), Task).root, deadline)
        except TooMuchData as refusal:
            own = Outcome(too_much=f"{item.what}: {refusal}")
        except Exception as error:
            store.overwrite(item.key(scratch, "crash"), Crash(message=f"{type(error).__name__}: {error}"))
            raise
        outcome = store.write_once(item.key(scratch, "outcome"), own)
        if own.written and own.written != outcome.written:
            own.written.parquet.abort(store)
    if outcome.too_much:
        raise TooMuchData(outcome.too_much)
    if outcome.faults and not (outcome.surveyed and outcome.surveyed.scan):  # whose line numbers are not yet known
        raise outcome.faults[0].error


def _outcome(scratch: Scratch, item: Item, task: AnyTask, deadline: Deadline) -> Outcome:
    match task:
        case CopySteps():
            faults = Faults()
            return Outcome(sent=list(transfers.send(scratch.store, task.steps, deadline, faults)), faults=faults.found)
        case SurveyFiles():
            return _survey_files(scratch.store.s3, task, deadline)
        case SurveyRange():
            return _survey_range(scratch.store.s3, task, deadline)
        case WritePart():
            return _write_part(scratch, task, scratch.piece_key(item.number), deadline)
        case JoinPieces():
            etags = in_parallel(lambda part: joining.send(scratch.store, task.upload, *part), task.parts.items())
            return Outcome(joined=Joined(key=task.upload.key, etags=list(etags)))


def _survey_files(s3: "S3Client", task: SurveyFiles, deadline: Deadline) -> Outcome:
    found = list(in_parallel(lambda file: or_fault(learn_columns, s3, file, deadline), task.files, AHEAD))
    members = [each for each in found if not isinstance(each, Fault)]
    return Outcome(surveyed=Surveyed(members=members), faults=[each for each in found if isinstance(each, Fault)])


def _survey_range(s3: "S3Client", task: SurveyRange, deadline: Deadline) -> Outcome:
    file, reader = task.file, task.reader
    delimiter = reader.delimiter if isinstance(reader, Delimited) and reader.plain else None
    scan = or_fault(spans.scan, s3, file, task.within, delimiter, deadline)
    if isinstance(scan, Fault):
        return Outcome(surveyed=Surveyed(members=[], within=task.within), faults=[scan])
    surveyed = Surveyed(members=[(file, reader)] if reader else [], within=task.within, scan=scan)
    if reader or scan.start is None or scan.start == scan.stop:
        return Outcome(surveyed=surveyed)
    span = replace(task.within, start=scan.start, stop=scan.stop or file.stored.size)
    member = or_fault(learn_columns, s3, span.of(file), deadline)
    if isinstance(member, Fault):
        return Outcome(surveyed=surveyed, faults=[member])
    return Outcome(surveyed=surveyed.changed(members=[(replace(member[0], stored=file.stored), member[1])]))


def _write_part(scratch: Scratch, task: WritePart, piece_key: str, deadline: Deadline) -> Outcome:
    store, sources, faults = scratch.store, [], []
    with uploading(store, deadline) as start:
        csv, parquet = start(piece_key), start(scratch.parquet_key(task.table, task.part))
        with TableWriter(csv, parquet, Columns(task.columns)) as writer:
            if task.part == 0:
                writer.write_header()
            members = fetched_ahead(store, (piece.member for piece in task.pieces))
            for piece, member in zip(task.pieces, members, strict=True):
                copied = or_fault(copy_rows, store, member, writer, deadline)
                if isinstance(copied, Fault):
                    faults.append(copied.further_down(piece.span.lines_above if piece.span else 0))
                else:
                    sources.append(copied)
        written = Written(
            table=task.table,
            piece_key=piece_key,
            piece_bytes=csv.size,
            parquet=parquet.finish(),
            sources=sources,
        )
        csv.finish().complete(store)
    return Outcome(written=written, faults=faults)
