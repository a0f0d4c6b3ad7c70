"""A small game server.

It rewards one player for five quests, with retries, and follows the player's gold through a watch
that reconnects. Restart Tallykeep while it runs. TALLYKEEP_ENDPOINT and TALLYKEEP_KEY say where to
call, and with which key.
"""

import os
import queue
import random
import threading
import time
import uuid

import grpc

from tallykeep.v1.common_pb2 import Balance, Player
from tallykeep.v1.inventory_service_pb2 import AdjustBalanceRequest, WatchInventoryRequest
from tallykeep.v1.inventory_service_pb2_grpc import InventoryServiceStub
from tallykeep.v1.transaction_service_pb2 import ExecuteRequest, ExecuteResponse, Operation, RedeemOfferRequest
from tallykeep.v1.transaction_service_pb2_grpc import TransactionServiceStub

QUESTS = 5
ATTEMPTS = 10
PASSING = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.CANCELLED,
}


class Tallykeep:
    def __init__(self, address: str, key: str | None) -> None:
        # Keepalive pings end a stream whose peer has vanished.
        channel = grpc.insecure_channel(address, [("grpc.keepalive_time_ms", 30_000)])
        self.transactions = TransactionServiceStub(channel)
        self.inventory = InventoryServiceStub(channel)
        self.metadata = (("authorization", f"Bearer {key}"),) if key else ()

    def execute(self, request_id: str, operations: list[Operation]) -> ExecuteResponse:
        """Every attempt carries the same id, so the operations take effect once however many arrive."""
        request = ExecuteRequest(request_id=request_id, operations=operations)
        attempt = 0
        while True:
            attempt += 1
            try:
                return self.transactions.Execute(request, timeout=5, metadata=self.metadata)
            except grpc.RpcError as error:
                if error.code() not in PASSING or attempt == ATTEMPTS:
                    raise
                print(f"retrying after {error.code().name}", flush=True)
                time.sleep(random.uniform(0.025, 0.05) * 2**attempt)

    def follow(self, player: Player, gold: "queue.Queue[int]") -> None:
        """Reports each new balance of gold, until an error that waiting will not mend."""
        cursor = ""
        while True:
            pending: list[Balance] = []
            request = WatchInventoryRequest(player=player, cursor=cursor)
            try:
                for frame in self.inventory.WatchInventory(request, metadata=self.metadata):
                    pending.extend(balance for balance in frame.balances if balance.currency_id == "gold")
                    if frame.more:
                        continue
                    for balance in pending:
                        print(f"the watcher sees {balance.amount} gold", flush=True)
                        gold.put(balance.amount)
                    pending.clear()
                    cursor = frame.cursor or cursor
            except grpc.RpcError as error:
                if error.code() not in PASSING:
                    raise
            time.sleep(random.uniform(0.25, 0.75))


def play(tallykeep: Tallykeep, player: Player) -> int:
    """Each quest pays 20 gold, of which the player spends 5 on an apple. Returns the gold left."""
    operations = [
        Operation(adjust_balance=AdjustBalanceRequest(player=player, currency_id="gold", amount=20)),
        Operation(redeem_offer=RedeemOfferRequest(player=player, offer_id="james_apple", quantity=1)),
    ]
    gold = 0
    for quest in range(1, QUESTS + 1):
        reply = tallykeep.execute(f"quest-{quest}", operations)
        if not reply.allowed:
            raise SystemExit(f"refused: {reply.refusals}")
        gold = reply.results[-1].balances[0].amount
        print(f"quest {quest} is done", flush=True)
        time.sleep(0.5)
    return gold


def main() -> None:
    address = os.environ.get("TALLYKEEP_ENDPOINT", "127.0.0.1:50051").removeprefix("http://")
    tallykeep = Tallykeep(address, os.environ.get("TALLYKEEP_KEY"))
    player = Player(account_id=f"example-{uuid.uuid4().hex[:8]}", character_id="ranger")

    seen: queue.Queue[int] = queue.Queue()
    threading.Thread(target=tallykeep.follow, args=(player, seen), daemon=True).start()
    told = play(tallykeep, player)
    while seen.get(timeout=30) != told:
        pass
    print(f"{player.account_id} ends with {told} gold, and the watcher agrees", flush=True)


if __name__ == "__main__":
    main()
