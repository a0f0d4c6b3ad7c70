//! Who may call what. An RPC that is not listed here is denied to everybody.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Server,
    Support,
    /// Only reads.
    Analyst,
    /// Reads and publishes the catalog, and sees no player.
    Designer,
    Admin,
    /// The holder of a player token. No key has this role.
    #[serde(skip)]
    Player,
}

use Role::{Admin, Analyst, Designer, Player, Server, Support};

#[rustfmt::skip]
const GRANTS: [(&[Role], &[&str]); 10] = [
    (&[Player, Server, Support, Analyst, Admin], &[
        "CanUseAction", "GetUsage", "ListUsage", "WatchUsage", "GetItem", "ListItems", "ListSoldItems", "ListContainers",
        "ListBalances", "WatchInventory", "ListOffers", "WatchPlayers", "ListPity", "ListMail",
    ]),
    (&[Player, Server, Support, Analyst, Designer, Admin], &["GetDefinition", "ListDefinitions", "GetOdds"]),
    (&[Server, Support, Analyst, Designer, Admin], &["GetCatalog", "GetGameStatus"]),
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
    (&[Server, Support, Analyst, Admin], &["GetTransaction", "GetAccountTotals", "ListBroadcasts"]),
    (&[Support, Analyst, Admin], &[
        "ListHistory", "ListItemHistory", "WatchFeed", "ListSupply", "ListFlows", "ListLimitUses", "ListTopHolders",
        "ListTopGainers", "ListAccounts", "ListCharacters", "ListStaffActions",
    ]),
    (&[Support, Admin], &["RestoreItem", "ResetUsage", "ExportAccount", "RestoreCharacter", "UnfreezeAccount"]),
    (&[Designer, Admin], &["PublishCatalog", "RollbackCatalog", "ListCatalogVersions", "GetCatalogChanges", "GetCatalogFiles"]),
    (&[Admin], &["EraseAccount", "GetUpgradeStatus", "FinishUpgrade", "SetClock"]),
];

/// A key or a token has one role. A person has those of all their groups.
pub type Roles = arrayvec::ArrayVec<Role, 4>;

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
