#!/usr/bin/env python3
"""Draws board.svg and tmux.svg from the real program, in a scratch home with private tmux servers.

usage: make.py BINARY [--light] [--out FOLDER]

The sample sessions are written as Claude Code would write them, with `cat` standing in for each agent. What is
photographed runs inside a second tmux, whose screen is captured with its colours.
"""
import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from html import escape
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
COLUMNS, ROWS = 120, 24
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 10
BASIC_COLOURS = ["#000000", "#cd3131", "#0dbc79", "#b5a500", "#2472c8", "#bc3fbc", "#11a8cd", "#e5e5e5"]
BUSY = {"audit", "upgrade"}
WINDOWS = {"ledger": ["refunds", "export"], "audit": ["audit"], "search": ["search"], "infra": ["deploy"], "web": ["upgrade"]}


@dataclass(frozen=True)
class Style:
    ink: str | None = None
    paper: str | None = None
    bold: bool = False
    dim: bool = False
    reverse: bool = False


def colour(number: int) -> str:
    if number < 16:
        return BASIC_COLOURS[number % 8]
    if number >= 232:
        return "#" + f"{8 + 10 * (number - 232):02x}" * 3
    levels = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return "#" + "".join(f"{55 + 40 * level if level else 0:02x}" for level in levels)


def restyle(style: Style, parameters: str) -> Style:
    codes = (int(code or 0) for code in parameters.split(";"))
    for code in codes:
        if code == 0:
            style = Style()
        elif code in (1, 2, 22):
            style = replace(style, bold=code == 1, dim=code == 2)
        elif code in (7, 27):
            style = replace(style, reverse=code == 7)
        elif code >= 30:
            value = colour([next(codes), next(codes)][1]) if code % 10 == 8 else None if code % 10 == 9 else colour(code % 10)
            style = replace(style, ink=value) if code // 10 in (3, 9) else replace(style, paper=value)
    return style


def runs(screen: str) -> Iterator[tuple[int, int, Style, str]]:
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for parameters, text in re.findall(r"\x1b\[([0-9;]*)m|([^\x1b]+)", line):
            if text:
                yield row, column, style, text
                column += len(text)
            else:
                style = restyle(style, parameters)


def svg(screen: str, is_light: bool) -> str:
    usual_ink, usual_paper = ("#24292f", "#ffffff") if is_light else ("#d4d4d4", "#1b1d23")
    shapes = [f'<rect width="100%" height="100%" rx="6" fill="{usual_paper}"/>']
    for row, column, style, text in runs(screen):
        ink, paper = style.ink or usual_ink, style.paper or usual_paper
        if style.reverse:
            ink, paper = paper, ink
        left, top = MARGIN + column * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
        if paper != usual_paper:
            shapes.append(f'<rect x="{left:.1f}" y="{top}" width="{len(text) * CELL_WIDTH:.1f}" height="{CELL_HEIGHT}" fill="{paper}"/>')
        looks = ' font-weight="bold"' * style.bold + ' opacity=".6"' * style.dim
        for word in re.finditer(r"\S+( \S+)*", text):
            place = f'x="{left + word.start() * CELL_WIDTH:.1f}" y="{top + 14}" textLength="{len(word[0]) * CELL_WIDTH:.1f}"'
            shapes.append(f'<text {place} fill="{ink}"{looks}>{escape(word[0])}</text>')
    size = f'width="{COLUMNS * CELL_WIDTH + 2 * MARGIN:.0f}" height="{ROWS * CELL_HEIGHT + 2 * MARGIN}"'
    font = 'font-family="DejaVu Sans Mono,Menlo,monospace" font-size="14"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>', *shapes, "</svg>\n"])


class Stage:
    def __init__(self, home: Path, binary: Path) -> None:
        self.home = home
        self.env = {"HOME": str(home), "PANEWISE_HOME": str(home / "pw"), "TMUX_TMPDIR": str(home),
                    "PATH": f"{binary.parent}:/usr/bin:/bin", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        for folder in ("pw", ".claude/projects/samples", ".claude/sessions"):
            (home / folder).mkdir(parents=True)
        (home / "pw/config.toml").write_text("model.enabled = false\nnotify.bell = false\n")
        (home / ".tmux.conf").write_text(
            f"set -g status-right ''\nset -g pane-border-format ''\nsource {REPOSITORY}/config/panewise.tmux\n")

    def run(self, *command: str) -> str:
        return subprocess.run(command, env=self.env, cwd=self.home, check=True, capture_output=True, text=True).stdout

    def camera(self, *arguments: str) -> str:
        return self.run("tmux", "-L", "camera", "-f", "/dev/null", *arguments)

    def play(self, sample: str, opener: list[str], minutes_ago: int) -> None:
        records = [json.loads(line) for line in (REPOSITORY / f"examples/sessions/{sample}.jsonl").read_text().splitlines()]
        shown = self.home / f"{sample}.txt"
        shown.write_text("".join(map(as_shown, records)))
        pid = int(self.run("tmux", *opener, "-P", "-F", "#{pane_pid}", f"exec cat {shown} -"))
        session, when = records[0]["sessionId"], datetime.now(timezone.utc) - timedelta(minutes=minutes_ago)
        entry = {"status": "busy" if sample in BUSY else "idle"}
        with open(self.home / f".claude/projects/samples/{session}.jsonl", "w") as transcript:
            for record in records:
                if record["type"] == "registry":
                    entry = record
                else:
                    print(json.dumps({**record, "timestamp": when.isoformat()}), file=transcript)
        (self.home / f".claude/sessions/{pid}.json").write_text(json.dumps(
            {**entry, "pid": pid, "sessionId": session, "statusUpdatedAt": int(when.timestamp() * 1000)}))

    def photograph(self, command: str, is_ready: Callable[[str], bool]) -> str:
        pane = self.camera("new-window", "-P", "-F", "#{pane_id}", command).strip()
        for _ in range(100):
            time.sleep(0.2)
            if is_ready(screen := self.camera("capture-pane", "-peN", "-t", pane)):
                return screen
        raise SystemExit(f"`{command}` did not show what was expected:\n{screen}")


def as_shown(record: dict[str, Any]) -> str:
    content = record.get("message", {}).get("content", [])
    if isinstance(content, str):
        return f"> {content}\n\n"
    return "".join(f"{block['text']}\n\n" if block["type"] == "text" else f"  [{block['name']}]\n\n"
                   for block in content if block["type"] in ("text", "tool_use"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        stage = Stage(Path(home), options.binary.resolve())
        try:
            for number, (window, samples) in enumerate(WINDOWS.items()):
                stage.play(samples[0], ["new-window" if number else "new-session", "-d", "-n", window], 2 + number)
                for sample in samples[1:]:
                    stage.play(sample, ["split-window", "-t", window], 1)
            stage.run("panewise", "start")
            stage.run("panewise", "call", "sync")
            stage.camera("new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), ";", "set", "-g", "status", "off")
            screens = {"board": stage.photograph("panewise board", lambda screen: "waiting" in screen),
                       "tmux": stage.photograph("env -u TMUX tmux attach", lambda screen: "waiting" in screen.splitlines()[-1])}
            for name, screen in screens.items():
                (options.out / f"{name}.svg").write_text(svg(screen, options.light))
        finally:
            for command in (["panewise", "stop"], ["tmux", "kill-server"], ["tmux", "-L", "camera", "kill-server"]):
                subprocess.run(command, env=stage.env, capture_output=True, check=False)


if __name__ == "__main__":
    main()
