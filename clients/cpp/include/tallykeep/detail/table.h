// One of a mirror's lists, and what an update changes in it. Not for use by games.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tallykeep/update.h"

namespace tallykeep::detail {

struct Key {
  std::string id;
  // Empty for what the account shares, and for an id that is unique by itself.
  std::string character_id;

  bool operator<(const Key& other) const { return std::tie(id, character_id) < std::tie(other.id, other.character_id); }
};

// Only A to Z.
inline std::string InLowerCase(std::string tag) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
  std::transform(tag.begin(), tag.end(), tag.begin(), lower);
  return tag;
}

inline Key KeyOf(const v1::Usage& row) { return {InLowerCase(row.action_tag()), row.owner().character_id()}; }
inline Key KeyOf(const v1::Item& row) { return {row.item_id(), ""}; }
inline Key KeyOf(const v1::Balance& row) { return {row.currency_id(), row.owner().character_id()}; }
inline Key KeyOf(const v1::Mail& row) { return {row.mail_id(), ""}; }
inline Key KeyOf(const v1::Cooldown& row) { return {row.cooldown_group_id(), row.owner().character_id()}; }
inline Key KeyOf(const v1::Container& row) { return {row.container_id(), row.owner().character_id()}; }
inline Key KeyOf(const v1::Pity& row) { return {row.pity_id(), row.owner().character_id()}; }

// Whether a row says that there is nothing, which a snapshot says by leaving it out.
template <typename Row>
bool IsBlank(const Row& /*row*/) {
  return false;
}
inline bool IsBlank(const v1::Cooldown& row) { return row.ready_unix_millis() == 0; }
inline bool IsBlank(const v1::Pity& row) { return row.misses() == 0; }

template <typename Row>
class Table {
 public:
  [[nodiscard]] std::vector<const Row*> Rows() const {
    std::vector<const Row*> rows;
    rows.reserve(rows_.size());
    for (const auto& [key, row] : rows_) rows.push_back(&row);
    return rows;
  }

  // The player's own, or else the one that their account shares.
  [[nodiscard]] const Row* Find(const std::string& id, const v1::Player& player) const {
    auto found = rows_.find({id, player.character_id()});
    if (found == rows_.end()) found = rows_.find({id, ""});
    return found == rows_.end() ? nullptr : &found->second;
  }

  void Store(google::protobuf::RepeatedPtrField<Row>& rows) {
    for (Row& row : rows) {
      const Key key = KeyOf(row);
      Remove(key);
      if (!IsBlank(row)) rows_.emplace(key, std::move(row));
    }
  }

  void Remove(const Key& key) {
    auto old = rows_.extract(key);
    before_.try_emplace(key, old ? std::optional(std::move(old.mapped())) : std::nullopt);
  }

  void Clear() {
    for (auto& [key, row] : rows_) before_.try_emplace(key, std::move(row));
    rows_.clear();
  }

  // Ends an update.
  std::vector<Changed<Row>> TakeChanges() {
    std::vector<Changed<Row>> changes;
    for (auto& [key, before] : std::exchange(before_, {})) {
      const auto after = rows_.find(key);
      if (after == rows_.end()) {
        if (before) changes.push_back({std::move(before), std::nullopt});
      } else if (!before || before->SerializeAsString() != after->second.SerializeAsString()) {
        changes.push_back({std::move(before), after->second});
      }
    }
    return changes;
  }

 private:
  std::map<Key, Row> rows_;
  // What was under each key that the update under way has touched.
  std::map<Key, std::optional<Row>> before_;
};

}  // namespace tallykeep::detail
