"""The servers that the browser talks to."""

import json
import os
import socket
import subprocess
import tempfile
import urllib.parse
import urllib.request
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TALLYKEEP = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/tallykeep"
# Far from any daily reset.
MIDDAY = "2030-01-01T12:00Z"
ROLES = {"desk": "support", "prices": "designer", "ops": "admin", "game": "server"}


def secret_of(key):
    return f"{key}-secret-0123456789"


def variables_for_keys():
    variables = {}
    for key, role in ROLES.items():
        variables[f"TALLYKEEP_KEYS__{key.upper()}__ROLE"] = role
        variables[f"TALLYKEEP_KEYS__{key.upper()}__SECRET"] = secret_of(key)
    return variables


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, variables):
    """Gives the lines that the program printed, up to the one which says that it listens."""
    with subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = []
            while not (lines and "is listening" in lines[-1]):
                lines.append(process.stdout.readline())
                assert lines[-1], f"{command} did not start"
            yield [line.strip() for line in lines]
        finally:
            process.terminate()


class Server:
    def __init__(self, greeting, key):
        self.greeting = greeting
        self.address = "http://" + greeting[-1].removeprefix("Tallykeep is listening on ")
        self.console = self.address + "/console"
        self.key = key

    def database_url(self):
        return next(line for line in self.greeting if line.startswith("Postgres")).split(" is at ")[1]

    def set_clock(self, time):
        self.call("AdminService/SetClock", unix_millis=int(datetime.fromisoformat(time).timestamp()) * 1000)

    def call(self, rpc, **request):
        """Calls the API as a game server or a script would. `rpc` is like "MailService/ListMail"."""
        headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {self.key}"} if self.key else {})
        call = urllib.request.Request(f"{self.address}/tallykeep.v1.{rpc}", json.dumps(request).encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(call) as reply:
            return json.load(reply)


@contextmanager
def dev(*arguments, with_keys):
    with tempfile.TemporaryDirectory(prefix="tallykeep-browser.", dir="/tmp") as folder:
        # Under root, Postgres runs as another user.
        os.chmod(folder, 0o755)
        command = [TALLYKEEP, "dev", "--data-dir", folder, "--listen", "127.0.0.1:0", *arguments]
        with running(command, variables_for_keys() if with_keys else {}) as greeting:
            yield Server(greeting, secret_of("ops") if with_keys else None)


@contextmanager
def replica_of(server, port, **settings):
    variables = {f"TALLYKEEP_{name.upper()}": value for name, value in settings.items()}
    command = [TALLYKEEP, "serve", "--listen", f"127.0.0.1:{port}", "--database-url", server.database_url()]
    with running(command, variables_for_keys() | variables) as greeting:
        yield Server(greeting, server.key)


class Player:
    """What a game server does for one character."""

    def __init__(self, server, account, character="hero"):
        self.server = server
        self.ids = {"account_id": account, "character_id": character}

    def call(self, rpc, **request):
        return self.server.call(rpc, player=self.ids, **request)

    def does(self, rpc, **request):
        reply = self.call(rpc, **request)
        assert reply["allowed"], reply
        return reply

    def earns(self, gold):
        return self.does("InventoryService/AdjustBalance", currency_id="gold", amount=gold)

    def gets(self, definition, count=1):
        return self.does("InventoryService/CreateItem", definition_id=definition, count=count)["items"][0]["itemId"]

    def redeems(self, offer, quantity=1):
        return self.does("TransactionService/RedeemOffer", offer_id=offer, quantity=quantity)

    def gold(self):
        balances = self.call("InventoryService/ListBalances")["balances"]
        return next(int(balance["amount"]) for balance in balances if balance["currencyId"] == "gold")

    def items(self):
        return sorted(item["definitionId"] for item in self.call("InventoryService/ListItems")["items"])

    def mail(self):
        return self.call("MailService/ListMail")["mail"]

    def history(self):
        return self.call("SupportService/ListHistory")["transactions"]

    def page(self):
        query = urllib.parse.urlencode({"account": self.ids["account_id"], "character": self.ids["character_id"]})
        return f"{self.server.console}/player?{query}"
