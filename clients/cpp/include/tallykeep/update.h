// What a mirror tells its callbacks.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tallykeep/v1/common.pb.h"
#include "tallykeep/v1/items.pb.h"
#include "tallykeep/v1/loot.pb.h"
#include "tallykeep/v1/mail.pb.h"

namespace tallykeep {

// A thing as it was and as it is. The two differ.
template <typename Row>
struct Changed {
  // None if it is new to the mirror.
  std::optional<Row> before;
  // None if it is gone.
  std::optional<Row> after;
};

// Changes that happened together. There is at least one.
struct Update {
  // After a snapshot too, the lists have only what differs from before.
  v1::FrameCause cause = v1::FRAME_CAUSE_UNSPECIFIED;
  // The request behind a transaction, and the names of its operations, like "redeem_offer".
  std::string request_id;
  std::vector<std::string> operations;

  std::vector<Changed<v1::Usage>> usages;
  std::vector<Changed<v1::Item>> items;
  std::vector<Changed<v1::Balance>> balances;
  std::vector<Changed<v1::Mail>> mail;
  std::vector<Changed<v1::Cooldown>> cooldowns;
  std::vector<Changed<v1::Container>> containers;
  std::vector<Changed<v1::Pity>> pity;
};

}  // namespace tallykeep
