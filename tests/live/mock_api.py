#!/usr/bin/env python3
"""A scripted stand-in for the Anthropic Messages API, on a free loopback port, which it prints.

usage: mock_api.py SCRIPT LOG

Every request is appended to LOG. SCRIPT is read again for each, and is a list of rules:

    {"match": "text", "steps": [STEP, ...]}

A rule applies when its text is in the newest user message that any rule matches; the replies since then
count off its steps. With "in": "system" it is looked for in the system prompt instead, and wins.
A STEP has any of `text`, `tools` (a list of {"name", "input"}) and `delay` (seconds). The default is "OK".
"""
import itertools
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCRIPT, LOG = sys.argv[1:]
COUNTER = itertools.count(1)
LOG_LOCK = threading.Lock()


def new_id(prefix):
    return f"{prefix}_mock{int(time.time()) % 10**6:06d}{next(COUNTER):06d}"


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(b.get("text", "") for b in content or [] if b.get("type") == "text")


def pick_step(rules, body):
    for rule in rules:
        if "in" in rule and rule["match"] in json.dumps(body.get(rule["in"])):
            return rule["steps"][0]
    replies = 0
    for message in reversed(body.get("messages", [])):
        if message["role"] == "assistant":
            replies += 1
            continue
        text = text_of(message["content"])
        hits = [r for r in rules if "in" not in r and r["match"] in text]
        if hits:
            steps = max(hits, key=lambda r: text.rfind(r["match"]))["steps"]
            return steps[replies] if replies < len(steps) else {"text": "OK"}
    return {"text": "OK"}


def blocks_of(step):
    blocks = []
    if "text" in step:
        blocks.append({"type": "text", "text": step["text"]})
    for tool in step.get("tools", []):
        blocks.append({"type": "tool_use", "id": new_id("toolu"), **tool})
    return blocks


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass

    def record(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        now = time.time()
        try:
            body = json.loads(raw)
        except ValueError:
            body = {}
        entry = {"t": now, "method": self.command, "path": self.path, "bytes": len(raw),
                 "headers": dict(self.headers), "body": body}
        with LOG_LOCK, open(LOG, "a") as log:
            log.write(json.dumps(entry) + "\n")
        return body

    def send_json(self, status, payload):
        data = json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data),
                            "request-id": new_id("req")}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def event(self, kind, **fields):
        data = f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_GET(self):
        self.record()
        self.send_json(404, {})

    do_HEAD = do_GET

    def do_POST(self):
        body = self.record()
        path = self.path.split("?")[0]
        if path.endswith("/count_tokens"):
            return self.send_json(200, {"input_tokens": len(json.dumps(body)) // 4})
        if path.endswith("/responses"):
            return self.respond()
        if not path.endswith("/v1/messages"):
            return self.send_json(404, {})
        try:
            with open(SCRIPT) as f:
                rules = json.load(f)
        except (OSError, TypeError):
            rules = []
        step = pick_step(rules, body)
        time.sleep(step.get("delay", 0))
        blocks = blocks_of(step)
        stop = "tool_use" if step.get("tools") else "end_turn"
        usage = {"input_tokens": len(json.dumps(body)) // 4,
                 "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0,
                 "output_tokens": max(1, len(json.dumps(blocks)) // 4)}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": body.get("model"),
                   "content": blocks, "stop_reason": stop, "stop_sequence": None, "usage": usage}
        if body.get("stream"):
            return self.stream(message)
        self.send_json(200, message)

    def begin_stream(self):
        self.send_response(200)
        for name, value in {"content-type": "text/event-stream", "transfer-encoding": "chunked",
                            "request-id": new_id("req")}.items():
            self.send_header(name, value)
        self.end_headers()

    def respond(self):
        """OpenAI's Responses API, as far as Codex needs it. The answer is always the same."""
        self.begin_stream()
        response = {"id": new_id("resp")}
        item = {"type": "message", "id": new_id("msg"), "role": "assistant",
                "content": [{"type": "output_text", "text": "Codex has answered."}]}
        self.event("response.created", response=response)
        self.event("response.output_item.done", item=item)
        self.event("response.completed", response=response)
        self.wfile.write(b"0\r\n\r\n")

    def stream(self, message):
        self.begin_stream()
        self.event("message_start", message={**message, "content": [], "stop_reason": None,
                                             "usage": {**message["usage"], "output_tokens": 1}})
        for index, block in enumerate(message["content"]):
            if block["type"] == "tool_use":
                start, kind, field = {**block, "input": {}}, "input_json_delta", "partial_json"
                whole = json.dumps(block["input"])
            else:
                field = block["type"]
                start, kind, whole = {"type": field, field: ""}, f"{field}_delta", block[field]
            self.event("content_block_start", index=index, content_block=start)
            for at in range(0, len(whole), 24):
                self.event("content_block_delta", index=index, delta={"type": kind, field: whole[at:at + 24]})
            self.event("content_block_stop", index=index)
        self.event("message_delta", delta={"stop_reason": message["stop_reason"], "stop_sequence": None},
                   usage={"output_tokens": message["usage"]["output_tokens"]})
        self.event("message_stop")
        self.wfile.write(b"0\r\n\r\n")


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
