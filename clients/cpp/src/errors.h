// How errors are made and judged.
#pragma once

#include <string>

#include "tallykeep/error.h"
#include "tallykeep/transport.h"

namespace tallykeep::detail {

// No error, if the call succeeded.
Error ErrorOf(const CallStatus& status);

Error NoAnswer(std::string message);

Error NoToken(const std::string& cause);

// Whether a write that failed so may have taken effect, or may yet.
bool LeavesDoubt(const Error& error);

}  // namespace tallykeep::detail
