# SPDX-License-Identifier: GPL-2.0
"""Read a timeline with the trace engine of Chromium's developer tools."""

import itertools
import json
import os
import subprocess

PAGE = "devtools://devtools/bundled/devtools_app.html"
IMPORT = """(async text => {
    const trace = await import("devtools://devtools/bundled/models/trace/trace.js");
    const model = trace.TraceModel.Model.createWithAllHandlers();
    await model.parse(JSON.parse(text).traceEvents);
    const walk = (nodes, caller) => [...nodes].flatMap(({entry, children}) => [
        [entry.name, caller, entry.ts * 1e3, (entry.ts + entry.dur) * 1e3],
        ...walk(children, entry.name)]);
    return [...model.parsedTrace(0).data.Renderer.processes.values()].flatMap(
        process => [...process.threads].flatMap(
            ([tid, thread]) => walk(thread.tree.roots).map(call => [tid, thread.name, ...call])));
})"""


def read(text, profile):
    """The thread's ID and name, function, caller, start and end of each call."""
    with subprocess.Popen([
            "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", "chromium",
            "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            f"--user-data-dir={profile}", "--remote-debugging-pipe",
            *["--no-sandbox"] * (os.geteuid() == 0)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as browser:
        numbers = itertools.count(1)

        def call(method, session=None, **parameters):
            number = next(numbers)
            browser.stdin.write(json.dumps({"id": number, "method": method, "params": parameters,
                                            **({"sessionId": session} if session else {})}) + "\0")
            browser.stdin.flush()
            while True:
                reply = json.loads("".join(iter(lambda: browser.stdout.read(1) or "\0", "\0")))
                if reply.get("id") == number:
                    return reply["result"]

        try:
            target = call("Target.createTarget", url="about:blank")["targetId"]
            session = call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
            call("Page.navigate", session, url=PAGE)
            result = call("Runtime.evaluate", session, expression=f"{IMPORT}({json.dumps(text)})",
                          awaitPromise=True, returnByValue=True)
        finally:
            browser.kill()
    assert "exceptionDetails" not in result, result
    return result["result"]["value"]
