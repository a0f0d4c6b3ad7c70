#include "tallykeep/player_state.h"

#include <algorithm>

#include "tallykeep/v1/transaction_service.pb.h"

namespace tallykeep {
namespace {

void CountRefills(v1::Usage& usage, std::int64_t now_millis) {
  const std::int64_t refills = (now_millis - usage.next_refill_unix_millis()) / usage.refill_every_millis() + 1;
  // Dividing cannot overflow, as multiplying could.
  if (refills > (usage.used_count() - 1) / usage.refill_amount()) {
    usage.set_used_count(0);
    usage.set_next_refill_unix_millis(0);
    usage.set_full_unix_millis(0);
    usage.set_next_reset_unix_seconds(0);
  } else {
    usage.set_used_count(usage.used_count() - refills * usage.refill_amount());
    usage.set_next_refill_unix_millis(usage.next_refill_unix_millis() + refills * usage.refill_every_millis());
  }
  usage.set_remaining(std::max<std::int64_t>(0, usage.max_uses() - usage.used_count()));
  usage.set_display_text(std::to_string(usage.remaining()) + " / " + std::to_string(usage.max_uses()) + " remaining");
}

// A limit at a time after the frame that had it.
v1::Usage UsageAt(v1::Usage usage, std::int64_t now_millis) {
  const bool refills_by_time = usage.refill_every_millis() > 0 && usage.refill_amount() > 0;
  const bool refill_is_due = usage.next_refill_unix_millis() > 0 && usage.next_refill_unix_millis() <= now_millis;
  if (refills_by_time && refill_is_due) CountRefills(usage, now_millis);
  // No frame is sent when the window of an unused limit ends, so the end of the next is not known.
  if (usage.used_count() == 0 && usage.next_reset_unix_seconds() <= now_millis / 1000) {
    usage.set_next_reset_unix_seconds(0);
  }
  return usage;
}

bool Allows(const v1::Usage& usage, std::int64_t amount) {
  return !usage.closed() && amount >= 1 && amount <= usage.remaining();
}

bool HasChanges(const Update& update) {
  return !(update.usages.empty() && update.items.empty() && update.balances.empty() && update.mail.empty() &&
           update.cooldowns.empty() && update.containers.empty() && update.pity.empty());
}

}  // namespace

std::int64_t PlayerState::NowUnixMillis() const { return UnixMillisAt(Clock::now()); }

std::int64_t PlayerState::UnixMillisAt(Clock::time_point time) const {
  if (!clock_) return 0;
  return clock_->unix_millis + std::chrono::duration_cast<std::chrono::milliseconds>(time - clock_->heard).count();
}

std::chrono::milliseconds PlayerState::TimeUntil(std::int64_t unix_millis) const {
  const std::int64_t now_millis = NowUnixMillis();
  return std::chrono::milliseconds(unix_millis > now_millis ? unix_millis - now_millis : 0);
}

bool PlayerState::CanUseAction(const std::string& action_tag, std::int64_t amount, std::int64_t& remaining) const {
  const auto usage = FindUsage(action_tag);
  if (usage) remaining = usage->remaining();
  return usage && Allows(*usage, amount);
}

bool PlayerState::GetRemainingUses(const std::string& action_tag, std::int64_t& remaining) const {
  const auto usage = FindUsage(action_tag);
  if (usage) remaining = usage->remaining();
  return usage.has_value();
}

bool PlayerState::GetRemainingUsesAfterConsume(const std::string& action_tag, std::int64_t amount,
                                               std::int64_t& remaining_after) const {
  const auto usage = FindUsage(action_tag);
  if (usage) remaining_after = Allows(*usage, amount) ? usage->remaining() - amount : usage->remaining();
  return usage.has_value();
}

bool PlayerState::GetMaxUses(const std::string& action_tag, std::int64_t& max_uses) const {
  const auto usage = FindUsage(action_tag);
  if (usage) max_uses = usage->max_uses();
  return usage.has_value();
}

bool PlayerState::GetNextResetUnixUtc(const std::string& action_tag, std::int64_t& unix_seconds) const {
  const auto usage = FindUsage(action_tag);
  if (usage) unix_seconds = usage->next_reset_unix_seconds();
  return usage.has_value();
}

bool PlayerState::GetActionLimitDisplayText(const std::string& action_tag, std::string& text) const {
  const auto usage = FindUsage(action_tag);
  if (usage) text = usage->display_text();
  return usage.has_value();
}

std::optional<v1::Usage> PlayerState::FindUsage(const std::string& action_tag) const {
  const v1::Usage* usage = usages_.Find(detail::InLowerCase(action_tag), player_);
  if (usage == nullptr) return std::nullopt;
  return UsageAt(*usage, NowUnixMillis());
}

std::optional<std::int64_t> PlayerState::FindBalance(const std::string& currency_id) const {
  const v1::Balance* balance = balances_.Find(currency_id, player_);
  if (balance == nullptr) return std::nullopt;
  return balance->amount();
}

std::chrono::milliseconds PlayerState::CooldownLeft(const std::string& cooldown_group_id) const {
  const v1::Cooldown* cooldown = cooldowns_.Find(cooldown_group_id, player_);
  return TimeUntil(cooldown == nullptr ? 0 : cooldown->ready_unix_millis());
}

std::vector<v1::Usage> PlayerState::Usages() const {
  const std::int64_t now_millis = NowUnixMillis();
  std::vector<v1::Usage> usages;
  for (const v1::Usage* usage : usages_.Rows()) usages.push_back(UsageAt(*usage, now_millis));
  return usages;
}

std::optional<Update> PlayerState::Apply(std::vector<v1::WatchPlayersResponse>& frames, Clock::time_point heard) {
  const v1::WatchPlayersResponse& first = frames.front();
  sequence_ = first.sequence();
  catalog_version_ = first.catalog_version();
  // A transaction has the time at which it was decided, which may be long ago.
  if (first.cause() != v1::FRAME_CAUSE_TRANSACTION || first.server_time_unix_millis() > UnixMillisAt(heard)) {
    clock_ = {first.server_time_unix_millis(), heard};
  }
  Forget(first);
  for (v1::WatchPlayersResponse& frame : frames) Store(frame);

  Update update;
  update.cause = first.cause();
  update.request_id = first.request_id();
  update.operations.assign(first.operations().begin(), first.operations().end());
  update.usages = usages_.TakeChanges();
  update.items = items_.TakeChanges();
  update.balances = balances_.TakeChanges();
  update.mail = mail_.TakeChanges();
  update.cooldowns = cooldowns_.TakeChanges();
  update.containers = containers_.TakeChanges();
  update.pity = pity_.TakeChanges();
  if (!HasChanges(update)) return std::nullopt;
  return update;
}

void PlayerState::Forget(const v1::WatchPlayersResponse& first_frame) {
  if (first_frame.snapshot()) {
    usages_.Clear();
    items_.Clear();
    balances_.Clear();
    mail_.Clear();
    cooldowns_.Clear();
    containers_.Clear();
    pity_.Clear();
  } else if (first_frame.cause() == v1::FRAME_CAUSE_BROADCASTS) {
    for (const v1::Mail* letter : mail_.Rows()) {
      if (letter->kind() == v1::MAIL_KIND_BROADCAST) mail_.Remove(detail::KeyOf(*letter));
    }
  }
}

void PlayerState::Store(v1::WatchPlayersResponse& frame) {
  for (const v1::RemovedItem& item : frame.removed_items()) items_.Remove({item.item_id(), ""});
  for (const v1::RemovedMail& letter : frame.removed_mail()) mail_.Remove({letter.mail_id(), ""});
  usages_.Store(*frame.mutable_usages());
  items_.Store(*frame.mutable_items());
  balances_.Store(*frame.mutable_balances());
  mail_.Store(*frame.mutable_mail());
  cooldowns_.Store(*frame.mutable_cooldowns());
  containers_.Store(*frame.mutable_containers());
  pity_.Store(*frame.mutable_pity());
}

}  // namespace tallykeep
