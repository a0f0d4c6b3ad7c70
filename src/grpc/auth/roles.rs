//! Who may call what. An RPC that is not listed here is denied to everybody.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Server,
    Support,
    /// Only reads.
    Analyst,
    Admin,
    /// The holder of a player token. No key has this role.
    #[serde(skip)]
    Player,
}

use Role::{Admin, Analyst, Player, Server, Support};

#[rustfmt::skip]
const GRANTS: [(&[Role], &[&str]); 7] = [
    (&[Player, Server, Support, Analyst, Admin], &[
        "CanUseAction", "GetUsage", "ListUsage", "WatchUsage", "GetItem", "ListItems", "ListSoldItems", "ListContainers",
        "ListBalances", "GetDefinition", "ListDefinitions", "WatchInventory", "ListOffers", "WatchPlayers", "GetOdds",
        "ListPity", "ListMail",
    ]),
    (&[Server, Admin], &[
        "TryConsumeAction", "CreateItem", "DestroyItem", "TakeItems", "MoveItem", "SwapItems", "TransferItem", "SplitStack",
        "MergeStacks", "WearItems", "RepairItem", "EquipItem", "UnequipItem", "ReforgeItem", "EnhanceItem", "UseItem",
        "ClearCooldown", "SetItemExpiry", "SellItem", "BuyBackItem", "SetPiece", "RemovePiece", "ClaimCharacter",
        "ResizeContainer", "AdjustBalance", "TransferCurrency", "RedeemOffer", "SettleRequest", "CreatePlayerToken",
        "ImportAccount", "GrantUses", "Require", "DrawLoot", "SocketGem", "UnsocketGem", "SendMail", "ReadMail", "ClaimMail",
        "DeleteMail", "Broadcast",
    ]),
    // Within Execute and Batch, each operation needs the grant of its own RPC too.
    (&[Server, Support, Admin], &[
        "Execute", "Batch", "Refund", "SetLimitOverride", "DeleteCharacter", "GrantByMail", "ReturnMail", "CancelBroadcast",
        "ReversePurchase", "FreezeAccount",
    ]),
    (&[Server, Support, Analyst, Admin], &["GetTransaction", "GetAccountTotals", "GetCatalog", "ListBroadcasts"]),
    (&[Support, Analyst, Admin], &[
        "ListHistory", "ListItemHistory", "WatchFeed", "ListSupply", "ListFlows", "ListLimitUses", "ListTopHolders",
        "ListTopGainers", "ListAccounts", "ListCharacters", "ListStaffActions",
    ]),
    (&[Support, Admin], &["RestoreItem", "ResetUsage", "ExportAccount", "RestoreCharacter", "UnfreezeAccount"]),
    (&[Admin], &[
        "EraseAccount", "PublishCatalog", "RollbackCatalog", "ListCatalogVersions", "GetCatalogFiles",
        "GetUpgradeStatus", "FinishUpgrade", "SetClock",
    ]),
];

pub struct Grant {
    pub rpc: &'static str,
    pub roles: &'static [Role],
}

/// Who may call the RPC of this name, if there is one.
pub fn grant(name: &str) -> Option<Grant> {
    for (roles, rpcs) in GRANTS {
        if let Some(rpc) = rpcs.iter().find(|rpc| **rpc == name) {
            return Some(Grant { rpc, roles });
        }
    }
    None
}
