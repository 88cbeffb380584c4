"""The sandbox's emulator, made unreliable. Only runs whose id begins with `soak-` are affected.

Each fault is drawn from the run's id, what is being done and how often it was tried. So a seed repeats its faults,
though not their timing. Each is noted in faults.log.
"""

import contextvars
import json
import os
import random
import re
import threading
import time
from collections import Counter
from pathlib import Path

import psutil
from ministack.core import lambda_runtime
from ministack.services import s3, sns, sqs
from ministack.services import stepfunctions as sfn

from recruit.local import corrections, emulator
from recruit.local.corrections.registry import wrap

RUN_ID = re.compile(r"soak-\d+-\d+")
DELIVERIES = {"lost": 0.01, "late": 0.03, "doubled": 0.08}
ORDERS = {"lost": 0.04, "late": 0.08, "doubled": 0.15}
CHILDREN = {"doubled": 0.05}
INVOCATIONS = {"throttled": 0.05, "reply lost": 0.015}
READS = {"503": 0.02}
WRITES = {"503": 0.03, "409": 0.04, "reply lost": 0.03}
CRASHES = {"crash before": 0.004, "crash after": 0.004}
RARE_RECORDS = 5  # times as many crashes around a record that a run writes only once

_tries, _lock = Counter(), threading.Lock()


def draw(kind, chances, about, detail=""):
    if not RUN_ID.search(about):
        return None
    with _lock:
        _tries[kind, about] += 1
        roll = random.Random(f"{kind} {about} {_tries[kind, about]}").random()
        for fault, chance in chances.items():
            if (roll := roll - chance) < 0:
                with Path("faults.log").open("a") as log:
                    log.write(json.dumps([f"{kind} {fault}", detail, about]) + "\n")
                return fault
    return None


def deliver(kind, chances, about, send):
    """`send` is told whether it is a second copy."""
    fault = draw(kind, chances, about)
    if fault in (None, "doubled"):
        later = threading.Timer(random.Random(about).uniform(0, 2), contextvars.copy_context().run, (send, True))
        if fault:
            later.start()
        send(False)
    elif fault == "late":
        threading.Timer(random.Random(about).uniform(1, 16), contextvars.copy_context().run, (send, False)).start()


def recruitment(stock, endpoint, envelope, *rest):
    about = f"{RUN_ID.findall(envelope)[:1]} {endpoint.rpartition('_')[2]}"
    deliver("SNS", DELIVERIES, about, lambda _copy: stock(endpoint, envelope, *rest))


def order(stock, message, url):
    def send(copy):
        stock(
            message | dict.fromkeys(("MessageGroupId", "MessageDeduplicationId"), os.urandom(8).hex())
            if copy
            else message,
            url,
        )

    deliver("SQS", ORDERS, json.loads(message["MessageBody"])["pickup_key"].partition(".fifo/")[2], send)
    return {"MessageId": os.urandom(8).hex()}


def children(stock, reader, state, context):
    """Now and then a job gets a second child execution, after all the others."""
    items = stock(reader, state, context)
    return items + [item for item in items if draw("Map child", CHILDREN, f"{state['jobs_key']} {item}")]


def invocation(stock, function, event):
    subject = event.get("ticket", event)
    about = " ".join(str(part) for part in (event.get("step"), *map(subject.get, ("run_id", "subsystem", "shard"))))
    fault = None if "MachineStep" in function else draw("Lambda", INVOCATIONS, about, event.get("step", "worker"))
    if fault == "throttled":
        raise sfn._ExecutionError("Lambda.TooManyRequestsException", "Rate Exceeded.")
    if fault == "reply lost":  # The function runs on, and nobody hears of it.
        threading.Thread(target=contextvars.copy_context().run, args=(unheard, stock, function, event)).start()
        time.sleep(random.Random(about).uniform(0, 0.5))
        raise sfn._ExecutionError("Lambda.ServiceException", "Service Exception (Status Code: 500)")
    return stock(function, event)


def unheard(stock, function, event):
    try:
        stock(function, event)
    except sfn._ExecutionError:
        return


async def request(stock, method, path, headers, *rest, **options):
    """Only what Recruit's own functions and agents ask of the recruitment bucket."""
    agent = headers.get("user-agent", "")
    caller = re.search(r"app/(recruit|agent)-(\d+)", agent)
    key = path.lstrip("/").partition("/")[2]
    if not caller or key.startswith("exports/"):
        return await stock(method, path, headers, *rest, **options)
    record = record_kind(key)
    chances = (
        READS if method != "PUT" else {k: v for k, v in WRITES.items() if k != "409" or "if-none-match" in headers}
    )
    if method == "PUT" and caller[1] == "recruit":
        weight = 1 if record in ("start", "outcome", "results") else RARE_RECORDS
        chances = chances | {fault: chance * weight for fault, chance in CRASHES.items()}
    fault = draw("S3", chances, f"{method} {re.sub(r'index/[0-9]+|recruit_[^_]+_', '', key)}", record)

    if fault in (None, "reply lost", "crash after"):
        reply = await stock(method, path, headers, *rest, **options)
    if fault and fault.startswith("crash"):
        crash(int(caller[2]))
    if fault == "409":
        return s3._error("ConditionalRequestConflict", "A conflicting operation is in progress", 409)
    if fault == "503":
        return s3._error("SlowDown", "Please reduce your request rate", 503)
    return s3._error("InternalError", "We encountered an internal error", 500) if fault else reply


def crash(pid):
    """Only ever one of this emulator's own function processes."""
    for function in psutil.Process().children():
        if function.pid == pid:
            function.kill()


def record_kind(key):
    top, name = key.partition("/")[0], key.split("/")[-1].removesuffix(".json").rpartition(".")[2]
    return f"stage {name}" if "/stages/" in key else name if top in ("runs", "commands") else top


def sign_requests(stock, runtime):
    """Recruit's functions, unlike the rig's, put their process id in the User-Agent."""
    binary, script = stock(runtime)
    prelude = "import os\nif 'RIG' not in os.environ: os.environ['AWS_SDK_UA_APP_ID'] = f'recruit-{os.getpid()}'\n"
    return binary, prelude + script


if __name__ == "__main__":
    corrections.apply()
    wrap(sns, "_deliver_to_lambda", recruitment)
    wrap(sqs, "_act_send_message", order)
    wrap(sfn, "_read_map_items", children)
    wrap(sfn, "_call_lambda", invocation)
    wrap(s3, "handle_request", request)
    wrap(lambda_runtime, "_detect_runtime_binary", sign_requests)
    emulator.serve()
