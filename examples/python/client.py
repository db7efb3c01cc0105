"""Plays the arena over the JSON subprotocol of docs/protocol.md. Ctrl-C stops it.

Usage: python3 client.py NAME [CONTROL_PLANE_URL]
"""

import asyncio
import json
import random
import signal
import sys
import time
from contextlib import suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, WebSocketException


def find_seat(name, url="http://127.0.0.1:7700"):
    """Signs in as a guest, queues for a duel, and returns the assignment."""
    token = None

    def call(method, path, body=None):
        request = Request(url.rstrip("/") + path, method=method)
        if token:
            request.add_header("Authorization", f"Bearer {token}")
        if body is not None:
            request.add_header("Content-Type", "application/json")
            request.data = json.dumps(body).encode()
        with urlopen(request, timeout=30) as response:
            return json.load(response)

    token = call("POST", "/v1/guests", {"name": name})["token"]
    ticket = call("POST", "/v1/tickets", {"playlist": "duel"})
    print("queued for a duel")
    while ticket["status"] == "searching":
        if ticket.get("readyCheck") and not ticket["readyCheck"]["accepted"]:
            ticket = call("POST", f"/v1/tickets/{ticket['id']}/accept")
        else:
            ticket = call("GET", f"/v1/tickets/{ticket['id']}?wait=10")
    if ticket["status"] != "matched":
        sys.exit(f"The search ended as {ticket['status']}.")
    return ticket.get("assignment") or call("POST", "/v1/me/rejoin", {})


class Player:
    """What a client must carry from one host to the next."""

    def __init__(self):
        self.seq = 0
        self.pending = {}  # Input messages by number, until a snapshot acknowledges them.
        self.depth = 0
        self.next_report_tick = 0
        self.stopping = False

    async def play(self, assignment):
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "stopping", True))
        while assignment:
            async with connect(assignment["url"], subprotocols=["matchfleet.v1.json"]) as socket:
                hello = {"type": "hello", "token": assignment["token"], "lastSeq": self.seq}
                await socket.send(json.dumps(hello))
                assignment = await self.listen(socket)

    async def listen(self, socket):
        """Returns a redirect, which serves as the next assignment, or None when play is over."""
        steering = None
        try:
            while True:
                message = json.loads(await socket.recv())
                kind = message["type"]
                if kind == "welcome":
                    await self.welcomed(socket, message)
                    # A gateway welcomes again on the same socket.
                    steering = steering or asyncio.create_task(self.steer(socket, message))
                elif kind == "snapshot":
                    self.saw(message)
                    if self.stopping and not self.pending:
                        print(f"stopped: sent {self.seq}, acknowledged {message['ack']}, lost {message['lost']}")
                        return None
                elif kind == "redirect":
                    print(f"{message['reason']} after input {self.seq}")
                    return message
                elif kind == "error":
                    sys.exit(f"{message['code']}: {message['message']}")
                elif kind in ("roster", "notice", "event", "ended"):
                    print(kind, json.dumps(message))
                    if kind == "ended":
                        return None
        finally:
            if steering:
                steering.cancel()

    async def welcomed(self, socket, welcome):
        if welcome["rewound"] or self.seq == 0:
            self.seq, self.pending, self.next_report_tick = welcome["ack"], {}, 0
        missing = [message for seq, message in self.pending.items() if seq > welcome["ack"]]
        print("seat {seat} of room {roomId} on {hostId},".format(**welcome), f"resending {len(missing)}")
        for message in missing:
            await socket.send(message)

    async def steer(self, socket, welcome):
        """Wanders, with one input per step."""
        step = 1 / welcome["tickRate"]
        with suppress(ConnectionClosed):  # `listen` finds out why.
            while not self.stopping:
                # With no more than this pending, not even a stall or a move overflows the room's queue.
                if self.depth <= 2 and len(self.pending) < welcome["maxQueuedInputs"]:
                    self.seq += 1
                    heading = random.Random(self.seq // welcome["tickRate"])  # The same for a second.
                    controls = {"x": heading.randint(-1, 1), "y": heading.randint(-1, 1)}
                    self.pending[self.seq] = json.dumps({"type": "input", "seq": self.seq, "input": controls})
                    await socket.send(self.pending[self.seq])
                await asyncio.sleep(step - time.monotonic() % step)

    def saw(self, snapshot):
        self.depth = snapshot["depth"]
        self.pending = {seq: message for seq, message in self.pending.items() if seq > snapshot["ack"]}
        if snapshot["tick"] >= self.next_report_tick:
            self.next_report_tick = snapshot["tick"] + 30
            print(f"tick {snapshot['tick']}, acknowledged {snapshot['ack']}:", json.dumps(snapshot["state"]))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        asyncio.run(Player().play(find_seat(*sys.argv[1:])))
    except HTTPError as refusal:
        sys.exit(f"Refused with {refusal.code}: {refusal.read().decode()}")
    except (OSError, WebSocketException) as error:
        sys.exit(f"The connection failed: {error}")
