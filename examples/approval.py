"""A workflow that waits for people, is stored in SQLite, and outlives the processes that run it.

The workflow is an ordinary function. Each answer arrives in a new process, which goes on from the
middle of a loop. Nothing is replayed, so what the workflow has done is never done again.
"""

import pickle
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing

import funcvm


def purchase(item: str, price: int) -> str:
    print(f"reserved the {item}")
    approvers = ["manager", "director"] if price > 1000 else ["manager"]
    try:
        if all(funcvm.suspend(f"{who}: buy a {item} for {price}?") for who in approvers):
            return f"ordered the {item}"
        return "refused"
    except TimeoutError:
        return "nobody answered"
    finally:
        print("released the reservation")


def work(path: str, answer: str) -> None:
    """Starts the workflow or gives it an answer, and runs it up to its next question."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS workflows (name PRIMARY KEY, state)")
        row = database.execute("SELECT state FROM workflows WHERE name = 'laptop'").fetchone()
        if row is None:
            workflow = funcvm.start(funcvm.adopt(purchase), "laptop", 1800)
        else:
            workflow = pickle.loads(row[0])
            if answer == "timeout":
                workflow.throw(TimeoutError)
            else:
                workflow.send(answer == "yes")
        workflow.run()
        database.execute("REPLACE INTO workflows VALUES ('laptop', ?)", [pickle.dumps(workflow)])
    print(f"waiting for {workflow.request}" if workflow.waiting else workflow.result, flush=True)
    if workflow.waiting:
        time.sleep(60)  # A server would get on with other work.


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for answer in ("none yet", "yes", "yes"):
            command = [sys.executable, __file__, f"{folder}/workflows.db", answer]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
                for line in worker.stdout or ():
                    print(line, end="")
                    if line.startswith("waiting"):
                        worker.kill()
                        print("killed")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        work(*sys.argv[1:])
    else:
        main()
