#!/usr/bin/env python3
"""A scripted stand-in for the APIs of Anthropic, OpenAI and Google, on a free loopback port, which it prints.

usage: mock_api.py SCRIPT LOG

Every request is appended to LOG. SCRIPT is read again for each, and is a list of rules:

    {"match": "text", "steps": [STEP, ...]}

A rule applies when its text is in the newest user message that any rule matches; the replies since then
count off its steps. With "in": "system" it is looked for in the system prompt instead, and wins.
A STEP has any of `text`, `tools` (a list of {"name", "input"}) and `delay` (seconds). The default is "OK".
It may have `shell` too, a command that is run by whichever tool the CLI has for that.
One with `status`, `error` and perhaps `headers` is refused with those.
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
    return "\n".join(block.get("text", "") for block in content or [])


def exchange_of(body):
    """Each message of any API's request, as its text or as None for a reply."""
    exchange = []
    for message in body.get("messages") or body.get("contents") or body.get("input") or []:
        is_reply = message.get("role") in ("assistant", "model") or message.get("type") == "function_call"
        if not is_reply:
            exchange.append(text_of(message.get("content") or message.get("parts")))
        # The Responses API has an item for each part of one reply.
        elif exchange[-1:] != [None]:
            exchange.append(None)
    return exchange


def pick_step(body):
    try:
        with open(SCRIPT) as script:
            rules = json.load(script)
    except OSError:
        rules = []
    for rule in rules:
        if "in" in rule and rule["match"] in json.dumps(body.get(rule["in"])):
            return rule["steps"][0]
    replies = 0
    for text in reversed(exchange_of(body)):
        if text is None:
            replies += 1
            continue
        # Memory that a hook has added quotes earlier prompts.
        text = text.split("<hook_context>")[0]
        hits = [rule for rule in rules if "in" not in rule and rule["match"] in text]
        if hits:
            steps = max(hits, key=lambda rule: text.rfind(rule["match"]))["steps"]
            return steps[replies] if replies < len(steps) else {"text": "OK"}
    return {"text": "OK"}


def with_shell_call(step, body):
    """Turns a step's `shell` into a call. A CLI's side requests offer no such tool, and get only text."""
    if "shell" not in step:
        return step
    command = step["shell"]
    inputs = {
        "Bash": {"command": command, "description": "Run it"},
        "exec_command": {"cmd": command, "sandbox_permissions": "require_escalated",
                         "justification": "May I run it?", "yield_time_ms": 30000},
        "run_shell_command": {"command": command, "description": "Run it", "is_background": False},
        "bash": {"command": command, "description": "Run it"},
        "shell": {"command": command, "description": "Run it"},
    }
    if "contents" in body:
        del inputs["run_shell_command"]["is_background"]
    offered = json.dumps(body.get("tools"))
    for name, tool_input in inputs.items():
        if f'"name": "{name}"' in offered:
            return {**step, "tools": [{"name": name, "input": tool_input}]}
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

    def send_json(self, status, payload, headers=None):
        data = json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(data),
                            "request-id": new_id("req"), **(headers or {})}.items():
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
        if path.endswith(":countTokens"):
            return self.send_json(200, {"totalTokens": len(json.dumps(body)) // 4})
        answers = {"/v1/messages": self.answer_as_anthropic, "/responses": self.answer_as_responses,
                   "/chat/completions": self.answer_as_chat, "enerateContent": self.answer_as_google}
        for ending, answer in answers.items():
            if path.endswith(ending):
                step = with_shell_call(pick_step(body), body)
                is_side_request = "responseMimeType" in body.get("generationConfig", {})
                if "status" in step and not is_side_request:
                    refusal = {"type": "error", "error": step["error"]}
                    return self.send_json(step["status"], refusal, step.get("headers"))
                time.sleep(0 if is_side_request else step.get("delay", 0))
                return answer(step, body)
        self.send_json(404, {})

    def answer_as_anthropic(self, step, body):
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

    def end_stream(self):
        self.wfile.write(b"0\r\n\r\n")

    def data(self, payload):
        data = f"data: {payload if isinstance(payload, str) else json.dumps(payload)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def answer_as_responses(self, step, _):
        items = []
        if "text" in step:
            items.append({"type": "message", "id": new_id("msg"), "role": "assistant",
                          "content": [{"type": "output_text", "text": step["text"]}]})
        for tool in step.get("tools", []):
            items.append({"type": "function_call", "id": new_id("fc"), "call_id": new_id("call"),
                          "name": tool["name"], "arguments": json.dumps(tool["input"])})
        self.begin_stream()
        response = {"id": new_id("resp")}
        self.event("response.created", response=response)
        for item in items:
            self.event("response.output_item.done", item=item)
        usage = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}
        self.event("response.completed", response={**response, "usage": usage})
        self.end_stream()

    def answer_as_chat(self, step, body):
        message = {"role": "assistant", "content": step.get("text", "")}
        calls = [{"index": index, "id": new_id("call"), "type": "function",
                  "function": {"name": tool["name"], "arguments": json.dumps(tool["input"])}}
                 for index, tool in enumerate(step.get("tools", []))]
        if calls:
            message["tool_calls"] = calls
        reason = "tool_calls" if calls else "stop"
        common = {"id": new_id("chat"), "created": int(time.time()), "model": body.get("model")}
        usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
        if not body.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": reason}
            return self.send_json(200, {**common, "choices": [choice], "usage": usage})
        self.begin_stream()
        self.data({**common, "choices": [{"index": 0, "delta": message}]})
        self.data({**common, "choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage})
        self.data("[DONE]")
        self.end_stream()

    def answer_as_google(self, step, body):
        parts = [{"text": step["text"]}] if "text" in step else []
        parts += [{"functionCall": {"name": tool["name"], "args": tool["input"]}}
                  for tool in step.get("tools", [])]
        # Gemini CLI asks a small model which model to use, and who speaks next.
        if body.get("generationConfig", {}).get("responseMimeType") == "application/json":
            verdict = {"reasoning": "It is simple.", "complexity_reasoning": "It is simple.",
                       "complexity_score": 1, "model_choice": "flash", "next_speaker": "user"}
            parts = [{"text": json.dumps(verdict)}]
        reply = {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
                 "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}}
        if "stream" not in self.path:
            return self.send_json(200, reply)
        self.begin_stream()
        self.data(reply)
        self.end_stream()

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
        self.end_stream()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
