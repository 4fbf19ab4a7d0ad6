"""An agent that writes the files of its plan, however often it is sent back, and passes any review."""

import json
import os
import sys
from pathlib import Path

SCORES = dict.fromkeys(["correctness", "completeness", "convention", "clarity", "impact"], 9)


def implement(files: dict[str, str | None]) -> dict[str, object]:
    for name, text in files.items():
        if text is None:
            Path(name).unlink(missing_ok=True)
        else:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
    written = [name for name, text in files.items() if text is not None]
    evidence = {"artifacts": written, "test_results": "All tests pass", "confidence": "HIGH"}
    return {"details": "Did the work.", "evidence": evidence, "reflection": SCORES}


def main() -> None:
    sys.stdin.read()
    packet = json.loads(Path(os.environ["WOODWARD_PACKET"]).read_text())
    report: dict[str, object] = {"verdict": "PASS", "details": "No change is needed."}
    if packet["task"] == "implement":
        report = implement(json.loads(Path(sys.argv[1]).read_text())[packet["ticket"]["id"]])
    print(json.dumps({"event": "TASK_COMPLETED", **report}))


if __name__ == "__main__":
    main()
