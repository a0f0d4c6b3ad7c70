#pragma once

namespace tallykeep::tests {

// Each returns the exit status.
int RunDriver();
int RunTickTests();

}  // namespace tallykeep::tests
